"""The share of values that the pretrained model keeps, in this checkout and in another.

A value counts if the source and its human translation both hold it. It is kept if the model's
translation holds it too, with its sign and unit. Plain numbers up to ten are counted apart.
"""

import argparse
import gzip
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import ROOT, print_table

sys.path.insert(0, str(ROOT))
from enzh.text.languages import Direction, Pair
from enzh.text.normalize import normalize
from enzh.text.values import find_values

WOZ_PAIRS = 400


def values(text: str, language: str) -> set[tuple[object, ...]]:
    """A range is its two ends, and 5 p.m. is 17:00."""
    found = [each.value for each in find_values(normalize(text, language), language)]
    keys = set[tuple[object, ...]]()
    for value in [*found, *(each.to for each in found if each.to)]:
        if value.kind == "time" and value.text:
            keys.add(("time", (value.parts[0] % 12 + 12 * (value.text == "p.m."), value.parts[1])))
        elif value.kind in ("number", "ordinal"):
            keys.add(("small" if value.number in range(11) else "number", value.number))
        else:
            keys.add((value.kind, value.parts or value.text or (value.number, value.unit)))
    return keys


def shared(pair: Pair) -> set[tuple[object, ...]]:
    return values(pair.en, "en") & values(pair.zh, "zh")


def holding_values(text: str) -> list[Pair]:
    pairs = (Pair(*line.split("\t")) for line in text.splitlines())
    return [pair for pair in pairs if any(key[0] != "small" for key in shared(pair))]


def kept(checkout: Path, pairs: list[Pair], direction: Direction) -> list[str]:
    command = [sys.executable, str(checkout / "translate.py"), "--do_translate", "--input", "-"]
    command += ["--model", "pretrained", "--direction", direction]
    sources = "".join(f"{pair.side(direction.source)}\n" for pair in pairs)
    output = subprocess.check_output(command, input=sources, encoding="utf-8").splitlines()
    wanted, arrived = Counter[bool](), Counter[bool]()
    for pair, translation in zip(pairs, output, strict=True):
        wanted.update(key[0] == "small" for key in shared(pair))
        arrived.update(
            k[0] == "small" for k in shared(pair) & values(translation, direction.target)
        )
    return [f"{arrived[small] / wanted[small]:.1%} of {wanted[small]}" for small in (False, True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA", help="holds corpus/ and bench/")
    parser.add_argument("others", type=Path, nargs="*", help="other checkouts to measure")
    flags = parser.parse_args()
    woz = gzip.decompress((flags.corpora / "corpus/general/woz.tsv.gz").read_bytes()).decode()
    sets = {
        "general valid": holding_values(
            (flags.corpora / "bench/general/valid.tsv").read_text("utf-8")
        ),
        "woz": random.Random(0).sample(holding_values(woz), WOZ_PAIRS),
    }
    rows = [
        [checkout.name, f"{name}, {len(pairs)} pairs", direction, *kept(checkout, pairs, direction)]
        for checkout in [*flags.others, ROOT]
        for name, pairs in sets.items()
        for direction in Direction
    ]
    print_table(["checkout", "text", "direction", "values kept", "small numbers kept"], rows)
