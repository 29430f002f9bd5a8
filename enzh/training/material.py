"""What a run learns from. A large corpus takes minutes to tokenise, so its tokens stay on disk."""

import hashlib
import json
import math
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from enzh import PACKAGE
from enzh.data.batches import MAX_TOKENS, Examples
from enzh.data.dataset import Data
from enzh.errors import UserError
from enzh.files import write_atomically, write_text
from enzh.text.find.words import Evidence, SenseTable
from enzh.text.fingerprints import Seen
from enzh.text.languages import Direction, Pair, directions_of
from enzh.text.noise import with_noise
from enzh.text.teaching import teach
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import Vocabulary
from enzh.training.distributed import rank

CACHE_FROM_BYTES = 10**7  # of train.txt


class Material(NamedTuple):
    examples: Examples
    lessons: list[str]
    truecaser: Truecaser
    sense_table: SenseTable
    seen: Seen


def tokenise(
    data: Data,
    vocabulary: Vocabulary,
    known: list[str],
    directions: list[Direction],
    plain: bool,
    dictionary: bool,
    noise: float,
) -> Material:
    """A word model needs no placeholders: to it they are unknown words, which it copies anyway."""
    pairs, as_sources, sense_table = data.pairs("train"), list[Pair](), SenseTable()
    distinct = list(dict.fromkeys(pairs))
    truecaser, seen = Truecaser.build(pair.en for pair in distinct), Seen.of(distinct)
    is_taught = vocabulary.kind == "subword" and not plain
    if dictionary and not is_taught:
        raise UserError("--dictionary needs enzh's own subwords, and no --plain")
    evidence = Evidence(pairs, directions) if dictionary else None
    if is_taught:
        pairs, known = teach(pairs, directions, known)
    if evidence:
        as_sources, sense_table = evidence.as_sources(pairs), SenseTable.of(evidence)
        known = [*known, "dictionary"]
    if noise:
        as_sources = with_noise(as_sources or pairs, noise)
        known = list(dict.fromkeys([*known, "noise"]))
    examples = Examples.of(pairs, vocabulary, directions, as_sources)
    if not len(examples):
        raise UserError(f"no training pair has at most {MAX_TOKENS} tokens; split the lines")
    return Material(examples, known, truecaser, sense_table, seen)


def material_of(
    data: Data, vocabulary: Vocabulary, settings: dict[str, Any], known: list[str]
) -> Material:
    directions = directions_of(settings["direction"])
    way = directions, settings["plain"], settings["dictionary"], settings["noise"]
    if (data.folder / "train.txt").stat().st_size < CACHE_FROM_BYTES:
        return tokenise(data, vocabulary, known, *way)
    # The code is part of the key, so neither an edit nor another release reads these files.
    code = [Path(__file__), *sorted(PACKAGE.glob("text/*.py")), PACKAGE / "data" / "batches.py"]
    parts = [vocabulary.content, repr(way).encode(), *map(Path.read_bytes, code)]
    key = hashlib.sha256(b"".join(parts)).hexdigest()[:16]
    path = data.folder / "cache" / f"tokens-{data.fingerprint()}-{key}.json"
    with suppress(OSError, ValueError, EOFError):  # a cache that is missing or cut is made again
        about = json.loads(path.read_bytes())
        if set(about["known"]) <= set(known) <= set(about["lessons"]):
            numbers, count = np.load(path.with_suffix(".npy"), "r"), math.prod(about["shape"])
            lengths = numbers[:count].astype(int).reshape(about["shape"])
            examples = Examples(np.asarray(numbers[count:]), lengths, directions)
            seen = Seen(b64decode(about["seen"]), is_complete=True)
            words = Truecaser(about["forms"]), SenseTable(about["choices"])
            return Material(examples, about["lessons"], *words, seen)
    material = tokenise(data, vocabulary, known, *way)
    if rank() == 0:
        with suppress(OSError):  # the data may be read-only
            store(material, known, path)
    return material


def store(material: Material, known: list[str], path: Path) -> None:
    """In place of the last one: a cache is as large as the corpus."""
    examples, lessons, truecaser, sense_table, seen = material
    path.parent.mkdir(exist_ok=True)
    for old in path.parent.glob(f"tokens-{'?' * 16}-{'?' * 16}.*"):
        old.unlink()
    with write_atomically(path.with_suffix(".npy")) as file:
        np.save(file, np.concatenate([examples.lengths, examples.tokens], dtype=np.int32))
    about = {"known": known, "lessons": lessons, "shape": examples.shape}
    about["seen"] = b64encode(seen.packed).decode()
    write_text(
        path, json.dumps(about | {"forms": list(truecaser.forms), "choices": sense_table.codes})
    )
