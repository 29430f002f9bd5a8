"""OPUS-MT's tokeniser: a SentencePiece model for each language, and one table of ids for both."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Self

import sentencepiece as spm

from enzh.text.languages import Direction
from enzh.text.vocabulary import SPECIALS, UNK, Vocabulary

FILES = ("source.spm", "target.spm", "vocab.json", "tokenizer_config.json")
LANGUAGES = {"eng": "en", "en": "en", "zho": "zh", "zh": "zh"}
# The network has no <bos> but starts from <pad>, and its sources end in </s> and not in a tag.
THEIR_SPECIALS = ["<pad>", "<pad>", "</s>", "<unk>", "</s>", "</s>"]
MANDARIN = ">>cmn_Hans<<"  # of the several Chinese languages and scripts that it can write


class OpusPieces(Vocabulary):
    """The ids are renumbered, so that our special tokens come first."""

    kind, max_positions = "opus", 512

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        *models, table, about = self.files().values()
        theirs = json.loads(table)
        pieces = [piece for piece in sorted(theirs, key=theirs.get) if piece not in THEIR_SPECIALS]
        self.tokens = SPECIALS + pieces
        self.ids = {piece: i for i, piece in enumerate(pieces, len(SPECIALS))}
        self.their_ids = [theirs[piece] for piece in THEIR_SPECIALS + pieces]
        languages = [LANGUAGES[json.loads(about)[f"{side}_lang"]] for side in ("source", "target")]
        self.direction = Direction("-".join(languages))
        self.processors = {
            language: spm.SentencePieceProcessor(model_proto=model)
            for language, model in zip(languages, models, strict=True)
        }

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Self:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name in FILES:
                archive.writestr(zipfile.ZipInfo(name), files[name])
        return cls(content.getvalue())

    def files(self) -> dict[str, bytes]:
        archive = zipfile.ZipFile(io.BytesIO(self.content))
        return {name: archive.read(name) for name in FILES}

    def shortlist(self, language: str) -> list[int]:
        """Return all tokens: the model also writes some that its target.spm lacks, such as é."""
        return list(range(len(self)))

    def encode(self, texts: list[str], language: str) -> list[list[int]]:
        needs_tag = language == self.direction.source and MANDARIN in self.ids
        tag = [MANDARIN] if needs_tag else []
        pieces = (tag + self.processors[language].encode(text, out_type=str) for text in texts)
        return [[self.ids.get(piece, UNK) for piece in each] for each in pieces]

    def decode(self, ids: list[int], language: str) -> str:
        return "".join(self.tokens[i] for i in ids if i != UNK).replace("▁", " ").strip()
