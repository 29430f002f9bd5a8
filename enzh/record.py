"""How a run describes itself: in run.json, and as commands that repeat or continue it."""

import json
import platform
import shlex
import sys
from importlib import metadata
from pathlib import Path
from subprocess import list2cmdline
from typing import Any

import torch

from enzh import __version__
from enzh.settings import BUDGETS
from enzh.writing import write_text

FORMAT = 1
LIBRARIES = ["torch", "numpy", "sentencepiece", "jieba", "opencc", "sacrebleu"]


def quote(word: object) -> str:
    """For this system's shell."""
    return list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))


def as_flags(settings: dict[str, Any]) -> str:
    given = {name: value for name, value in settings.items() if value or name not in BUDGETS}
    return " ".join(f"--{name} {quote(value)}" for name, value in given.items())


def budget(settings: dict[str, Any]) -> str:
    return next(f"{settings[unit]:g} {unit}" for unit in BUDGETS if settings[unit])


def resume_command(folder: Path, device: str, precision: str) -> str:
    program = f"python {quote(sys.argv[0])}" if sys.argv[0].endswith(".py") else "enzh-translate"
    chosen = {"device": device, "precision": precision}
    flags = {"run": folder} | {name: value for name, value in chosen.items() if value != "auto"}
    return f"{program} --do_train --resume {as_flags(flags)}"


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
