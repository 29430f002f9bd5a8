"""What --do_test scores: a model's translations of the test set, or any system's in a file."""

import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from enzh.core.batches import Examples
from enzh.data.cleaning import clean_lines
from enzh.data.detokenize import undo_tokenizing
from enzh.data.reading import read_lines
from enzh.decoding.translator import Translator, in_chunks
from enzh.evaluation.testset import MAX_LINE_CHARACTERS, Testset
from enzh.storage.models import HUB_WEIGHTS, is_hub_name
from enzh.text.languages import Direction, Pair, language_of

CHUNK_SENTENCES = 500  # between two moves of the progress bar; fewer would not fill the batches


@dataclass
class Output:
    """One system's translations in one direction."""

    system: "System"
    translations: list[str]
    scores: dict[str, Any]


@dataclass
class TextFile:
    paths: list[Path]
    lines: list[str]
    directions: list[Direction]

    @classmethod
    def read(cls, path: Path, test: Testset, encoding: str, direction: Direction | None) -> Self:
        lines = read_lines(path, encoding, MAX_LINE_CHARACTERS)
        is_chinese = language_of(" ".join(lines[:1000])) == "zh"
        direction = direction or (Direction.EN_ZH if is_chinese else Direction.ZH_EN)
        cleaned = clean_lines(undo_tokenizing(lines, direction.target), direction.target)
        return cls([path], test.scored_lines(cleaned, path), [direction])

    def run(self, test: Testset, direction: Direction) -> Output:
        scores = test.score(self.lines, direction.target)
        return Output(self, self.lines, scores | {"perplexity": None, "known_unseen": False})


@dataclass
class Models:
    paths: list[Path]
    translator: Translator
    beam_size: int
    unusual_flags: dict[str, Any]  # those of decoding that differ from their defaults
    known_unseen: bool  # whether all that they have trained on is known, and so left out

    @property
    def directions(self) -> list[Direction]:
        return list(self.translator.decodings)

    def run(self, test: Testset, direction: Direction) -> Output:
        texts, translated = test.side(direction.source), dict[str, str]()
        self.translator.check_lengths(texts, direction)
        by_length = sorted(texts, key=len)  # so that a chunk has little padding
        for chunk in in_chunks(by_length, CHUNK_SENTENCES):
            outputs = self.translator.translate(chunk, direction, beam_size=self.beam_size)
            translated.update(zip(chunk, outputs, strict=True))
        translations = [translated[text] for text in texts]
        scores = test.score(translations, direction.target)
        scores["perplexity"] = perplexity(self.translator, test.pairs, direction)
        return Output(self, translations, scores | {"known_unseen": self.known_unseen})


System = TextFile | Models


def is_model(name: str) -> bool:
    path = Path(name)
    is_named = name == "pretrained" or is_hub_name(name) or path.name in HUB_WEIGHTS
    return is_named or path.is_dir() or path.suffix == ".pt" or zipfile.is_zipfile(path)


def perplexity(translator: Translator, pairs: list[Pair], direction: Direction) -> float | None:
    loss = translator.ensemble.mean_loss(Examples.of(pairs, translator.vocabulary, [direction]))
    return None if loss is None else round(math.exp(min(loss, 100)), 2)
