"""Run folders: naming and locking one, and finding models in them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from enzh import PACKAGE
from enzh.checkpoint import Checkpoint
from enzh.errors import UserError

RUNS = Path("runs")
PRETRAINED = PACKAGE.resolve() / "pretrained" / "model.pt"


def newest_runs() -> Iterator[Path]:
    saved = [*RUNS.glob("*/best.pt"), *RUNS.glob("*/last.pt")]
    saved.sort(key=lambda path: -path.stat().st_mtime)
    return iter(dict.fromkeys(path.parent for path in saved))


def find_model(model: str | Path) -> Path:
    """Return the checkpoint that a file, a run folder or "pretrained" stands for."""
    path = PRETRAINED if model == "pretrained" else Path(model)
    for candidate in (path, path / "best.pt", path / "last.pt"):
        if candidate.is_file():
            return candidate
    raise UserError(f"{path} is neither a checkpoint nor a run folder; --do_train makes one")


def load_models(models: Sequence[str | Path], skip_toys: bool = False) -> dict[Path, Checkpoint]:
    """Load an ensemble. With no names, it is the newest run, or else the pretrained model."""
    if not models:
        for path in map(find_model, newest_runs()):
            checkpoint = Checkpoint.load(path)
            if not (skip_toys and checkpoint.run["toy"]):
                return {path: checkpoint}
    loaded = {path: Checkpoint.load(path) for path in map(find_model, models or ["pretrained"])}
    (first, leader), *others = loaded.items()
    for path, checkpoint in others:
        if checkpoint.vocabulary.tokens != leader.vocabulary.tokens:
            raise UserError(
                f"{first} and {path} have different vocabularies; "
                "an ensemble needs models trained on the same --data, with the same --tokenizer"
            )
    if not set.intersection(*(set(checkpoint.directions) for checkpoint in loaded.values())):
        raise UserError("these models share no direction, so they cannot be an ensemble")
    return loaded


def choose_run(folder: Path | None, resume: bool) -> Path:
    if resume:
        folder = folder or next(newest_runs(), None)
        if folder is None or not (folder / "last.pt").exists():
            raise UserError(f"{folder or RUNS} holds no last.pt to resume; leave out --resume")
        return folder
    folder = folder or RUNS / time.strftime("%Y%m%d-%H%M%S")
    if any((folder / name).exists() for name in ("best.pt", "last.pt")):
        raise UserError(f"{folder} holds a run; continue it with --resume, or give another --run")
    return folder


def last_saved(folder: Path) -> list[int]:
    return [path.stat().st_mtime_ns for path in sorted(folder.glob("*.pt"))]


@contextmanager
def claim_run(folder: Path, seen: list[int]) -> Iterator[None]:
    """Keep other processes out. The system frees the lock however this one ends.

    `seen` is what `last_saved` gave before this process read anything from the folder.
    """
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock", timeout=0):
            if last_saved(folder) != seen:
                raise UserError(f"another process has just saved to {folder}; try again")
            yield
    except Timeout:
        raise UserError(f"another process is training {folder}; stop it, or wait") from None
    except BrokenPipeError:
        raise
    except OSError as error:  # a full disk, or a read-only folder
        message = f"cannot write to {folder}: {error.strerror}"
        if (folder / "last.pt").exists():
            message += "; its checkpoints are whole, and --resume continues them"
        raise UserError(message) from None
