"""What each aid to the network is worth on the valid sets: in BLEU, in numbers and in names."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from harness import ROOT, print_table

sys.path.insert(0, str(ROOT))

from enzh import Translator
from enzh.evaluation.metrics import Scoring, bleu_metric
from enzh.text.checks import numbers_in
from enzh.text.languages import Direction, Pair
from enzh.text.restore import restore
from recipe.sources import valid_sets

# Not enzh's reader, so that a number which that skips is counted too.
WRITTEN_NUMBER = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?) ?[多余]?([百千]?万|亿|[mb]illion)?")
SCALES = {"": 1, "万": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8, "million": 1e6, "billion": 1e9}
# In English, a capital inside a sentence; in Chinese, any word in Latin letters.
NAME = {"en": re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+"), "zh": re.compile("[A-Za-z]{2,}")}

Output = dict[Pair, str]


def written_numbers(text: str) -> set[float]:
    return {
        round(float(digits.replace(",", "")) * SCALES[scale], 6)
        for digits, scale in WRITTEN_NUMBER.findall(text)
    }


def numbers_that_arrive(output: Output, language: str) -> list[bool]:
    arrived = []
    for pair, translation in output.items():
        ours = set(map(float, numbers_in(translation, language))) | written_numbers(translation)
        arrived += [number in ours for number in written_numbers(pair.side(language))]
    return arrived


def names_that_arrive(output: Output, language: str) -> list[bool]:
    return [
        name.lower() in translation.lower()
        for pair, translation in output.items()
        for name in NAME[language].findall(pair.side(language))
    ]


def bleu(output: Output, pairs: list[Pair], language: str) -> float:
    metric = bleu_metric([pair.side(language) for pair in pairs], Scoring.usual(language))
    return metric.corpus_score([output[pair] for pair in pairs], None).score


@contextmanager
def without_second_try() -> Iterator[None]:
    """Hide nothing, and add no lost value at the end, where it would count as having arrived."""
    with (
        patch("enzh.decoding.translator.with_placeholders", lambda segment, _: segment),
        patch("enzh.decoding.candidates.restore", lambda *given: restore(*given[:3])),
    ):
        yield


def outputs(model: str, pairs: list[Pair], direction: Direction) -> dict[str, Output]:
    """Translate with every aid, and without each."""

    def output_of(translator: Translator) -> Output:
        sources = [pair.side(direction.source) for pair in pairs]
        return dict(zip(pairs, translator.translate(sources, direction), strict=True))

    found = {"nothing": output_of(Translator.load(model, precision="fp32"))}
    with without_second_try():
        found["the second try"] = output_of(Translator.load(model, precision="fp32"))
    found["the dictionary"] = output_of(Translator.load(model, precision="fp32", dictionary=False))
    found["all (`--plain`)"] = output_of(Translator.load(model, precision="fp32", plain=True))
    return found


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", type=Path, metavar="CORPORA", help="holds bench/")
    flags.add_argument("--model", default="pretrained")
    given = flags.parse_args()
    sets = list(valid_sets(given.corpora).values())
    for direction in Direction:
        found, language, rows = (
            outputs(given.model, list(chain(*sets)), direction),
            direction.target,
            [],
        )
        for aid, output in found.items():
            changed = len(output.items() - found["nothing"].items())
            score = mean(bleu(output, pairs, language) for pairs in sets)
            arrived = numbers_that_arrive(output, language), names_that_arrive(output, language)
            rows.append([aid, changed, f"{score:.2f}", *(f"{sum(x)} of {len(x)}" for x in arrived)])
        print_table([f"{direction}, without", "lines changed", "BLEU", "numbers", "names"], rows)


if __name__ == "__main__":
    main()
