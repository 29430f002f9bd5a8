"""What a run learns from. A large corpus takes minutes to tokenise, so its tokens stay on disk."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from enzh import PACKAGE
from enzh.data.batches import MAX_TOKENS, Examples
from enzh.data.dataset import Data
from enzh.errors import UserError
from enzh.files import write_atomically, write_text
from enzh.text.languages import Direction, directions_of
from enzh.text.teaching import teach
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import Vocabulary
from enzh.training.distributed import rank

CACHE_FROM_BYTES = 10**7  # of train.txt


class Material(NamedTuple):
    examples: Examples
    lessons: list[str]
    truecaser: Truecaser


def tokenise(
    data: Data, vocabulary: Vocabulary, directions: list[Direction], known: list[str], plain: bool
) -> Material:
    """A word model needs no placeholders: to it they are unknown words, which it copies anyway."""
    pairs = data.pairs("train")
    truecaser = Truecaser.build(pair.en for pair in dict.fromkeys(pairs))
    if vocabulary.kind == "subword" and not plain:
        pairs, known = teach(pairs, directions, known)
    examples = Examples.of(pairs, vocabulary, directions)
    if not len(examples):
        raise UserError(f"no training pair has at most {MAX_TOKENS} tokens; split the lines")
    return Material(examples, known, truecaser)


def material_of(
    data: Data, vocabulary: Vocabulary, settings: dict[str, Any], known: list[str]
) -> Material:
    directions, plain = directions_of(settings["direction"]), settings["plain"]
    if (data.folder / "train.txt").stat().st_size < CACHE_FROM_BYTES:
        return tokenise(data, vocabulary, directions, known, plain)
    # The code is part of the key, so neither an edit nor another release reads these files.
    code = [Path(__file__), *sorted(PACKAGE.glob("text/*.py")), PACKAGE / "data" / "batches.py"]
    parts = [vocabulary.content, repr((directions, plain)).encode(), *map(Path.read_bytes, code)]
    key = hashlib.sha256(b"".join(parts)).hexdigest()[:16]
    path = data.folder / "cache" / f"tokens-{data.fingerprint()}-{key}.json"
    with suppress(OSError, ValueError, EOFError):  # a cache that is missing or cut is made again
        about = json.loads(path.read_bytes())
        if set(about["known"]) <= set(known) <= set(about["lessons"]):
            numbers, count = np.load(path.with_suffix(".npy"), "r"), about["sentences"]
            examples = Examples(
                np.asarray(numbers[count:]), numbers[:count].astype(int), directions
            )
            return Material(examples, about["lessons"], Truecaser(about["forms"]))
    material = tokenise(data, vocabulary, directions, known, plain)
    if rank() == 0:
        with suppress(OSError):  # the data may be read-only
            store(material, known, path)
    return material


def store(material: Material, known: list[str], path: Path) -> None:
    """In place of the last one: a cache is as large as the corpus."""
    examples, lessons, truecaser = material
    path.parent.mkdir(exist_ok=True)
    for old in path.parent.glob(f"tokens-{'?' * 16}-{'?' * 16}.*"):
        old.unlink()
    with write_atomically(path.with_suffix(".npy")) as file:
        np.save(file, np.concatenate([examples.lengths, examples.tokens], dtype=np.int32))
    about = {"known": known, "lessons": lessons, "sentences": len(examples.lengths)}
    write_text(path, json.dumps(about | {"forms": list(truecaser.forms)}))
