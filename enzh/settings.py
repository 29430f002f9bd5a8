"""A run's settings: each is a flag, and the classic presets are sets of them."""

from dataclasses import Field, dataclass, field, fields
from typing import Any

from enzh.errors import UserError
from enzh.flags import between
from enzh.model import Config

BUDGETS = ("minutes", "epochs", "steps")
MAX_WEIGHTS = 10**9


def option(default: Any, meaning: str, low: float = 0, high: float = 0, choices: str = "") -> Any:
    """A setting, and what argparse needs to make a flag of it."""
    check = (
        {"choices": choices.split()} if choices else {"type": between(low, high), "metavar": "N"}
    )
    return field(default=default, metadata={"help": meaning, **check})


@dataclass(frozen=True)
class Settings:
    direction: str = option("en-zh", "", choices="en-zh zh-en both")
    minutes: float = option(0.0, "budget, validation and saving included", 0.01, 1e6)
    epochs: int = option(0, "budget in passes over the data", 1, 10**6)
    steps: int = option(0, "budget in updates", 1, 10**9)
    patience: int = option(0, "stop after so many validations with no gain (default: never)", 0, 99)
    seed: int = option(1, "of weights, batches and dropout (default: 1)", 0, 2**31)
    tokenizer: str = option("subword", "(default: the data's)", choices="subword word")

    arch: str = option("transformer", "the network", choices="transformer gru")
    width: int = option(256, "channels of embeddings and states", 2, 4096)
    encoder_layers: int = option(3, "depth of the encoder", 1, 48)
    decoder_layers: int = option(2, "depth of the decoder", 1, 48)
    heads: int = option(4, "the Transformer's attention heads (default: 4)", 1, 64)
    feed_forward: int = option(768, "the Transformer's feed-forward channels", 1, 16384)
    norm: str = option("pre", "where the Transformer normalises (default: pre)", choices="pre post")
    embeddings: str = option("tied", "one table, or three (default: tied)", choices="tied untied")
    dropout: float = option(0.1, "share of activations zeroed", 0.0, 0.9)

    batch_tokens: int = option(2000, "tokens of each side in a batch", 1, 10**6)
    batch_sentences: int = option(0, "if not 0, random batches of this many instead", 0, 10**5)
    accumulate: int = option(1, "take each batch in N parts, in less memory (default: 1)", 1, 1000)
    optimizer: str = option(
        "muon", "muon leaves embeddings to AdamW (default: muon)", choices="muon adamw"
    )
    learning_rate: float = option(0.003, "AdamW's peak rate", 0.0, 10)
    muon_learning_rate: float = option(0.01, "Muon's peak rate", 0.0, 10)
    adam_epsilon: float = option(1e-8, "AdamW mostly ignores gradients below this", 1e-16, 1)
    weight_decay: float = option(0.15, "with 0, AdamW is Adam (usually 0.15)", 0.0, 10)
    warmup_steps: int = option(30, "steps over which the rate rises (default: 30)", 0, 10**6)
    schedule: str = option(
        "linear", "linear ends at zero (default: linear)", choices="linear exponential"
    )
    decay_rate: float = option(
        1.0, "the exponential schedule's factor per epoch (default: 1)", 0.0, 1
    )
    label_smoothing: float = option(0.1, "with 0, the loss is plain NLL (default: 0.1)", 0.0, 0.9)

    def network_config(self, vocab_size: int) -> Config:
        multiple = 2 * self.heads  # each head gets as many sines as cosines
        if self.arch == "transformer" and self.width % multiple:
            raise UserError(f"--width must be a multiple of {multiple}, twice --heads")
        layers = self.encoder_layers + self.decoder_layers
        tables = 1 if self.embeddings == "tied" else 3
        rows = tables * vocab_size + layers * (8 * self.width + 2 * self.feed_forward)
        if rows * self.width > MAX_WEIGHTS:
            raise UserError(
                f"the limit is about {MAX_WEIGHTS:,} weights; lower --width or the layers"
            )
        return Config(vocab_size, **{name: getattr(self, name) for name in NETWORK_SETTINGS})


OPTIONS: dict[str, Field[Any]] = {option.name: option for option in fields(Settings)}
NETWORK_SETTINGS = [option.name for option in fields(Config) if option.name != "vocab_size"]

CLASSIC = {
    "tokenizer": "word",
    "embeddings": "untied",
    "width": 256,
    "optimizer": "adamw",
    "warmup_steps": 0,
    "schedule": "exponential",
    "label_smoothing": 0.0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "classic-gru": {
        **CLASSIC,
        "arch": "gru",
        "encoder_layers": 1,
        "decoder_layers": 1,
        "dropout": 0.2,
        "batch_sentences": 16,
        "learning_rate": 5e-4,
        "weight_decay": 0.01,
        "epochs": 5,
    },
    "classic-transformer": {
        **CLASSIC,
        "arch": "transformer",
        "norm": "post",
        "encoder_layers": 3,
        "decoder_layers": 3,
        "feed_forward": 1024,
        "dropout": 0.1,
        "batch_sentences": 32,
        "learning_rate": 1e-4,
        "weight_decay": 0.0,
        "decay_rate": 0.999,
    },
}


def override(settings: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Flags win. A budget replaces the other's budget, whatever its unit."""
    if any(budget in flags for budget in BUDGETS):
        settings = {name: value for name, value in settings.items() if name not in BUDGETS}
    return settings | flags
