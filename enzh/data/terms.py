"""Reading a glossary's file."""

from pathlib import Path

from enzh.data.tables import read_table
from enzh.errors import UserError
from enzh.text.find.terms import Glossary


def read_glossary(path: Path, encoding: str = "utf-8") -> Glossary:
    texts = read_table(path, encoding, is_glossary=True)
    if not texts:
        raise UserError(
            f"{path} holds no terms; give English<TAB>Chinese lines, "
            "under a first row that heads them 'english' and 'chinese'"
        )
    try:
        return Glossary(zip(texts["en"][0], texts["zh"][0], strict=True))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
