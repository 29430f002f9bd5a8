"""The settings by name, as a user or a preset gives them, and the checks on those."""

from typing import Any

from enzh.core.settings import BUDGETS, Settings
from enzh.errors import UserError
from enzh.model import Config
from enzh.options import check_choice, check_range, options_of

Flags = dict[str, Any]  # settings by name, as a user or a preset gives them


NETWORK_OPTIONS = options_of(Config)
OPTIONS = options_of(Settings) | NETWORK_OPTIONS
DEFAULTS = {name: option.default for name, option in OPTIONS.items()}

CLASSIC = {
    "tokenizer": "word",
    "embeddings": "untied",
    "width": 256,
    "optimizer": "adamw",
    "warmup_steps": 0,
    "schedule": "exponential",
    "label_smoothing": 0.0,
    "sampled_softmax": 0,
    "curriculum": "none",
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
        "positions": "sinusoids",
        "project_target": False,
        "identity_start": False,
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


def override(settings: Flags, flags: Flags) -> Flags:
    """Return the settings with these flags in force. A budget replaces one of any unit."""
    if any(budget in flags for budget in BUDGETS):
        settings = {name: value for name, value in settings.items() if name not in BUDGETS}
    return settings | flags


def check_settings(settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if not (option := OPTIONS.get(name)):
            raise UserError(f"{name} is no setting; --do_train --help lists them")
        if option.choices:
            check_choice(name, value, option.choices)
        if option.limits:
            check_range(name, value, *map(type(option.default), option.limits))
    check_choice("direction", settings.get("direction", "both"), ["en-zh", "zh-en", "both"])
    if sum(budget in settings for budget in BUDGETS) > 1:
        raise UserError("give only one of minutes, epochs and steps")


def refuse_changes(flags: Flags, fixed: Flags, owner: str) -> None:
    for name, value in fixed.items():
        if flags.get(name, value) != value:
            raise UserError(f"{owner} has --{name} {value}, not {flags[name]}; leave the flag out")
