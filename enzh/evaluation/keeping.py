"""Keeping a test's translations and scores beside the model that gave them."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from enzh import hub
from enzh.errors import UserError, notify
from enzh.evaluation.candidates import Models, Output
from enzh.evaluation.testset import Testset
from enzh.files import guard, reserve, stamp, write_text
from enzh.runs import PRETRAINED
from enzh.text.languages import Direction

FORMAT = 1


def read_scores(folder: Path) -> dict[str, dict[str, Any]] | None:
    """Return each test by its translations' name, or None if scores.json is not ours to read."""
    path = folder / "scores.json"
    if not path.exists():
        return {}
    with suppress(ValueError, KeyError, TypeError):
        content = json.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            return dict(content["tests"])
    return None


def keep(
    models: Models,
    output: Output,
    test: Testset,
    direction: Direction,
    decoding: dict[str, Any],
    inputs: list[Path],
) -> None:
    """Save a test's translations and scores. The flags in `decoding` go into the file's name."""
    own = (p for p in models.paths if p.resolve() != PRETRAINED and p.name not in hub.WEIGHTS)
    if (path := next(own, None)) is None:  # nothing is written into the package or the hub's cache
        return
    words = [name if value is True else f"{name}_{value}" for name, value in decoding.items()]
    others = [word for word in words if not word.startswith("beam_size")]
    model = "ensemble" if len(models.paths) > 1 else path.stem
    saved = path.with_name(".".join([model, test.name, direction, *words, "txt"]))
    record = {
        # Scores lapse when training replaces their checkpoint.
        "models": {str(each): stamp(each) for each in models.paths},
        "test": test.name,
        "test_fingerprint": hashlib.sha256(repr(test.pairs).encode()).hexdigest()[:16],
        "direction": direction,
        "decoding": {"beam_size": models.beam_size}
        | models.translator.decodings[direction]._asdict()
        | decoding,
        "label": " ".join([test.name, direction, *others, f"beam {models.beam_size}"]),
        "scores": output.scores,
    }
    try:
        book = path.with_name("scores.json")
        with reserve(book, wait_seconds=30):  # or of two tests at once, one would be lost
            tests = read_scores(path.parent)
            guard([book], inputs, are_ours=tests is not None)
            content = {"format": FORMAT, "tests": (tests or {}) | {saved.name: record}}
            write_text(book, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
            guard([saved], inputs)
            write_text(saved, "".join(f"{line}\n" for line in output.translations))
        notify(f"Translations are in {saved}")
    except (OSError, UserError) as error:  # a teacher's model may lie in a read-only folder
        notify(f"Translations were not saved: {error}")
