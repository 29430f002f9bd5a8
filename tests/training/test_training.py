import json
import shlex
import shutil
import socket
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import LEARN, ROOT, SAMPLE, TINY, call, failure, random_network, train, weights
from torch.testing import assert_close

from enzh import device, preprocess, translate
from enzh.core.batches import SHORT, Examples
from enzh.core.loop import Trainer
from enzh.core.loss import cross_entropy, plain_cross_entropy, sample_tokens
from enzh.core.optimizer import (
    Muon,
    build_optimizers,
    learning_rate_factor,
    plain_muon_step,
    preconditioner,
)
from enzh.core.settings import Settings
from enzh.core.tokens import BOS, EOS, TAGS
from enzh.data.dataset import Data
from enzh.model import PAD
from enzh.storage.checkpoint import Checkpoint, Decoding
from enzh.storage.models import PRETRAINED, find_model
from enzh.storage.run_folder import read_curves
from enzh.text.languages import Direction, Pair
from enzh.text.profile import TextProfile
from enzh.training import defaults
from enzh.training import examples as tokenizing
from enzh.training.initialize import new_run
from enzh.training.settings import PRESETS
from enzh.training.validation import Fit, valid_sample, validation_count


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_loss_and_its_gradient_agree_with_torch(smoothing):
    logits, labels = (3 * torch.randn(6, 11)).requires_grad_(), torch.tensor([PAD, 3, 3, 10, 5, 1])
    ours = cross_entropy(logits, labels, smoothing) / 5
    theirs = F.cross_entropy(logits, labels, ignore_index=PAD, label_smoothing=smoothing)
    assert_close([ours, plain_cross_entropy(logits, labels, smoothing) / 5], [theirs] * 2)
    assert_close(torch.autograd.grad(ours, logits), torch.autograd.grad(theirs, logits))


