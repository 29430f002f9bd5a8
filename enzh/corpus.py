"""Finding corpora in files, folders and zips, and reading them as they were downloaded."""

import gzip
import html
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from enzh import SAMPLE
from enzh.clean import Pair, language_of
from enzh.cli import notify
from enzh.errors import UserError
from enzh.files import decode, split_lines
from enzh.tables import LANGUAGE_NAMES, read_table

MAX_BYTES = 2**30  # of one file, unpacked
SPLIT_NAMES = {
    "test": r"test|tst|devtest|testing|测试集?",
    "valid": r"valid|validation|val|dev|验证集?",
    "train": r"train|training|训练集?",
}
NO_CORPUS = re.compile(r"[._~]|(readme|licen[cs]e|copying)\b", re.IGNORECASE)

File = Path | zipfile.Path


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


def walk(path: File) -> Iterator[File]:
    if path.is_dir():
        children: Iterator[File] = path.iterdir()
        for child in sorted(children, key=str):
            is_sample = child.name == "sample" and path.name == "corpus"
            if not is_sample and not child.name.startswith((".", "__")):
                yield from walk(child)
            elif child.is_file():
                yield child
    elif (
        isinstance(path, Path) and path.suffix.lower() == ".zip" and not NO_CORPUS.match(path.name)
    ):
        try:
            yield from walk(zipfile.Path(path))
        except zipfile.BadZipFile:
            raise UserError(f"{path} is not a whole zip file; download it again") from None
    elif path.exists():
        yield path
    else:
        raise UserError(f"{path} does not exist; give a corpus file, a zip or a folder")


def read_text(file: File, encoding: str) -> str:
    try:
        with file.open("rb") as packed:
            stream = gzip.open(packed) if file.name.lower().endswith(".gz") else packed  # noqa: SIM115
            content = stream.read(MAX_BYTES + 1)
    except (EOFError, RuntimeError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{file} cannot be unpacked ({error}); download it again") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"{file} holds more than {MAX_BYTES:,} bytes; cut it into smaller files")
    return decode(content, file, encoding)


def name_parts(file: File) -> list[str]:
    return re.split(r"[._\- ]", file.name.lower().removesuffix(".gz"))


def split_named_by(file: File) -> str | None:
    for split, names in SPLIT_NAMES.items():
        if any(re.fullmatch(rf"({names})\d*", part) for part in name_parts(file)):
            return split
    return None


def find_partners(files: list[File]) -> dict[str, tuple[File, File]]:
    """Map files whose names differ only in `en` and `zh` to that (English, Chinese) couple."""
    groups: dict[tuple[str, ...], dict[str, File]] = defaultdict(dict)
    for file in files:
        parts = name_parts(file)
        for i, part in enumerate(parts):
            if part in LANGUAGE_NAMES:
                key = (str(file.parent), *parts[:i], "*", *parts[i + 1 :])
                groups[key][LANGUAGE_NAMES[part]] = file
    couples = [(group["en"], group["zh"]) for group in groups.values() if len(group) == 2]
    return {str(file): couple for couple in couples for file in couple}


def talks_in_xml(text: str) -> dict[str, list[str]]:
    """Not an XML parser's job: WIT3's files hold bare ampersands."""
    parts = re.split(r'<doc [^>]*?docid="([^"]*)"', text)
    return {
        talk: [html.unescape(line) for line in re.findall(r"<seg\b[^>]*>([^\n]*?)</seg>", body)]
        for talk, body in zip(["", *parts[1::2]], parts[::2], strict=True)
    }


def talks_in_tags(text: str) -> dict[str, list[str]]:
    """In WIT3's train.tags files, a line that starts with < is about the talk."""
    marker = "<talkid" if "<talkid" in text else "<url"
    talks, talk = defaultdict(list), ""
    for line in map(str.strip, split_lines(text)):
        if line.startswith(marker):
            talk = line
        elif not line.startswith("<"):
            talks[talk].append(line)
    return talks


def read_aligned(english: File, chinese: File, encoding: str) -> tuple[list[Pair], int]:
    """Return the pairs, and how many lines had to be left out for want of a partner."""
    texts = read_text(english, encoding), read_text(chinese, encoding)
    if language_of(texts[0][:10_000]) == "zh" and language_of(texts[1][:10_000]) == "en":
        raise UserError(f"{english} holds Chinese and {chinese} English; swap their names")
    parts = name_parts(english)
    if parts[-1] == "xml" or "tags" in parts:
        # Pair talk by talk, so that a talk with a missing line spoils no other.
        en, zh = map(talks_in_xml if parts[-1] == "xml" else talks_in_tags, texts)
        whole = [talk for talk in en if len(en[talk]) == len(zh.get(talk, []))]
        pairs = [pair for talk in whole for pair in map(Pair, en[talk], zh.get(talk, []))]
        return pairs, sum(map(len, en.values())) - len(pairs)
    en_lines, zh_lines = map(split_lines, texts)
    longer, shorter = sorted([en_lines, zh_lines], key=len, reverse=True)
    if any(map(str.strip, longer[len(shorter) :])):  # blank lines at the end shift nothing
        raise UserError(
            f"{english} has {len(en_lines)} lines but {chinese} has {len(zh_lines)}; "
            "aligned files need one line for each sentence in both"
        )
    return list(map(Pair, en_lines, zh_lines)), 0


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
            pairs = read_table(read_text(file, encoding), name, is_csv=parts[-1] == "csv")
        if pairs:
            found = True
            yield Source(name, str(file.parent), split_named_by(file), pairs, unaligned)
        elif is_named:
            raise UserError(
                f"{name} holds no pairs; give English<TAB>Chinese lines, a CSV file, "
                "or both of two aligned files such as train.en and train.zh"
            )
        else:
            notify(f"skipped {name}: no English and Chinese columns, and no aligned partner")
    if not found:
        raise UserError(f"no pairs in {', '.join(map(str, paths))}; see --help for the formats")
