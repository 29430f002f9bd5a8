"""The CUDA path, as far as it can be run without a GPU."""

import json
from pathlib import Path

import pytest
import torch
from conftest import call, failure, random_network, train
from pretend_gpu import PretendGPU
from torch.testing import assert_close

from enzh import device, translate
from enzh.core.batches import Examples
from enzh.core.loop import Processes, Trainer, computes_in_fp16
from enzh.core.loss import cross_entropy
from enzh.core.settings import Settings
from enzh.data.dataset import Data
from enzh.decoding.ensemble import decoding_dtype
from enzh.extras.encoder_network import Bert, BertTransformerConfig
from enzh.text.languages import Direction
from enzh.training.distributed import process_group

CUDA, CPU = torch.device("cuda"), torch.device("cpu")


@pytest.fixture
def gpu(monkeypatch):
    """Of the kind that needs loss scaling."""
    answers = {"is_available": True, "get_device_capability": (7, 5), "is_bf16_supported": True}
    answers |= {"is_current_stream_capturing": False}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)
    # A CUDA build of PyTorch asks these whether there is a GPU, and would find none.
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda *_, **__: None)
    autocast = torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda _, *a, **k: autocast("cpu", *a, **k))
    with PretendGPU():
        yield


def every_mode(data, *flags):
    train(data, "run", "--steps", 2, *flags)
    call(translate, "--do_train", "--resume", "--steps", 4, "--run", "run")
    Path("in.txt").write_text("We drink **tea** with Xiomara.\nThey read.\n")
    modes = ["--do_test", "--do_translate", "--json", "--input", "in.txt", "--precision", "fp32"]
    call(translate, *modes, "--model", "run", "--beam_size", 2)


@pytest.mark.parametrize("arch", ["gru", "transformer"])
def test_training_resuming_testing_and_translating(data, gpu, arch, capsys, monkeypatch):
    dtypes = []

    def noting(logits, *others):
        dtypes.append(logits.dtype)
        return cross_entropy(logits, *others)

    monkeypatch.setattr("enzh.core.loss.cross_entropy", noting)
    every_mode(data, "--arch", arch, "--device", "cuda", "--sampled_softmax", 64)
    assert dtypes == [torch.float16] * 4
    output, notices = capsys.readouterr()
    assert notices.count("on cuda:0 in float16") == 2
    assert [len(json.loads(line)) for line in output.splitlines()] == [1, 3, 3]


@pytest.mark.parametrize(
    ("target", "bug", "message"),
    [
        ("enzh.core.batches.send", lambda array, _: torch.from_numpy(array), "two devices"),
        ("enzh.core.loss.send", lambda array, _: torch.from_numpy(array), "two devices"),
        ("torch.eye", lambda n, device, eye=torch.eye: eye(n), "two devices"),
        ("torch.Tensor.cpu", lambda tensor: tensor, "on the CPU|to numpy"),
    ],
)
def test_it_catches_a_planted_bug(data, gpu, monkeypatch, target, bug, message):
    monkeypatch.setattr(target, bug)
    with pytest.raises((RuntimeError, TypeError), match=message):
        every_mode(data, "--arch", "gru", "--device", "cuda", "--sampled_softmax", 64)


def test_a_card_that_torch_cannot_run_is_passed_over(monkeypatch, capsys):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert device.choose_device("auto") == CPU and "no kernel image" in capsys.readouterr().err
    assert "--device cpu" in failure(translate, "--do_train", "--device", "cuda")


@pytest.mark.parametrize(
    ("has_card", "visible", "is_told"), [(True, "0", True), (True, "", False), (False, "0", False)]
)
def test_a_card_that_torch_cannot_see_gets_a_line(monkeypatch, capsys, has_card, visible, is_told):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("shutil.which", lambda name: has_card and name == "nvidia-smi")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert device.choose_device("auto") == CPU
    assert ["cu126" in line for line in capsys.readouterr().err.splitlines()] == [True] * is_told


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "cpu:gloo,cuda:nccl"), (False, "gloo")])
def test_processes_on_gpus_use_gloo_where_nccl_is_missing(monkeypatch, has_nccl, backend):
    asked = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(torch.distributed, "init_process_group", asked.append)
    monkeypatch.setattr(torch.distributed, "destroy_process_group", lambda: None)
    with process_group(CUDA):
        assert asked == [backend]