def test_a_sample_holds_the_labels_and_estimates_the_softmax_denominator():
    rng, labels = np.random.default_rng(0), np.array([[7, 900, 2, PAD]])
    counts = rng.permutation(10_000 // np.arange(1, 1001))
    mass = (counts + 1) * rng.random(1000)
    samples = [sample_tokens(labels, counts, 100, rng) for _ in range(300)]
    for tokens, corrections in samples:
        assert tokens[0] == PAD and not corrections[np.searchsorted(tokens, labels)].any()
        assert len(tokens) == 128 and set(labels.flat) <= set(tokens)
    estimates = [mass[tokens] @ np.exp(corrections) for tokens, corrections in samples]
    assert np.mean(estimates) == pytest.approx(mass.sum(), rel=0.01)
    assert sample_tokens(labels, counts, 600, rng) is None


def test_some_tokens_get_the_logits_that_they_have_among_all(kind):
    network, tokens = random_network(**kind), torch.tensor([[4, 5, 6]])
    assert_close(network(tokens, tokens, tokens=tokens[0]), network(tokens, tokens)[..., 4:7])


def orthogonalize(matrices):
    return Muon([torch.zeros(2, 2)], 0, 0, refresh=1).orthogonalize(matrices, {})


def test_a_preconditioner_is_kept_for_some_steps_and_the_update_keeps_its_size():
    muon, state, matrices = Muon([torch.zeros(2, 2)], 0, 0, refresh=3), {}, torch.randn(6, 1, 9, 4)
    sizes = [muon.orthogonalize(each, state).norm() for each in matrices[:5]]
    assert_close(
        [state["preconditioner"], *sizes[3:]], [preconditioner(matrices[2]), sizes[2], sizes[2]]
    )
    muon.orthogonalize(matrices[5], state)
    assert_close(state["preconditioner"], preconditioner(matrices[5]))


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_orthogonalize_evens_out_singular_values(shape):
    torch.manual_seed(0)
    matrices = 1e-3 * torch.randn(shape) * torch.linspace(1, 10, shape[2])
    values = torch.linalg.svdvals(orthogonalize(matrices))
    assert values.min() > 0.6 and values.max() < 1.3
    assert not orthogonalize(torch.zeros(shape)).any()


def test_a_tiny_gradient_gives_no_large_update():
    torch.manual_seed(0)
    matrices = torch.randn(35, 16, 16) * 0.1 ** torch.arange(35)[:, None, None]
    assert orthogonalize(matrices).abs().max() < 1.3


def plain_muon(matrix, gradients, rate, decay):
    matrix, average = matrix.clone(), torch.zeros_like(matrix)
    for gradient in gradients:
        plain_muon_step(matrix, gradient, average, rate, decay)
    return matrix


def test_muon_agrees_with_a_plain_reference_and_skips_a_matrix_without_a_gradient():
    torch.manual_seed(0)
    starts = [torch.randn(shape) for shape in [(8, 20), (8, 20), (20, 8), (8, 20), (3, 3)]]
    histories = [[], *(torch.randn(4, *start.shape) for start in starts[1:4]), []]
    matrices = [torch.nn.Parameter(start.clone()) for start in starts]
    muon = Muon(matrices, 0.1, 0.2, refresh=1)
    for step in range(4):
        for matrix, gradients in zip(matrices[1:4], histories[1:4], strict=True):
            matrix.grad = gradients[step]
        muon.step()
    for matrix, start, gradients in zip(matrices, starts, histories, strict=True):
        assert_close(matrix.data, plain_muon(start, gradients, 0.1, 0.2), atol=1e-4, rtol=0)


def test_muon_takes_a_convolution_as_the_matrix_of_its_kernels():
    network = random_network()
    network.convolution = torch.nn.Conv1d(4, 6, 3)
    weights = network.convolution.weight
    start, weights.grad = weights.detach().flatten(1).clone(), torch.randn(6, 4, 3)
    gradients = [weights.grad.flatten(1).clone()]
    _, muon = build_optimizers(network, Settings(muon_learning_rate=0.1, weight_decay=0.2))
    muon.step()
    assert_close(weights.data.flatten(1), plain_muon(start, gradients, 0.1, 0.2), atol=1e-4, rtol=0)


def test_the_learning_rate_warms_up_and_falls_to_zero():
    settings = Settings(warmup_steps=9)
    factors = [learning_rate_factor(settings, step, 0, step / 100) for step in (0, 4, 50, 100)]
    assert factors == pytest.approx([0.1, 0.5, 0.5, 0])
    classic = Settings(warmup_steps=0, schedule="exponential", decay_rate=0.9)
    assert learning_rate_factor(classic, 500, 2, 0.99) == pytest.approx(0.81)


@pytest.mark.parametrize(("tokens", "sentences"), [(1, 0), (100, 0), (10**6, 0), (100, 16)])
def test_batching_loses_and_repeats_nothing(data, tokens, sentences):
    pairs, vocabulary = Data.open(data).pairs("valid"), Data.open(data).vocabulary()
    examples, seen = Examples.of(pairs, vocabulary, list(Direction)), []
    for indices in examples.epoch([tokens], tokens, sentences):
        batch = examples.batch(indices, torch.device("cpu"))
        if not sentences and len(indices) > 1:
            assert max(batch.source.numel(), batch.target.numel()) <= tokens
        assert (batch.labels != PAD).sum() == examples.count_tokens(indices)
        labels = np.split(batch.labels.numpy(), np.flatnonzero(batch.labels.numpy() == EOS) + 1)
        for source, target, label in zip(batch.source, batch.target, labels[:-1], strict=True):
            assert target[: len(label)].tolist() == [BOS, *label[:-1]]
            *ids, tag = source[source != PAD].tolist()
            texts = vocabulary.decode(ids, ""), vocabulary.decode(label[:-1].tolist(), "")
            seen.append(texts if tag == TAGS["zh"] else texts[::-1])
    assert sorted(seen) == sorted(2 * pairs)


def test_each_network_learns_the_sample(data, kind, capsys):
    flags = [text for name, value in kind.items() for text in (f"--{name}", value)]
    train(data, "run", *flags, *LEARN, "--do_test", "--json")
    assert json.loads(capsys.readouterr().out)["en-zh"]["bleu"] > 80


def test_init_from_keeps_the_vocabulary_and_what_was_learned(bilingual, capsys):
    call(preprocess, "--corpus", SAMPLE, "--tokenizer", "word")
    flags = ["--do_train", "--init_from", bilingual, "--steps", 2]
    assert "--arch transformer, not gru" in failure(translate, *flags, "--arch", "gru")
    capsys.readouterr()
    call(translate, *flags, "--do_test", "--json")
    assert [result["bleu"] > 70 for result in json.loads(capsys.readouterr().out).values()] == [
        True
    ] * 2


@pytest.mark.parametrize("preset", ["classic-gru", "classic-transformer"])
def test_a_preset_works_on_subword_data_and_yields_to_flags(data, preset):
    checkpoint = Checkpoint.load(train(data, "run", "--preset", preset, "--steps", 3) / "last.pt")
    config, settings = checkpoint.network.config, checkpoint.run.settings
    assert (checkpoint.vocabulary.kind, config.embeddings, config.width) == ("word", "untied", 32)
    assert (settings["epochs"], checkpoint.training["position"]["step"]) == (0, 3)


def test_budgets_in_epochs_and_minutes(data):
    def position(run):
        return Checkpoint.load(run / "last.pt").training["position"]

    assert position(train(data, "a", "--epochs", 2, "--batch_sentences", 400))["step"] == 4
    timed = position(train(data, "b", "--minutes", 0.02))
    assert timed["step"] > 0 and timed["seconds"] + timed["closing_seconds"] > 0.6


def test_plain_training_leaves_the_pairs_as_they_are(data):
    data, directions = Data.open(data), [Direction.EN_ZH]
    raw = Examples.of(data.pairs("train"), data.vocabulary(), directions).tokens.tolist()
    for plain in (True, False):
        taught = tokenizing.tokenize(
            data,
            data.vocabulary(),
            tokenizing.Augmentation(directions, plain),
            TextProfile(unmarked=True),
        )
        assert (taught.examples.tokens.tolist() == raw) == plain


def test_a_large_corpus_is_tokenised_once_for_as_long_as_it_stays_the_same(data, monkeypatch):
    shutil.copytree(data, "data")
    train("data", "first", "--steps", 2)
    calls, tokenize = [], tokenizing.tokenize
    monkeypatch.setattr(tokenizing, "CACHE_FROM_BYTES", 0)
    monkeypatch.setattr(tokenizing, "tokenize", lambda *each: calls.append(1) or tokenize(*each))
    for run in ("cold", "warm"):
        train("data", run, "--steps", 2)
        assert_close(weights(run), weights("first"), atol=0, rtol=0)
    assert len(calls) == 1
    [cache] = Path("data/cache").glob("*.npy")
    cache.write_bytes(cache.read_bytes()[:999])
    train("data", "cut", "--steps", 1)
    with open("data/train.txt", "a", encoding="utf-8") as file:
        file.write("Tea.\t茶。\n")
    train("data", "edited", "--steps", 1)
    assert len(calls) == 3 and len(list(Path("data/cache").iterdir())) == 2


def test_a_checkpoint_that_another_program_holds_does_not_end_the_run(data, monkeypatch, capsys):
    refusals, rename = iter(range(5)), Path.replace

    def replace(path, target):
        if target.name == "best.pt" and next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", replace)
    run = train(data, "run", "--epochs", 2, "--batch_sentences", 400)
    assert capsys.readouterr().err.count("best.pt was not renewed") == 1
    assert_close(Checkpoint.load(run / "best.pt").network.state_dict(), weights(run))


def test_a_short_run_validates_on_fewer_pairs():
    valid = [Pair("a" * 100, "好")] * 2000
    sizes = [len(valid_sample(valid, Settings(minutes=minutes))) for minutes in (0, 10, 0.25)]
    assert sizes == [500, 500, 100] and valid_sample([], Settings(minutes=1)) == []
    assert len(valid_sample(valid, Settings(minutes=10, encoder="any"))) == 200


def test_slow_validations_come_less_often():
    counts = [validation_count(Settings(minutes=20), seconds) for seconds in (0, 2, 25, 500)]
    assert counts == [7, 7, 2, 1]
    assert validation_count(Settings(minutes=20, patience=3), 25) == 7
    assert validation_count(Settings(epochs=5), 500) == 5


def in_two_processes(*script):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", 2]
    command += ["--master_addr", "127.0.0.1", "--master_port", port, "--", *script]
    subprocess.run(list(map(str, command)), check=True, timeout=120)


WATCH_THE_GROUP = """
import sys, weakref, enzh, torch.distributed as dist
groups, destroy = [], dist.destroy_process_group
dist.destroy_process_group = lambda: (groups.append(weakref.ref(dist.group.WORLD)), destroy())
enzh.train(sys.argv[1], "two", steps=1, width=32, device="cpu")
assert [group() for group in groups] == [None]
"""


def test_no_process_group_outlives_a_run(data):
    """The threads of one that did would abort the exit, though only now and then."""
    Path("watch.py").write_text(WATCH_THE_GROUP)
    in_two_processes("watch.py", data)


@pytest.mark.parametrize("batch", [["--batch_tokens", 300], ["--batch_sentences", 1]])
def test_two_processes_train_as_one_with_the_same_total_batch(data, batch):
    flags = ["--arch", "gru", "--steps", 8, "--dropout", 0, "--precision", "fp32", *batch]
    flags += ["--warmup_steps", 0, "--sampled_softmax", 64]
    train(data, "one", *flags)
    flags = ["--do_train", "--data", data, "--run", "two", "--device", "cpu", *TINY, *flags]
    in_two_processes(ROOT / "translate.py", *flags)
    assert_close(weights("two"), weights("one"), atol=2e-4, rtol=0)
    assert len(list(Path("two").glob("events.*"))) == 1


def choose_settings(flags, *work, **named):
    settings, config = defaults.choose_settings(flags, defaults.Workload(*work, **named), 6000)
    return SimpleNamespace(**asdict(settings), **asdict(config))


@pytest.mark.parametrize("budget", [{"minutes": 10}, {"epochs": 30}, {"steps": 2450}])
def test_equal_budgets_in_any_unit_get_the_same_defaults(budget):
    chosen = choose_settings(budget, epoch_tokens=200_000, examples=25_000, speed=600_000)
    assert (chosen.arch, chosen.width, chosen.dropout) == ("gru", 256, 0.27)
    assert chosen.batch_tokens == 2400


def test_defaults_grow_with_the_run_and_yield_to_flags():
    short, long = (choose_settings({"minutes": m}, 5_000_000, 200_000, 600_000) for m in (1, 120))
    assert (short.arch, short.dropout, long.arch) == ("gru", 0, "transformer")
    assert short.batch_tokens < long.batch_tokens and short.learning_rate > long.learning_rate
    given = choose_settings({"minutes": 120, "arch": "gru", "dropout": 0.0}, 5_000_000, 9, 600_000)
    assert (given.arch, given.width, given.dropout) == ("gru", 384, 0)
    assert choose_settings({}, 5_000_000, 200_000, 600_000).minutes == 20


def test_only_a_network_that_knows_nothing_starts_with_the_short_pairs():
    def curriculum(flags, parent_parameters=0):
        return choose_settings(flags, 5_000_000, 200_000, 600_000, parent_parameters).curriculum

    assert curriculum({}) == "short_first"
    assert curriculum({}, parent_parameters=10**6) == curriculum({"encoder": "name"}) == "none"
    assert curriculum(PRESETS["classic-gru"]) == "none"


@pytest.mark.parametrize("seed", range(3))
def test_the_curriculum_orders_the_first_epoch_alone_and_loses_no_pair(seed):
    lengths = np.random.default_rng(seed).integers(1, 2 * SHORT, (2, 300))
    examples = Examples(np.full(lengths.sum(), 7), lengths, ["en-zh"])

    def epochs(curriculum):
        settings = Settings(seed=seed, batch_tokens=200, curriculum=curriculum)
        trainer = Trainer(random_network(), examples, settings, torch.float32)
        return [[batch.tolist() for batch in trainer.batches(epoch)] for epoch in (0, 1)]

    (first, second), (usual_first, usual_second) = epochs("short_first"), epochs("none")
    short = [batch for batch in usual_first if lengths[:, batch].max() < SHORT]
    assert 0 < len(short) < len(first)
    assert first == short + [batch for batch in usual_first if batch not in short] != usual_first
    assert second == usual_second


@pytest.mark.parametrize(
    "flags, precision",
    [([], "fp32"), (["--precision", "bf16"], "bf16"), (["--arch", "transformer"], "bf16")],
)
def test_on_a_cpu_with_bf16_the_gru_still_trains_in_float32(data, monkeypatch, flags, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    run = train(data, "run", "--steps", 2, "--valid_steps", 9, *flags)
    assert json.loads((run / "run.json").read_bytes())["precision"] == precision
    assert ("in float32" in (run / "train.log").read_text("utf-8")) == (precision == "fp32")


def test_a_slow_first_epoch_leaves_fewer_tokens_in_the_minutes():
    def tokens(epoch_tokens, **budget):
        work = defaults.Workload(epoch_tokens, 100, speed=1000, first_epoch_cost=2.5)
        return defaults.tokens_in_budget(budget, work)

    assert tokens(10**6, minutes=10) == 4000  # all in the first epoch
    assert tokens(2000, minutes=10) == 2000 + 5000
    assert tokens(2000, epochs=3) == 6000


def test_the_warm_up_fits_in_a_short_run():
    work = 9e4, 600, 6e5, 10**6
    steps = [choose_settings({"steps": n}, *work).warmup_steps for n in (5, 300, 999)]
    assert steps == [0, 10, 30]
    assert choose_settings({"minutes": 0.05}, 9000, 600, 4e5).warmup_steps < 10


def test_the_feed_forward_layer_grows_with_a_given_width():
    flags = {"minutes": 1, "arch": "transformer"}
    chosen = [
        choose_settings(flags | more, 200_000, 25_000, 600_000).feed_forward
        for more in ({}, {"width": 512}, {"width": 512, "feed_forward": 100})
    ]
    assert chosen == [288, 1024, 100]


def test_auto_precision_never_picks_an_emulated_type(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert device.choose_dtype("auto", torch.device("cpu")) == torch.float32
    assert device.choose_dtype("bf16", torch.device("cpu")) == torch.bfloat16
    for capability, dtype in {6: torch.float32, 7: torch.float16, 9: torch.bfloat16}.items():
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _, c=capability: (c, 0))
        assert device.choose_dtype("auto", torch.device("cuda")) == dtype


@pytest.mark.parametrize("parts", [3, 12])  # 12 is more than a batch has sentences
def test_a_batch_taken_in_parts_gives_the_same_update(data, parts):
    flags = ["--steps", 3, "--dropout", 0, "--precision", "fp32", "--batch_sentences", 10]
    flags += ["--sampled_softmax", 64]
    train(data, "whole", *flags, "--warmup_steps", 0)
    train(data, "parts", *flags, "--warmup_steps", 0, "--accumulate", parts)
    assert_close(weights("parts"), weights("whole"), atol=2e-4, rtol=0)


def score_in_turn(monkeypatch, *bleus):
    fits = (Fit(Decoding(), bleu, []) for bleu in bleus)
    monkeypatch.setattr("enzh.training.supervisor.fit_decoding", lambda *_: next(fits))


def test_best_pt_survives_worse_validations_and_a_resume(data, monkeypatch):
    score_in_turn(monkeypatch, 1, 5, 1, 5, 3, 4)
    flags = ["--batch_sentences", 400, "--schedule", "exponential", "--dropout", 0]
    flags += ["--learning_rate", 0.01, "--muon_learning_rate", 0.01]
    train(data, "two", "--epochs", 2, *flags)
    train(data, "run", "--epochs", 3, *flags)
    call(translate, "--do_train", "--resume", "--run", "run", "--epochs", 4, "--device", "cpu")
    best = Checkpoint.load(Path("run/best.pt")).network.state_dict()
    assert_close(best, weights("two"), atol=0, rtol=0)
    assert not best["output.weight"].equal(weights("run")["output.weight"])


def test_patience_ends_a_run_that_no_longer_gains(data, monkeypatch):
    score_in_turn(monkeypatch, 1, 3, 2, 4, 4, 3, 2, 9)
    run = train(data, "runs/a", "--epochs", 8, "--batch_sentences", 400, "--patience", 2)
    position = Checkpoint.load(run / "last.pt").training["position"]
    assert (position["step"], position["best_bleu"]) == (12, 4)
    assert "--patience" in failure(translate, "--do_train", "--resume")
    call(translate, "--do_train", "--resume", "--patience", 5)
    assert Checkpoint.load(run / "last.pt").training["position"]["best_bleu"] == 9


def test_the_recorded_command_repeats_the_run(data):
    train(data, "my run", "--steps", 4, "--seed", 7)
    call(translate, "--do_train", "--resume", "--run", "my run", "--steps", 6, "--device", "cpu")
    record = json.loads(Path("my run/run.json").read_text("utf-8"))
    assert record["versions"]["torch"] in torch.__version__ and record["settings"]["seed"] == 7
    assert record["fingerprint"] == Data.open(data).fingerprint()
    for command in record["command"].split(" && "):
        call(translate, *shlex.split(command)[2:])
    assert_close(weights(*Path("runs").iterdir()), weights("my run"), atol=0, rtol=0)


def test_a_run_from_a_trained_model_takes_smaller_steps():
    fresh, tuned = (choose_settings({"minutes": 2}, 9000, 600, 6e5, each) for each in (0, 10**6))
    assert tuned.muon_learning_rate < fresh.muon_learning_rate / 10
    assert fresh.learning_rate / 20 < tuned.learning_rate < fresh.learning_rate / 5
    assert (fresh.weight_decay, tuned.weight_decay) == (0.15, 0)


def test_fine_tuning_on_more_pairs_takes_larger_steps_and_at_last_decays():
    some, many = (choose_settings({"minutes": 2}, size, 6000, 6e5, 10**6) for size in (9e4, 9e5))
    assert (some.learning_rate, many.learning_rate) == (0.0024, 0.0024)
    assert (some.weight_decay, many.weight_decay) == (0, 0.15)


def test_a_large_parent_takes_smaller_steps_on_a_large_corpus(data, bilingual, monkeypatch):
    def rates(parent):
        run = new_run(Data.open(data), {"steps": 2}, parent, torch.device("cpu"), "fp32")
        return run.settings.learning_rate, run.settings.muon_learning_rate

    small = find_model(bilingual)
    assert rates(PRETRAINED) == rates(small) == (0.0024, 0.0045)
    monkeypatch.setattr(defaults, "FEW_TOKENS", 0)
    assert (rates(PRETRAINED), rates(small)) == ((0.0006, 0.0011), (0.0024, 0.0045))


def test_noise_spoils_sources_and_never_targets(data):
    data, directions = Data.open(data), list(Direction)
    clean, noisy = (
        tokenizing.tokenize(
            data,
            data.vocabulary(),
            tokenizing.Augmentation(directions, True, noise=share),
            TextProfile(),
        )
        for share in (0, 0.5)
    )
    everything, examples = np.arange(len(clean.examples)), noisy.examples
    assert (examples.labels(everything) == clean.examples.labels(everything)).all()
    changed = examples.lengths[examples.sources] != clean.examples.lengths[clean.examples.sources]
    assert 0.1 < changed.mean() < 0.5 and noisy.profile.noise


def test_the_steady_schedule_holds_its_rate_and_then_falls_to_zero():
    settings = Settings(schedule="steady", warmup_steps=0)
    factors = [learning_rate_factor(settings, 9, 0, spent) for spent in (0, 0.3, 0.6, 0.8, 1)]
    assert factors == pytest.approx([1, 1, 1, 0.5, 0])


def test_even_a_short_run_has_five_valid_losses_and_valid_steps_sets_the_bleus(data):
    def steps_with(column, *flags):
        curves = read_curves(train(data, f"run{len(flags)}", "--steps", 20, *flags))
        return list(curves[column])

    assert steps_with("valid_loss") == [4, 8, 12, 16, 20]
    assert steps_with("valid_bleu", "--valid_steps", 7) == [7, 14, 20]
