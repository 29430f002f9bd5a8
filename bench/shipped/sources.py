"""The corpora that the shipped model learns from: how much of each, and what is left out."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from enzh.data.cleaning import clean_pairs, is_mismatched
from enzh.data.corpus import read_sources
from enzh.files import write_text
from enzh.text.dictionary import senses
from enzh.text.find.words import forms_in, stands_in, words_of
from enzh.text.fingerprints import sentence_keys
from enzh.text.languages import HAN, Direction, Pair
from enzh.text.normalize import normalize


class Source(NamedTuple):
    weight: float  # how often a pair comes in one epoch, on average
    poorest: float = 0.0  # the share of its pairs to drop: the least close


# Of a pair that several sources have, the first counts. Everyday sentences are a tenth of the
# words and TED talks a third: the model must keep up with earlier ones, which favoured those.
SOURCES = {
    "cmn": Source(9),
    "extra/tatoeba": Source(9),
    "iwslt14/train": Source(6, 0.04),
    "extra/ted": Source(2, 0.1),
    "general/wmt": Source(2.5),
    "general/newscomm": Source(2.5),
    "general/xdailydialog": Source(1.3),
    "general/msctd": Source(0.7, 0.2),
    "general/woz": Source(1),
    "general/captions3am": Source(0.7),
    "general/techdocs": Source(1),
    "general/xnli": Source(1.5),
    "general/mlqepe": Source(2),
    "general/pawsx": Source(1),
    "general/wikiqa": Source(2),
    "general/xctranslate": Source(0.5),
    "general/tico19": Source(2),
    "general/mgsm": Source(2),
    "words/ecdict": Source(0.7),
    "words/cldr": Source(1.5),
    "words/wikititles": Source(1),
    "wide/hsk": Source(3),
    "wide/grammarwiki": Source(2.5),
    "wide/zhexamples": Source(1),
    "wide/dictexamples": Source(2),
    "wide/dictdefinitions": Source(0.8),
    "wide/alpaca": Source(1, 0.03),
    "wide/lctt": Source(0.9, 0.08),
    "wide/twlaw": Source(0.4, 0.05),
    "wide/cataclysm": Source(0.9, 0.1),
    "wide/libreoffice": Source(0.8),
    "wide/massive": Source(1, 0.1),
    "wide/idioms": Source(1),
    "wide/hkma": Source(0.8),
    "wide/mozlegal": Source(1.5),
}
NARROW_MARK = re.compile(f"(?<=[{HAN}])[,?!:;]")
WIDE_MARKS = {",": "，", "?": "？", "!": "！", ":": "：", ";": "；", ".": "。"}
UNTRANSLATED = re.compile(r"placeholder-\w+")  # what one source has in the place of some English


def pairs_in(*paths: Path) -> list[Pair]:
    return [pair for source in read_sources(paths) for pair in clean_pairs(source.pairs)]


def read_pairs(path: Path) -> list[Pair]:
    with path.open(encoding="utf-8") as lines:
        return [Pair(*line.rstrip("\n").split("\t")) for line in lines]


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, "".join(f"{en}\t{zh}\n" for en, zh in pairs))


def with_chinese_marks(pair: Pair) -> Pair:
    """Give the Chinese wide punctuation, and the final mark that subtitles leave out."""
    chinese = NARROW_MARK.sub(lambda mark: WIDE_MARKS[mark[0]], pair.zh)
    chinese = re.sub(rf"(?<=[{HAN}])\.$", "。", chinese)
    chinese = re.sub(r"(?<=\d)，(?=\d{3}(?!\d))", ",", chinese)  # but not inside 1,500
    if pair.en[-1] in ".?!" and chinese[-1].isalnum() and " " in pair.en:
        chinese += WIDE_MARKS[pair.en[-1]]
    return Pair(pair.en, normalize(chinese, "zh"))


def usable_pairs(corpus: Path, held_out: set[str]) -> dict[str, list[Pair]]:
    """Return each source's clean pairs that are new, and share no sentence with `held_out`."""
    usable, seen = {}, set[Pair]()
    for name in SOURCES:
        kept = []
        for pair in pairs_in(min(corpus.glob(f"{name}*"))):
            if pair.is_too_long() or is_mismatched(pair) or UNTRANSLATED.match(pair.en):
                continue
            pair = with_chinese_marks(pair)
            if pair not in seen and held_out.isdisjoint(sentence_keys(pair)):
                seen.add(pair)
                kept.append(pair)
        usable[name] = kept
    return usable


def closeness(pair: Pair) -> float:
    """Return about the share of the pair's words that have a dictionary sense on the other side.

    A network's score would be slower, and would drop the hard pairs along with the loose ones.
    """
    found, known = 2, 4  # as if every pair had four more words, so that a short one scores 0.5
    for direction in Direction:
        forms = forms_in(pair.side(direction.target), direction.target)
        for word in words_of(pair.side(direction.source), direction.source):
            if len(word.form) > 1 and (possible := senses(word.form, direction.source)):
                known += 1
                found += any(stands_in(sense, forms) for sense in possible)
    return found / known


def without_poorest(pairs: list[Pair], share: float) -> list[Pair]:
    if not share:
        return pairs
    scores = np.array([closeness(pair) for pair in pairs])
    return [pairs[i] for i in np.flatnonzero(scores >= np.quantile(scores, share))]
