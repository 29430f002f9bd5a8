"""One-file corpora: finding the English and the Chinese column of a TSV or CSV file."""

import csv
import io
import re
from collections import Counter

from enzh.clean import HAN_RUN, Pair
from enzh.errors import UserError
from enzh.files import split_lines

LANGUAGE_NAMES = {
    **dict.fromkeys(["en", "eng", "english", "英文", "英语", "英語"], "en"),
    **dict.fromkeys(
        ["zh", "zho", "cn", "cmn", "chinese", "mandarin", "中文", "汉语", "漢語"], "zh"
    ),
}
OTHER_HEADINGS = {"source", "target", "src", "tgt", "trg", "translation", "原文", "译文"}
SAMPLE_ROWS = 1000

Row = list[str]


def cell_language(cell: str) -> str | None:
    if HAN_RUN.search(cell):
        return "zh"
    is_label = re.fullmatch(r"\S*\d[\w-]*|CC-BY .*", cell.strip())  # an id, or ManyThings' credit
    return "en" if re.search("[A-Za-z]", cell) and not is_label else None


def is_bilingual(row: Row) -> bool:
    return {"en", "zh"} <= set(map(cell_language, row))


def csv_rows(text: str, name: str) -> list[Row]:
    """Spreadsheets separate cells by commas or semicolons, depending on the user's country."""

    def bilingual_rows(delimiter: str) -> int:
        lines = (line[:10_000] for line in text[:100_000].splitlines())
        return sum(map(is_bilingual, csv.reader(lines, delimiter=delimiter)))

    delimiter = max(",;\t", key=bilingual_rows)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        numbered = [(reader.line_num, row) for row in reader]
    except csv.Error as error:
        raise UserError(f"{name}, line {reader.line_num}: {error}; check its quotes") from None
    widths = Counter(len(row) for _, row in numbered if len(row) > 1)
    usual = max(widths, key=lambda width: (widths[width], -width), default=1)
    for line, row in numbered:
        if any(row[usual:]) and is_bilingual(row):
            raise UserError(
                f"{name}, line {line}: {len(row)} cells where other rows have {usual}; "
                f"put quotes around text that holds {delimiter!r}"
            )
    return [row for _, row in numbered]


def find_columns(rows: list[Row], name: str) -> tuple[int, int, int] | None:
    """Return the first row of pairs, the English column and the Chinese column."""
    start = 0
    for number, row in enumerate(rows[:10]):  # a title may stand above the header
        headings = [cell.strip().lower() for cell in row]
        languages = [LANGUAGE_NAMES.get(heading) for heading in headings]
        if "en" in languages and "zh" in languages:
            return number + 1, languages.index("en"), languages.index("zh")
        if len(OTHER_HEADINGS.intersection(headings)) >= 2:
            start = number + 1
    sample = rows[start : start + SAMPLE_ROWS]
    bilingual = list(filter(is_bilingual, sample))
    if 4 * len(bilingual) <= len(sample):
        return None
    votes = Counter((i, cell_language(cell)) for row in bilingual for i, cell in enumerate(row))
    columns = sorted(i for (i, language), n in votes.items() if language and 2 * n > len(bilingual))
    english, chinese = (
        [i for i in columns if 2 * votes[i, language] > len(bilingual)] for language in ("en", "zh")
    )
    if english and chinese and (len(columns) == 2 or {english[0], chinese[0]} == {0, 1}):
        left, right = english[0], chinese[0]
        # A title or an unknown heading is skipped. A name that is the same in both is a pair.
        for number, row in enumerate(rows[start:], start):
            en, zh = (row[i].strip() if i < len(row) else "" for i in (left, right))
            if en and (en == zh or (HAN_RUN.search(zh) and re.search("[A-Za-z]", en))):
                return number, left, right
    raise UserError(
        f"{name}: cannot tell which columns hold the pairs; "
        "add a first row that heads them 'english' and 'chinese'"
    )


def read_table(text: str, name: str, is_csv: bool) -> list[Pair]:
    """Return no pairs if the text is no table of the two languages. Quotes are text but in CSV."""
    rows = csv_rows(text, name) if is_csv else [line.split("\t") for line in split_lines(text)]
    rows = [row for row in rows if any(map(str.strip, row))]
    columns = find_columns(rows, name)
    if columns is None:
        return []
    start, english, chinese = columns
    blanks = [""] * (max(english, chinese) + 1)
    return [Pair(row[english], row[chinese]) for row in (row + blanks for row in rows[start:])]
