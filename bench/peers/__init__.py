"""Train and run the peers, each in an environment of its own, on the same splits as enzh."""

import json
import re
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from typing import Any

import sentencepiece as spm
import torch

HERE = Path(__file__).parent
# As enzh chooses: emulated bf16 would slow a peer down.
PRECISION = "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"


def prepare(splits: Path, folder: Path) -> None:
    """Cut the splits into 6,000 joint BPE pieces. This is not charged to the peer's time."""
    folder.mkdir(parents=True, exist_ok=True)
    pairs = {
        split: [
            line.split("\t") for line in (splits / f"{split}.tsv").read_text("utf-8").splitlines()
        ]
        for split in ("train", "valid", "test")
    }
    spm.SentencePieceTrainer.train(
        sentence_iterator=(text for pair in pairs["train"] for text in pair),
        model_prefix=str(folder / "bpe"),
        model_type="bpe",
        vocab_size=6000,
        byte_fallback=True,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    bpe = spm.SentencePieceProcessor(str(folder / "bpe.model"))
    counts: Counter[str] = Counter()
    for split, rows in pairs.items():
        for language, texts in zip(("en", "zh"), zip(*rows, strict=True), strict=True):
            pieces = bpe.encode(list(texts), out_type=str)
            text = "".join(" ".join(line) + "\n" for line in pieces)
            (folder / f"{split}.{language}").write_text(text, "utf-8")
            counts.update(text.split() if split == "train" else [])
    (folder / "eole.vocab").write_text(
        "".join(f"{p}\t{n}\n" for p, n in counts.most_common()), "utf-8"
    )


def join_pieces(folder: Path, output: Path) -> list[str]:
    bpe = spm.SentencePieceProcessor(str(folder / "bpe.model"))
    return [bpe.decode_pieces(line.split()) for line in output.read_text("utf-8").splitlines()]


def eole_transformer(encoder: int, decoder: int, width: int, hidden: int) -> dict[str, Any]:
    return {
        "architecture": "transformer",
        "hidden_size": width,
        "transformer_ff": hidden,
        "heads": 4,
        "encoder": {"layers": encoder},
        "decoder": {"layers": decoder},
        "embeddings": {"word_vec_size": width, "position_encoding_type": "SinusoidalInterleaved"},
    }


EOLE_GRU = {
    "architecture": "rnn",  # this makes any encoder a one-way one
    "hidden_size": 256,
    "encoder": {"rnn_type": "GRU", "layers": 1},
    "decoder": {"decoder_type": "rnn", "rnn_type": "GRU", "layers": 1},
    "embeddings": {"word_vec_size": 256},
}
EOLE_BIGRU = EOLE_GRU | {
    "architecture": "custom",
    "encoder": {"encoder_type": "brnn", "rnn_type": "GRU", "layers": 1},
    "embeddings": {"word_vec_size": 256, "position_encoding_type": None, "normalize": True},
}
# name: (network, learning rate, dropout, tokens a batch)
EOLE_SETTINGS: dict[str, tuple[dict[str, Any], float, float, int]] = {
    "transformer": (eole_transformer(3, 2, 256, 768), 0.002, 0.1, 2000),
    "gru": (EOLE_GRU, 0.003, 0.2, 1500),
    "bigru": (EOLE_BIGRU, 0.003, 0.1, 1000),
}


def train_eole(python: Path, folder: Path, setting: str, minutes: float) -> tuple[Path, int]:
    """Return the model's folder and the target tokens trained a second."""
    network, learning_rate, dropout, batch_tokens = EOLE_SETTINGS[setting]
    model = folder / f"eole-{setting}-{minutes:g}"
    corpus = {"path_src": str(folder / "train.en"), "path_tgt": str(folder / "train.zh")}
    config = {
        "seed": 1,
        "src_vocab": str(folder / "eole.vocab"),
        "share_vocab": True,
        "vocab_size_multiple": 8,
        "data": {"corpus_1": corpus},
        "model": {**network, "share_embeddings": True, "share_decoder_embeddings": True},
        "training": {
            "model_path": str(model),
            "compute_dtype": PRECISION,
            "optim": "adamw",
            "adam_beta2": 0.98,
            "weight_decay": 0.01,
            "learning_rate": learning_rate,
            "decay_method": "cosine",  # replaced by a linear decay over the time budget
            "warmup_steps": round(40 + 8 * minutes),
            "batch_type": "tokens",
            "normalization": "tokens",
            "batch_size": batch_tokens,
            "bucket_size": 32768,
            "num_workers": 0,
            "dropout": [dropout],
            "attention_dropout": [0.0],
            "label_smoothing": 0.1,
            "max_grad_norm": 1,
            "param_init_method": "xavier_uniform",
            "log_attention_entropy": False,
            "save_checkpoint_steps": 10**6,
        },
    }
    path = folder / f"{model.name}.yaml"
    path.write_text(json.dumps(config))  # JSON is YAML
    if not (model / "config.json").exists():  # else an earlier call has trained it
        subprocess.run([python, HERE / "eole_on_the_clock.py", path, str(60 * minutes)], check=True)
    return model, json.loads(path.with_suffix(".speed").read_text())


def translate_eole(
    python: Path, model: Path, split: str, length_penalty: float
) -> tuple[list[str], float]:
    """Return the translations and the seconds that Eole reports, which leave out its start-up."""
    folder, output = model.parent, model / f"{split}.out"
    config = {
        "model_path": str(model),
        "src": str(folder / f"{split}.en"),
        "output": str(output),
        "compute_dtype": PRECISION,
        "beam_size": 5,
        "length_penalty": "avg",
        "alpha": length_penalty,
        "batch_type": "sents",
        "batch_size": 200,
        "report_time": True,
    }
    path = model / "predict.yaml"
    path.write_text(json.dumps(config))
    command = [str(python), "-m", "eole.bin.main", "predict", "-config", str(path)]
    log = subprocess.run(command, check=True, capture_output=True, text=True)
    seconds = re.findall(r"(?:Step 0 time|including all) \(s\): ([\d.]+)", log.stdout + log.stderr)
    return join_pieces(folder, output), sum(map(float, seconds))


def port_to_eole(python: Path, run: Path, template: Path) -> Path:
    """Return an Eole model with the run's weights. The split "ported" is test in its pieces."""
    model = template.with_name("eole-ported")
    paths = [run / "best.pt", template, model, run / "test.en"]
    subprocess.run([python, HERE / "eole_with_our_weights.py", *paths], check=True)
    return model


def train_joey(python: Path, folder: Path, minutes: float) -> Path:
    """Return its config. It has no time budget, but saves when it is interrupted."""
    model = folder / f"joey-{minutes:g}"
    embeddings = {"embedding_dim": 192, "scale": True}
    stack = {
        "type": "transformer",
        "num_layers": 2,
        "num_heads": 4,
        "hidden_size": 192,
        "ff_size": 512,
        "dropout": 0.05,
        "layer_norm": "pre",
        "embeddings": embeddings,
    }
    side = {"level": "word", "voc_file": str(folder / "joey.vocab")}  # the text is in pieces
    config = {
        "name": "peer",
        "joeynmt_version": "2.3.0",
        "model_dir": str(model),
        "use_cuda": False,
        "data": {
            "train": str(folder / "train"),
            "dev": str(folder / "valid"),
            "test": str(folder / "test"),
            "dataset_type": "plain",
            "src": {"lang": "en", **side},
            "trg": {"lang": "zh", **side},
        },
        "testing": {"beam_size": 5, "beam_alpha": 1.0, "batch_size": 100, "max_output_length": 50},
        "training": {
            "optimizer": "adamw",
            "adam_betas": [0.9, 0.98],
            "scheduling": "warmupinversesquareroot",
            "learning_rate": 0.002,
            "learning_rate_warmup": 150,
            "normalization": "tokens",
            "label_smoothing": 0.1,
            "clip_grad_norm": 1.0,
            "batch_type": "sentence",
            "batch_size": 96,
            "epochs": 1000,
            "validation_freq": 10**6,
            "overwrite": True,
        },
        "model": {
            "initializer": "xavier_uniform",
            "embed_initializer": "xavier_uniform",
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": stack,
            "decoder": stack,
        },
    }
    pieces = (
        line.split("\t")[0] for line in (folder / "eole.vocab").read_text("utf-8").splitlines()
    )
    (folder / "joey.vocab").write_text("".join(f"{piece}\n" for piece in pieces), "utf-8")
    path = folder / f"{model.name}.yaml"
    path.write_text(json.dumps(config))
    command = [str(python), "-m", "joeynmt", "train", str(path), "--skip-test"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        for line in process.stderr:
            print(line, end="", file=sys.stderr)
            if line.rstrip().endswith("EPOCH 1"):  # its start-up is free, like Eole's
                threading.Timer(60 * minutes, process.send_signal, [signal.SIGINT]).start()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return path


def translate_joey(python: Path, config: Path) -> dict[str, list[str]]:
    output = config.with_suffix("") / "output"
    subprocess.run([python, "-m", "joeynmt", "test", config, "-o", output], check=True)
    names = {"valid": ".dev", "test": ".test"}
    return {
        split: join_pieces(config.parent, output.with_suffix(name)) for split, name in names.items()
    }
