"""JSON, JSON lines, Parquet, TMX and WMT's XML, read as the rows of a table."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from enzh.data.columns import Rows, language_named
from enzh.data.reading import MAX_BYTES, MAX_LINES, File, read_bytes, read_lines, too_large
from enzh.errors import UserError

MAX_XML_DEPTH = 100
MAX_KEYS = 100  # of records; later ones are passed over
TMX_CODES = ("bpt", "ept", "it", "ph", "ut")  # these hold the source document's markup


def as_rows(records: Iterable[tuple[int, Any]]) -> Rows:
    """Turn lists or objects into rows. Keys become a header, if they name both languages."""
    keys: dict[str, None] = {}  # a set that keeps its order
    rows: Rows = {}
    for number, record in records:
        if isinstance(record, dict):
            if isinstance(record.get("translation"), dict):
                record = record["translation"]
            if len(keys) < MAX_KEYS:
                keys |= dict.fromkeys(record)
            record = [record.get(key) for key in list(keys)[:MAX_KEYS]]
        if isinstance(record, list):
            rows[number] = [each if isinstance(each, str) else "" for each in record]
    has_header = {"en", "zh"} <= set(map(language_named, keys))
    return ({0: list(keys)} if has_header else {}) | rows


def json_rows(file: File, encoding: str) -> Rows:
    """Read one JSON value, or one to a line: both are published as .json."""
    text = "\n".join(read_lines(file, encoding))
    decoder = json.JSONDecoder()
    values = []
    position, line = 0, 1
    try:
        while (start := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
            value, end = decoder.raw_decode(text, start)
            values.append((line + text.count("\n", position, start), value))
            position, line = end, line + text.count("\n", position, end)
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "it is nested too deeply"
        raise UserError(f"{file} is not JSON: {cause}") from None
    whole = values[0][1] if len(values) == 1 else None
    is_array = isinstance(whole, list) and not any(isinstance(each, str) for each in whole)
    return as_rows(enumerate(whole, 1) if is_array and whole else values)


def parquet_rows(file: File, encoding: str) -> Rows:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise UserError(f"{file} needs pyarrow; run: pip install pyarrow") from None
    content = read_bytes(file)
    try:
        table = parquet.ParquetFile(io.BytesIO(content))
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        if (
            table.metadata.num_rows > MAX_LINES
            or sum(g.total_byte_size for g in groups) > MAX_BYTES
        ):
            raise too_large(file, f"{MAX_LINES:,} rows or {MAX_BYTES:,} bytes")
        return as_rows(enumerate((r for part in table.iter_batches() for r in part.to_pylist()), 1))
    except (ArrowException, OSError, ValueError):
        raise UserError(f"{file} is not a whole Parquet file; download it again") from None


def parse_xml(file: File, encoding: str) -> Element:
    """Return the root. ElementTree's own parser would expand entities, and nest without limit."""
    parser = expat.ParserCreate()
    builder = TreeBuilder()
    depth = 0

    def refuse(cause: str) -> None:
        raise UserError(f"{file}, line {parser.CurrentLineNumber}: {cause}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_XML_DEPTH:
            refuse(f"its tags are nested over {MAX_XML_DEPTH} deep")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = lambda *_: refuse("it declares an entity, which could be any size")
    try:  # XML names its own encoding
        is_named = encoding != "utf-8"
        parser.Parse("\n".join(read_lines(file, encoding)) if is_named else read_bytes(file), True)
    except expat.ExpatError as error:
        raise UserError(f"{file} is not well-formed XML: {error}") from None
    except (ValueError, LookupError):
        raise UserError(
            f"{file} is not UTF-8 or UTF-16; name its encoding with --encoding"
        ) from None
    return builder.close()


def language_of_element(element: Element) -> str | None:
    code = element.get("xml:lang") or element.get("lang", "")
    return language_named(code.replace("_", "-").partition("-")[0])


def text_of(element: Element) -> str:
    if element.tag in TMX_CODES:
        return ""
    inner = (text_of(child) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def tmx_rows(file: File, encoding: str) -> Rows:
    """A translation memory: each <tu> has a <tuv> for each language, with its text in a <seg>."""
    rows = []
    for unit in parse_xml(file, encoding).iter("tu"):
        texts: dict[str | None, str] = {}
        for variant in unit.iter("tuv"):  # of two in one language, the first counts
            text = "".join(map(text_of, variant.iter("seg")))
            texts.setdefault(language_of_element(variant), text)
        rows.append([texts.get("en", ""), texts.get("zh", "")])
    return dict(enumerate([["en", "zh"], *rows])) if any(map(all, rows)) else {}


def wmt_rows(file: File, encoding: str) -> Rows:
    """WMT's test sets since 2021: each <doc> has a <src> and some <ref>s, with numbered <seg>s."""
    if b"<src " not in read_bytes(file):  # other XML is no corpus, and need not be well-formed
        return {}
    records = []
    for document in parse_xml(file, encoding).iter("doc"):
        by_number: dict[str | None, dict[str, str]] = defaultdict(dict)
        versions = Counter[str]()
        for version in [*document.iter("src"), *document.iter("ref")]:
            if language := language_of_element(version):
                versions[language] += 1
                column = f"{language} {versions[language]}"
                for segment in version.iter("seg"):
                    by_number[segment.get("id")][column] = text_of(segment)
        records += [row for row in by_number.values() if "en 1" in row and "zh 1" in row]
    return as_rows(enumerate(records, 1))


RECORDS = {
    "json": json_rows,
    "jsonl": json_rows,
    "parquet": parquet_rows,
    "tmx": tmx_rows,
    "xml": wmt_rows,
}
