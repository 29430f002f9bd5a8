"""Finding corpora in files, folders and zips, and reading them as they were downloaded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from enzh import SAMPLE
from enzh.data.aligned import find_partners, read_aligned
from enzh.data.reading import File, files_in_zip, name_parts
from enzh.data.tables import read_table
from enzh.errors import UserError, notify
from enzh.text.languages import Pair

SPLIT_NAMES = {
    "test": r"test|tst|devtest|testing|测试集?",
    "valid": r"valid|validation|val|dev|验证集?",
    "train": r"train|training|训练集?",
}
README = re.compile(r"(readme|_about|licen[cs]e|copying)\b", re.IGNORECASE)
NO_CORPUS = re.compile(rf"[._~]|{README.pattern}", re.IGNORECASE)
SYSTEM_FOLDER = re.compile(r"(^|/)(\.\w|__)[^/]*/")  # such as .git/ and __MACOSX/


@dataclass
class Source:
    """The pairs of one file, or of two aligned files."""

    name: str
    folder: str
    split: str | None  # the split that its file name gives, if any
    pairs: list[Pair]
    unaligned: int = 0  # lines of talks whose two languages differ in length


def default_corpus() -> list[Path]:
    """Whatever the user has put in corpus/, or else the sample."""
    found = [path for path in sorted(Path("corpus").glob("*")) if path.name != "sample"]
    return [Path("corpus")] if any(map(holds_text, found)) else [SAMPLE]


def holds_text(path: Path) -> bool:
    return any(not NO_CORPUS.match(file.name) for file in walk(path))


def walk(path: Path) -> Iterator[File]:
    """Every file under a path, in zips too, but none in a system's own folders or the sample's."""
    if path.is_dir():
        for child in sorted(path.iterdir(), key=str):
            is_sample = child.name == "sample" and path.name == "corpus"
            if child.is_file() or not (is_sample or SYSTEM_FOLDER.search(f"{child.name}/")):
                yield from walk(child)
    elif not path.exists():
        raise UserError(f"{path} does not exist; give a corpus file, a zip or a folder")
    elif path.suffix.lower() == ".zip" and not NO_CORPUS.match(path.name):
        yield from (file for file in files_in_zip(path) if not SYSTEM_FOLDER.search(file.at))
    else:
        yield path


def split_named_by(file: File) -> str | None:
    for split, names in SPLIT_NAMES.items():
        if any(re.fullmatch(rf"({names})\d*", part) for part in name_parts(file)):
            return split
    return None


def read_sources(paths: Sequence[Path], encoding: str = "utf-8") -> Iterator[Source]:
    """Read every corpus under `paths`. Other files in a folder or zip are skipped, and named."""
    files = list({str(file): file for path in paths for file in walk(path)}.values())
    partners = find_partners([file for file in files if not NO_CORPUS.match(file.name)])
    found = False
    for file in files:
        name, pairs, unaligned = str(file), list[Pair](), 0
        parts, is_named = name_parts(file), file in paths
        if name in partners:
            english, chinese = partners[name]
            if file is chinese:
                continue
            name = f"{english} + {chinese.name}"
            pairs, unaligned = read_aligned(english, chinese, encoding)
        elif is_named or (parts[-1] in ("txt", "tsv", "csv") and not NO_CORPUS.match(file.name)):
            pairs = read_table(file, encoding)
        if pairs:
            found = True
            yield Source(name, str(file.parent), split_named_by(file), pairs, unaligned)
        elif is_named:
            raise UserError(
                f"{name} holds no pairs; give English<TAB>Chinese lines, a CSV file, "
                "or both of two aligned files such as train.en and train.zh"
            )
        elif not README.match(file.name):
            notify(f"skipped {name}: no English and Chinese columns, and no aligned partner")
    if not found:
        raise UserError(f"no pairs in {', '.join(map(str, paths))}; see --help for the formats")