def test_a_process_with_no_share_of_a_batch_steps_in_float16(data):
    def sum_gradients(network):  # what the other process has found
        for weights in network.parameters():
            weights.grad = torch.ones_like(weights)

    vocabulary = Data.open(data).vocabulary()
    examples = Examples.of(Data.open(data).pairs("valid"), vocabulary, [Direction.EN_ZH])
    network, second = random_network(len(vocabulary)), Processes(1, 2, sum_gradients)
    before = network.combine.weight.clone()
    trainer = Trainer(network, examples, Settings(batch_sentences=1), torch.float16, None, second)
    next(trainer.train(0, lambda: 0))
    assert trainer.scaler.is_enabled() and not network.combine.weight.equal(before)


def test_a_public_encoder_does_without_cudnns_attention():
    sizes = {"frozen_width": 8, "frozen_heads": 2, "frozen_feed_forward": 8, "frozen_positions": 9}
    bert, allowed = (
        Bert(BertTransformerConfig(20, frozen_depth=1, frozen_epsilon=1e-5, **sizes)),
        [],
    )
    note = torch.backends.cuda.cudnn_sdp_enabled
    bert.layers[0].register_forward_pre_hook(lambda *_: allowed.append(note()))
    bert(torch.tensor([[6, 7]]))
    assert allowed == [False] and note()


@pytest.mark.parametrize(
    ("where", "dtype", "arch", "is_scaled", "decodes_in"),
    [
        (CUDA, torch.bfloat16, "gru", True, torch.float32),
        (CUDA, torch.float16, "transformer", True, torch.float16),
        (CUDA, torch.bfloat16, "transformer", False, torch.bfloat16),
        (CUDA, torch.float32, "gru", False, torch.float32),
        (CPU, torch.bfloat16, "gru", False, torch.bfloat16),
    ],
)
def test_number_types(where, dtype, arch, is_scaled, decodes_in):
    network = random_network(arch=arch)
    assert computes_in_fp16(network, where, dtype) == is_scaled
    assert decoding_dtype(network, where, dtype) == decodes_in


@pytest.mark.parametrize("name", ["combine.weight", "combine.bias"], ids=["Muon's", "AdamW's"])
def test_after_an_overflow_neither_optimiser_steps(data, name):
    vocabulary = Data.open(data).vocabulary()
    examples = Examples.of(Data.open(data).pairs("valid"), vocabulary, [Direction.EN_ZH])
    network = random_network(len(vocabulary))
    trainer = Trainer(network, examples, Settings(), torch.float32)
    trainer.scaler = torch.GradScaler("cpu")
    steps, before = trainer.train(0, lambda: 0), [each.clone() for each in network.parameters()]
    with network.get_parameter(name).register_hook(lambda gradient: gradient / 0):
        next(steps)
    assert_close(list(network.parameters()), before, atol=0, rtol=0)
    assert trainer.scaler.get_scale() == 2**15
    next(steps)
    for now, then in zip(network.parameters(), before, strict=True):
        assert now.isfinite().all() and not now.equal(then)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("arch", ["gru", "transformer"])
def test_a_run_moves_between_cuda_and_the_cpu(data, arch, dtype, monkeypatch, capsys):
    flags = ["--arch", arch, "--width", 64, "--dropout", 0, "--batch_tokens", 400]
    train(data, "run", *flags, "--steps", 2)
    with monkeypatch.context() as patch:
        patch.setattr("enzh.training.train.training_dtype", lambda *_: dtype)
        call(
            translate, "--do_train", "--resume", "--run", "run", "--steps", 300, "--device", "cuda"
        )
    for where in ("cuda", "cpu"):
        call(translate, "--do_test", "--json", "--model", "run", "--device", where)
        assert json.loads(capsys.readouterr().out)["en-zh"]["bleu"] > 80
