"""Train and run the peers, each in an environment of its own, on the same splits as enzh."""

import json
import shutil
import subprocess
import venv
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import sentencepiece as spm
import torch

HERE = Path(__file__).parent
PACKAGES = {
    "eole": ["eole==0.6.4", "aiohttp"],
    "joey": ["joeynmt==2.3.0", "importlib_metadata", "sentencepiece==0.2.0"],
}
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


class Setting(NamedTuple):
    network: str = "gru"  # or lstm, both with a two-way encoder; or transformer
    width: int = 256
    layers: tuple[int, int] = (1, 1)
    rate: float = 0.003
    batch_tokens: int = 1000
    dropout: float = 0.1
    deviation: float = 0  # of the first weights (in JoeyNMT, of the embeddings); 0 is Xavier's
    input_feeding: bool = True
    tied: bool = True  # the output layer to the embeddings
    max_tokens: int = 256  # Eole leaves out longer pairs

    def __str__(self) -> str:
        return "-".join(map(str, [*self[:2], *self.layers, *self[3:]]))


# What bench/tune_peers.py finds.
TUNED = {
    "eole": Setting("lstm", 160, rate=0.003, batch_tokens=500, deviation=0.1, input_feeding=False),
    "joey": Setting("gru", 128, rate=0.005, batch_tokens=500, deviation=0.1, input_feeding=False),
}
# Eole's, by the minutes. A longer run than the trials gets a larger network and longer pairs.
ON_TED = {
    1: TUNED["eole"]._replace(width=112, rate=0.006, dropout=0, max_tokens=32),
    10: TUNED["eole"]._replace(width=144, rate=0.005, dropout=0, max_tokens=40),
}


def python_of(folder: Path, peer: str) -> Path:
    python = folder.parent / f"venv-{peer}" / "bin" / "python"
    if not python.exists():
        venv.create(python.parent.parent, with_pip=True)
        for packages in ([f"torch=={torch.__version__.split('+')[0]}"], PACKAGES[peer]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def train(folder: Path, peer: str, setting: Setting, minutes: float) -> tuple[Path, int]:
    """Return the model's folder and the target tokens trained a second."""
    model = folder / f"{peer}-{setting}-{minutes:g}".replace(".", "_")
    config = {"eole": eole_config, "joey": joey_config}[peer](folder, model, setting)
    path = model.with_suffix(".yaml")
    path.write_text(json.dumps(config))  # JSON is YAML
    shutil.rmtree(model, ignore_errors=True)
    command = [python_of(folder, peer), HERE / "on_the_clock.py", peer, path, 60 * minutes]
    subprocess.run(list(map(str, command)), check=True)
    return model, json.loads(path.with_suffix(".speed").read_text())


def eole_network(setting: Setting) -> dict[str, Any]:
    encoder, decoder = ({"layers": layers} for layers in setting.layers)
    embeddings = {"word_vec_size": setting.width}
    if setting.network == "transformer":
        return {
            "architecture": "transformer",
            "transformer_ff": 3 * setting.width,
            "heads": 4,
            "encoder": encoder,
            "decoder": decoder,
            "embeddings": embeddings | {"position_encoding_type": "SinusoidalInterleaved"},
        }
    cell = {"rnn_type": setting.network.upper()}
    return {
        "architecture": "custom",  # "rnn" would make any encoder a one-way one
        "input_feed": int(setting.input_feeding),
        "encoder": encoder | cell | {"encoder_type": "brnn"},
        "decoder": decoder | cell | {"decoder_type": "rnn"},
        "embeddings": embeddings | {"position_encoding_type": None, "normalize": True},
    }


def write_short_pairs(folder: Path, paths: list[str], max_tokens: int) -> None:
    """Eole's own filter refuses text that is in pieces already."""
    sides = [(folder / f"train.{each}").read_bytes().splitlines(True) for each in ("en", "zh")]
    pairs = zip(*sides, strict=True)
    short = [pair for pair in pairs if all(len(line.split()) <= max_tokens for line in pair)]
    for path, lines in zip(paths, zip(*short, strict=True), strict=True):
        Path(path).write_bytes(b"".join(lines))


def eole_config(folder: Path, model: Path, setting: Setting) -> dict[str, Any]:
    corpus = {"path_src": f"{model}.en", "path_tgt": f"{model}.zh"}
    write_short_pairs(folder, list(corpus.values()), setting.max_tokens)
    sharing = {"share_embeddings": True, "share_decoder_embeddings": setting.tied}
    return {
        "seed": 1,
        "src_vocab": str(folder / "eole.vocab"),
        "share_vocab": True,
        "vocab_size_multiple": 8,
        "data": {"corpus_1": corpus},
        "model": {"hidden_size": setting.width, **eole_network(setting), **sharing},
        "training": {
            "model_path": str(model),
            "compute_dtype": PRECISION,
            "optim": "adamw",
            "adam_beta2": 0.98,
            "weight_decay": 0.1,
            "learning_rate": setting.rate,
            "decay_method": "cosine",  # replaced by a linear decay over the time budget
            "batch_type": "tokens",
            "normalization": "tokens",
            "batch_size": setting.batch_tokens,
            "bucket_size": 32768,
            "num_workers": 0,
            "dropout": [setting.dropout],
            "attention_dropout": [0.0],
            "label_smoothing": 0.1,
            "max_grad_norm": 1,
            "param_init_method": "normal" if setting.deviation else "xavier_uniform",
            "param_init": setting.deviation,
            "log_attention_entropy": False,
            "save_checkpoint_steps": 10**6,
        },
    }


def translate_eole(model: Path, split: str, length_penalty: float) -> list[str]:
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
        "max_length": 150,
        "block_ngram_repeat": 3,  # as enzh forbids loops
    }
    path = model / "predict.yaml"
    path.write_text(json.dumps(config))
    command = [
        str(python_of(folder, "eole")),
        "-m",
        "eole.bin.main",
        "predict",
        "-config",
        str(path),
    ]
    subprocess.run(command, check=True, capture_output=True)
    return join_pieces(folder, output)


