"""The data folder: what preprocess.py writes and training reads."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from enzh import SAMPLE
from enzh.clean import Pair
from enzh.corpus import NO_CORPUS, default_corpus, walk
from enzh.errors import UserError
from enzh.files import write_atomically
from enzh.vocabulary import TOKENIZERS, Vocabulary

FORMAT = 1
MANIFEST = "data.json"


def corpus_stamp(paths: Sequence[Path]) -> str:
    """Changes when a corpus file is added, removed or saved."""
    stamps = []
    for file in (file for path in paths if path.exists() for file in walk(path)):
        if not NO_CORPUS.match(file.name):
            status = file.stat() if isinstance(file, Path) else Path(str(file.root.filename)).stat()
            stamps.append((file.name, status.st_size, status.st_mtime_ns))
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]


def check_writable(folder: Path) -> None:
    """Refuse to replace files that an earlier preprocess.py did not write."""
    names = ["train.txt", "valid.txt", "test.txt", *(v.file_name for v in TOKENIZERS.values())]
    for path in (folder / name for name in names):
        if path.exists() and not (folder / MANIFEST).exists():
            raise UserError(f"{path} is not prepared data, and would be lost; give another --data")


def write_data(
    folder: Path,
    splits: dict[str, list[Pair]],
    vocabulary: Vocabulary,
    corpus: Sequence[Path] | None,
) -> None:
    """`corpus` is None where the default corpus was read."""
    paths = corpus or default_corpus()
    manifest = {
        "format": FORMAT,
        "tokenizer": vocabulary.kind,
        "toy": [path.resolve() for path in paths] == [SAMPLE.resolve()],
        "corpus": [str(path.resolve()) for path in corpus] if corpus else None,
        "corpus_stamp": corpus_stamp(paths),
    }
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as files:  # no old file is replaced until every new one is written

        def write(name: str, content: bytes) -> None:
            file = files.enter_context(write_atomically(folder / name))
            file.write(content)
            file.flush()

        write(MANIFEST, json.dumps(manifest, indent=2).encode())
        write(vocabulary.file_name, vocabulary.content)
        for split, pairs in splits.items():
            write(f"{split}.txt", b"".join(f"{en}\t{zh}\n".encode() for en, zh in pairs))


@dataclass
class Data:
    folder: Path
    tokenizer: str
    toy: bool  # made from the sample
    corpus: list[str] | None
    corpus_stamp: str

    @classmethod
    def open(cls, folder: Path) -> "Data":
        path = folder / MANIFEST
        if not path.exists():
            raise UserError(f"{folder} holds no prepared data; run preprocess.py --data {folder}")
        try:
            manifest = json.loads(path.read_bytes())
            if manifest.pop("format") > FORMAT:
                raise UserError(f"{path} was written by a newer enzh; upgrade to read it")
            return cls(folder, **manifest)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{path} is damaged; run preprocess.py again") from None

    def corpus_has_changed(self) -> bool:
        paths = [Path(path) for path in self.corpus] if self.corpus else default_corpus()
        return any(path.exists() for path in paths) and corpus_stamp(paths) != self.corpus_stamp

    def pairs(self, split: str) -> list[Pair]:
        path = self.folder / f"{split}.txt"
        try:
            with path.open(encoding="utf-8-sig") as lines:
                return [Pair(*line.rstrip("\n").split("\t")) for line in lines if line.strip()]
        except (TypeError, UnicodeError):
            raise UserError(f"{path} is damaged; run preprocess.py again") from None

    def vocabulary(self) -> Vocabulary:
        kind = TOKENIZERS[self.tokenizer]
        path = self.folder / kind.file_name
        try:
            return kind(path.read_bytes())
        except (RuntimeError, ValueError):
            raise UserError(f"{path} is damaged; run preprocess.py again") from None

    def fingerprint(self) -> str:
        """Identifies the training pairs, so that a run is never resumed on others."""
        with (self.folder / "train.txt").open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
