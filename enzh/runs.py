"""Run folders: naming a new one, and finding a model in them."""

import time
from pathlib import Path

from enzh.errors import UserError

RUNS = Path("runs")


def newest_run() -> Path | None:
    saved = [*RUNS.glob("*/best.pt"), *RUNS.glob("*/last.pt")]
    return max(saved, key=lambda path: path.stat().st_mtime).parent if saved else None


def find_model(model: str | Path | None) -> Path:
    """Return the checkpoint that a file, a run folder or, by default, the newest run stands for."""
    path = Path(model) if model else newest_run()
    if path is None:
        raise UserError(f"{RUNS} holds no model; train one with --do_train, or give --model")
    for candidate in (path, path / "best.pt", path / "last.pt"):
        if candidate.is_file():
            return candidate
    raise UserError(f"{path} is neither a checkpoint nor a run folder; --do_train makes one")


def choose_run(folder: Path | None, resume: bool) -> Path:
    if resume:
        folder = folder or newest_run()
        if folder is None or not (folder / "last.pt").exists():
            raise UserError(f"{folder or RUNS} holds no last.pt to resume; leave out --resume")
        return folder
    folder = folder or RUNS / time.strftime("%Y%m%d-%H%M%S")
    if any((folder / name).exists() for name in ("best.pt", "last.pt")):
        raise UserError(f"{folder} holds a run; continue it with --resume, or give another --run")
    return folder