def joey_config(folder: Path, model: Path, setting: Setting) -> dict[str, Any]:
    common = {"dropout": setting.dropout, "hidden_size": setting.width}
    common |= {"embeddings": {"embedding_dim": setting.width, "scale": True}}  # type: ignore[dict-item]
    if setting.network == "transformer":
        kind = {"type": "transformer", "ff_size": 3 * setting.width, "layer_norm": "pre"}
        encoder = decoder = common | kind | {"num_heads": 4}
    else:
        kind = {"type": "recurrent", "rnn_type": setting.network}
        encoder = common | kind | {"bidirectional": True, "hidden_size": setting.width // 2}
        decoder = common | kind | {"attention": "luong", "input_feeding": setting.input_feeding}
    lines = (folder / "eole.vocab").read_text("utf-8").splitlines()
    (folder / "joey.vocab").write_text("".join(f"{line.split()[0]}\n" for line in lines), "utf-8")
    side = {"level": "word", "voc_file": str(folder / "joey.vocab")}  # the text is in pieces
    return {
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
        "testing": {"beam_size": 5, "beam_alpha": 1.0, "batch_size": 100, "max_output_length": 30},
        "training": {
            "optimizer": "adamw",
            "adam_betas": [0.9, 0.98],
            "weight_decay": 0.1,
            "scheduling": "exponential",  # replaced by a linear decay over the time budget
            "learning_rate": setting.rate,
            "normalization": "tokens",
            "label_smoothing": 0.1,
            "clip_grad_norm": 1.0,
            "batch_type": "token",
            "batch_size": setting.batch_tokens,
            "epochs": 1000,
            "validation_freq": 10**6,
            "overwrite": True,
        },
        "model": {
            "initializer": "xavier_uniform",
            "embed_initializer": "normal" if setting.deviation else "xavier_uniform",
            "embed_init_weight": setting.deviation or 1,
            "tied_embeddings": True,
            "tied_softmax": setting.tied,
            "encoder": encoder | {"num_layers": setting.layers[0]},
            "decoder": decoder | {"num_layers": setting.layers[1]},
        },
    }


def translate_joey(model: Path, split: str, length_penalty: float) -> list[str]:
    folder, config = model.parent, json.loads(model.with_suffix(".yaml").read_text())
    config["testing"]["beam_alpha"] = length_penalty
    path, output = model / "predict.yaml", model / f"{split}.out"
    path.write_text(json.dumps(config))
    command = [python_of(folder, "joey"), "-m", "joeynmt", "translate", path]
    with (folder / f"{split}.en").open("rb") as source, output.open("wb") as target:
        subprocess.run(list(map(str, command)), stdin=source, stdout=target, check=True)
    return join_pieces(folder, output)


def translate(model: Path, split: str, length_penalty: float) -> list[str]:
    function = translate_joey if model.name.startswith("joey") else translate_eole
    return function(model, split, length_penalty)
