"""Finding out what a model has trained on, also if it is too old to have kept fingerprints."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from enzh.checkpoint import Checkpoint
from enzh.data.dataset import Data
from enzh.errors import UserError
from enzh.text.fingerprints import Seen


def seen_by(model: Checkpoint) -> Seen:
    """An older run's sentences are read from its data folder, if that is still as it was."""
    if model.seen:
        return model.seen
    if not model.run.data:
        return Seen()
    with suppress(UserError, OSError):
        data = Data.open(Path(model.run.data))
        if data.fingerprint() == model.run.fingerprint:
            has_parent = "--init_from" in model.run.command
            return replace(Seen.of(data.pairs("train")), is_complete=not has_parent)
    return Seen(lost_data=(model.run.data,))
