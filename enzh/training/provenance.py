"""How a run describes itself: run.json, commands that repeat or continue it, and its model.py."""

import hashlib
import json
import platform
import shlex
import sys
from collections.abc import Collection
from dataclasses import asdict
from importlib import metadata
from itertools import count
from pathlib import Path
from subprocess import list2cmdline

import torch

from enzh import PACKAGE, __version__, model
from enzh.core.settings import BUDGETS, Settings
from enzh.data.dataset import Data
from enzh.device import PRECISION_NAMES
from enzh.model import NETWORKS, Config
from enzh.storage.checkpoint import Run
from enzh.storage.files import stamp, write_text
from enzh.text.vocabulary import TOKENIZERS
from enzh.training.settings import NETWORK_OPTIONS, Flags

FORMAT = 1
LIBRARIES = ["torch", "numpy", "sentencepiece", "jieba", "opencc", "sacrebleu"]
MODEL_PY = Path(model.__file__).read_text("utf-8")  # now, since it may be edited during the run
TRAINING_CODE = [path for x in ("core", "text", "training") for path in PACKAGE.glob(f"{x}/*.py")]
TRAINING_CODE.append(PACKAGE / "recurrence.py")
SOURCES = [MODEL_PY, *(path.read_text("utf-8") for path in sorted(TRAINING_CODE))]
CODE = hashlib.sha256("".join(SOURCES).encode()).hexdigest()[:8]


def quote(word: object) -> str:
    """Quote a word for this system's shell."""
    return list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))


def as_flags(settings: Flags, leave_out: Collection[str] = ()) -> str:
    """Write settings as on a command line. The budgets and switches that are off need no flag."""
    words = []
    optional = (*BUDGETS, "plain", "encoder", "frozen_layers")
    for name, value in settings.items():
        is_off = value is None or (not value and name in optional)
        if not is_off and name not in leave_out:
            words.append(f"--{name}" if value is True else f"--{name} {quote(value)}")
    return " ".join(words)


def script_of(arch: str) -> str:
    """Return the file that defines a network, or "" if that is model.py or a notebook."""
    module = sys.modules.get(NETWORKS[arch].__module__)
    return "" if module is model else getattr(module, "__file__", "")


def code_of(script: str) -> str:
    """Return a fingerprint of the code that trains a run."""
    return f"{CODE}-{stamp(Path(script))[:8]}" if script else CODE


def describe_run(
    settings: Settings,
    config: Config,
    data: Data,
    origin: Path | None,
    device: torch.device,
    dtype: torch.dtype,
) -> Run:
    values = asdict(settings) | {name: getattr(config, name) for name in NETWORK_OPTIONS}
    folder = str(data.folder.resolve())
    flags = {"data": folder, "init_from": origin.absolute() if origin else None, **values}
    precision = PRECISION_NAMES.get(dtype, "auto")
    flags |= {"device": device.type, "precision": precision}
    if settings.tokenizer not in TOKENIZERS:  # it comes with the --init_from model
        del flags["tokenizer"]
    versions = {"enzh": __version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in LIBRARIES}
    script = script_of(config.arch)
    return Run(
        values,
        folder,
        data.fingerprint(),
        data.toy,
        command=f"python {quote(script or 'translate.py')} --do_train {as_flags(flags)}",
        versions=versions,
        platform=platform.platform(),
        threads=torch.get_num_threads(),
        code=code_of(script),
        parent=stamp(origin) if origin else "",
        device=device.type,
        precision=precision,
        script=script,
    )


def resume_command(folder: Path, script: str, device: str, precision: str) -> str:
    is_script = sys.argv[0].endswith(Path(script or "translate.py").name)
    program = f"python {quote(sys.argv[0])}" if is_script else "enzh-translate"
    chosen = {"device": device, "precision": precision}
    flags = {"run": folder} | {name: value for name, value in chosen.items() if value != "auto"}
    return f"{program} --do_train --resume {as_flags(flags)}"


def write_record(folder: Path, run: Run) -> None:
    record = {"format": FORMAT, **asdict(run)}
    write_text(folder / "run.json", json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def keep_model_py(folder: Path) -> None:
    """Copy model.py into the run's folder. One that is resumed after an edit gains model.2.py."""
    for number in count(1):
        copy = folder / ("model.py" if number == 1 else f"model.{number}.py")
        if not copy.exists():
            return write_text(copy, MODEL_PY)
        if copy.read_text("utf-8", errors="replace") == MODEL_PY:
            return
