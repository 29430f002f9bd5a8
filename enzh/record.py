"""run.json: what a reader of a result needs in order to repeat it."""

import json
import platform
import shlex
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from enzh import __version__
from enzh.files import write_text
from enzh.settings import BUDGETS

FORMAT = 1
LIBRARIES = ["torch", "numpy", "sentencepiece", "jieba", "opencc", "sacrebleu"]


def as_flags(settings: dict[str, Any]) -> str:
    given = {name: value for name, value in settings.items() if value or name not in BUDGETS}
    return " ".join(f"--{name} {shlex.quote(str(value))}" for name, value in given.items())


def origin(run: dict[str, Any], parent: Path | None, device: str, precision: str) -> dict[str, Any]:
    """The command, with every setting spelled out, and what it ran on."""
    flags = {"data": run["data"], **({"init_from": parent.resolve()} if parent else {})}
    flags |= run["settings"] | {"device": device, "precision": precision}
    versions = {"enzh": __version__, "python": platform.python_version()}
    return {
        "command": f"python translate.py --do_train {as_flags(flags)}",
        "versions": versions | {name: metadata.version(name) for name in LIBRARIES},
        "platform": platform.platform(),
        "threads": torch.get_num_threads(),
    }


def write_record(folder: Path, run: dict[str, Any]) -> None:
    record = {"format": FORMAT, **run}
    write_text(folder / "run.json", json.dumps(record, indent=2, ensure_ascii=False) + "\n")
