"""One-file corpora: finding the English and the Chinese column of a TSV or CSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from enzh.data.reading import File, name_parts, read_lines
from enzh.errors import UserError
from enzh.text.languages import HAN_RUN, Pair

LANGUAGE_NAMES = {
    **dict.fromkeys(["en", "eng", "english", "英文", "英语", "英語"], "en"),
    **dict.fromkeys(
        ["zh", "zho", "cn", "cmn", "chinese", "mandarin", "中文", "汉语", "漢語"], "zh"
    ),
}
OTHER_HEADINGS = {"source", "target", "src", "tgt", "trg", "translation", "原文", "译文"}
SAMPLE_ROWS = 1000

Row = list[str]  # rows are kept by their line number


def cell_language(cell: str) -> str | None:
    if HAN_RUN.search(cell):
        return "zh"
    is_label = re.fullmatch(r"\S*\d[\w-]*|CC-BY .*", cell[:200].strip())  # an id or a credit
    return "en" if re.search("[A-Za-z]", cell) and not is_label else None


def is_bilingual(row: Row) -> bool:
    return {"en", "zh"} <= set(map(cell_language, row))


def is_all_quoted(lines: list[str]) -> bool:
    """Some programs put quotes around every cell of a TSV, which makes it a CSV with tabs."""
    lines = [line.strip() for line in lines[:100] if line.strip()]
    cells = [cell for line in lines for cell in line.split("\t") if cell]
    return len(lines) > 1 and all(cell.startswith('"') and cell.endswith('"') for cell in cells)


def csv_rows(text: str, file: File) -> Iterator[tuple[int, Row]]:
    """Spreadsheets separate cells by commas or semicolons, depending on the user's country."""

    def bilingual_rows(delimiter: str) -> int:
        lines = (line[:10_000] for line in text[:100_000].splitlines())
        return sum(map(is_bilingual, csv.reader(lines, delimiter=delimiter)))

    delimiter = max("\t,;", key=bilingual_rows)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        yield from ((reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise UserError(f"{file}, line {reader.line_num}: {error}; check its quotes") from None


def find_columns(rows: dict[int, Row], file: File) -> tuple[int, int, int] | None:
    """Return the first line that holds a pair, the English column and the Chinese column."""
    start = 1
    for line, row in islice(rows.items(), 10):  # a title may stand above the header
        headings = [cell.strip().lower() for cell in row]
        languages = [LANGUAGE_NAMES.get(heading) for heading in headings]
        if "en" in languages and "zh" in languages:
            return line + 1, languages.index("en"), languages.index("zh")
        if len(OTHER_HEADINGS.intersection(headings)) >= 2:
            start = line + 1
    sample = {line: row for line, row in islice(rows.items(), SAMPLE_ROWS) if line >= start}
    bilingual = [line for line, row in sample.items() if is_bilingual(row)]
    if 4 * len(bilingual) <= len(sample):
        return None
    votes = Counter((i, cell_language(cell)) for n in bilingual for i, cell in enumerate(rows[n]))
    winners = sorted(vote for vote, n in votes.items() if vote[1] and 2 * n > len(bilingual))
    english, chinese = ([i for i, language in winners if language == x] for x in ("en", "zh"))
    if english and chinese and (len(winners) == 2 or {english[0], chinese[0]} == {0, 1}):
        # A title or an unknown heading is skipped. A name that is the same in both is a pair.
        for line, row in sample.items():
            en, zh = map(str.strip, pair_in(row, english[0], chinese[0]))
            if en and (en == zh or (HAN_RUN.search(zh) and re.search("[A-Za-z]", en))):
                return line, english[0], chinese[0]
    raise UserError(
        f"{file}, line {bilingual[0]}: cannot tell which columns hold the pairs; "
        "add a first row that heads them 'english' and 'chinese'"
    )


def pair_in(row: Row, english: int, chinese: int) -> Pair:
    cells = row + [""] * max(english, chinese)
    return Pair(cells[english], cells[chinese])


def read_table(file: File, encoding: str) -> list[Pair]:
    """Return no pairs if the file is no table of the two languages. Quotes are text but in CSV."""
    lines = read_lines(file, encoding)
    is_csv = name_parts(file)[-1] == "csv" or is_all_quoted(lines)
    tabbed = enumerate((line.split("\t") for line in lines), 1)
    numbered = csv_rows("\n".join(lines), file) if is_csv else tabbed
    rows = {line: row for line, row in numbered if any(map(str.strip, row))}
    columns = find_columns(rows, file)
    if columns is None:
        return []
    start, english, chinese = columns
    widths = Counter(len(row) for row in rows.values() if len(row) > 1)
    usual = max(widths, key=lambda width: (widths[width], -width))
    pairs = []
    for line, row in rows.items():
        if line < start:
            continue
        pairs.append(pair := pair_in(row, english, chinese))
        # A separator inside a sentence shifts its cells. In a TSV, one more cell may be a note.
        if any(row[usual:]) and is_bilingual(row) and (is_csv or not is_bilingual([*pair])):
            cure = "quote any text that holds the separator" if is_csv else "remove the stray tab"
            raise UserError(
                f"{file}, line {line}: {len(row)} cells where other rows have {usual}; {cure}"
            )
    return pairs
