"""JSON, JSON lines, Parquet and TMX, read as the rows of a table."""

import io
import json
from collections.abc import Iterable
from typing import Any
from xml.parsers import expat

from enzh.data.columns import Rows, language_named
from enzh.data.reading import MAX_BYTES, MAX_LINES, File, read_bytes, read_lines, too_large
from enzh.errors import UserError

MAX_XML_DEPTH = 100
MAX_KEYS = 100  # of records; later ones are passed over
TMX_CODES = ("bpt", "ept", "it", "ph", "ut")  # these hold the source document's markup


def as_rows(records: Iterable[tuple[int, Any]]) -> Rows:
    """Lists are rows as they are. Objects' keys become a header, if they name both languages."""
    keys, rows = dict[str, None](), Rows()
    for number, record in records:
        if isinstance(record, dict):
            record = nested if isinstance(nested := record.get("translation"), dict) else record
            keys |= dict.fromkeys(record) if len(keys) < MAX_KEYS else {}
            record = [record.get(key) for key in list(keys)[:MAX_KEYS]]
        if isinstance(record, list):
            rows[number] = [each if isinstance(each, str) else "" for each in record]
    has_header = {"en", "zh"} <= set(map(language_named, keys))
    return ({0: list(keys)} if has_header else {}) | rows


def json_rows(file: File, encoding: str) -> Rows:
    """One value, or one to a line: both are published as .json."""
    text, decoder, values = "\n".join(read_lines(file, encoding)), json.JSONDecoder(), []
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


def tmx_rows(file: File, encoding: str) -> Rows:
    """A translation memory: each <tu> has a <tuv> for each language, with its text in a <seg>."""
    parser, path, rows = expat.ParserCreate(), list[str](), {0: ["en", "zh"]}
    unit, language = dict[str | None, list[str]](), None

    def refuse(cause: str) -> None:
        raise UserError(f"{file}, line {parser.CurrentLineNumber}: {cause}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal language
        path.append(tag)
        if len(path) > MAX_XML_DEPTH:
            refuse(f"its tags are nested over {MAX_XML_DEPTH} deep")
        if tag == "tuv":
            code = attributes.get("xml:lang") or attributes.get("lang", "")
            language = language_named(code.replace("_", "-").partition("-")[0])
            language = None if language in unit else language  # of two variants, the first
            unit[language] = []

    def text(characters: str) -> None:
        if "seg" in path and language in unit and not any(tag in TMX_CODES for tag in path):
            unit[language].append(characters)

    def end(tag: str) -> None:
        if path.pop() == "tu":
            rows[len(rows)] = ["".join(unit.get(side, [])) for side in ("en", "zh")]
            unit.clear()

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text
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
    return rows if any(map(all, list(rows.values())[1:])) else {}


RECORDS = {"json": json_rows, "jsonl": json_rows, "parquet": parquet_rows, "tmx": tmx_rows}
