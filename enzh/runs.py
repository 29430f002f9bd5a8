"""Run folders: naming a new one, and finding models in them."""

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


@contextmanager
def claim_run(folder: Path, resume: bool) -> Iterator[None]:
    """Keep other processes out. The system frees the lock however this one ends."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            choose_run(folder, resume)  # another may have come and gone since we looked
            yield
    except Timeout:
        raise UserError(f"another process is training {folder}; stop it, or wait") from None
