"""The text rules, judged by a corpus's references."""

import argparse
import random
import re
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

from harness import ROOT, print_table

sys.path.insert(0, str(ROOT))

from enzh.text.checks import holds_value, numbers_in
from enzh.text.copies import formulas
from enzh.text.languages import Direction, Pair
from enzh.text.sentences import sentence_starts
from enzh.text.values import matches_by_rule
from recipe.sources import SOURCES, pairs_in, source_file

SHOWN_MISSES = 40  # of each rule
FINAL_MARK = {"zh": re.compile("[。！？!?]+"), "en": re.compile(r"[.!?]+[\"')]*(?: |$)")}

Verdicts = dict[tuple[str, str], dict[str, list[str]]]  # by language and rule, then by verdict


def verdict_on_value(pair: Pair, direction: Direction, kind: str, output: str) -> str:
    """A reference that has other numbers than its source may be noisy, or show a wrong rule."""
    source, reference = pair.side(direction.source), pair.side(direction.target)
    if holds_value(reference, kind, output, direction.target):
        return "same"
    theirs = numbers_in(reference, direction.target)
    if numbers_in(output, direction.target) <= theirs:
        return "reworded"  # the numbers are there, with another unit or in another form
    unexplained = theirs - numbers_in(source, direction.source)
    return "different" if unexplained - {Decimal(1)} else "absent"


def judge(pairs: list[Pair]) -> Verdicts:
    verdicts: Verdicts = defaultdict(lambda: defaultdict(list))
    for pair in pairs:
        for direction in Direction:
            language = direction.source
            source, reference = pair.side(language), pair.side(direction.target)
            found = matches_by_rule(source, language)
            found |= dict.fromkeys(formulas(source), "a formula")
            for each, rule in found.items():
                kind = "digits" if each.kind == "copy" else each.kind
                verdict = verdict_on_value(pair, direction, kind, each.output)
                context = source[max(0, each.start - 25) : each.end + 25]
                example = (
                    f"{source[each.start : each.end]} -> {each.output} | {context} | {reference}"
                )
                verdicts[language, rule][verdict].append(example)
            # A translator may join two sentences, so only the reading of a sample can tell.
            starts = sentence_starts(source)
            has_as_many = len(FINAL_MARK[direction.target].findall(reference)) > len(starts)
            for start in starts:
                example = f"{source[max(0, start - 30) : start]}|{source[start : start + 30]}"
                verdicts[language, "a sentence's end"]["same" if has_as_many else "absent"].append(
                    example
                )
    return verdicts


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", type=Path, metavar="CORPORA", help="holds corpus/ and bench/")
    flags.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth pair")
    flags.add_argument("--misses", type=Path, metavar="FILE", help="write samples of them here")
    given = flags.parse_args()

    files = [source_file(name, given.corpora) for name in SOURCES]
    verdicts = judge([pair for file in files for pair in pairs_in(file)[:: given.every]])
    rows, samples, kinds = [], [], ["same", "reworded", "absent", "different"]
    for (language, rule), examples in sorted(verdicts.items()):
        total = sum(map(len, examples.values()))
        shares = [f"{len(examples[kind]) / total:.1%}" for kind in kinds]
        rows.append([language, rule, f"{total:,}", *shares])
        misses = [f"{kind}: {example}" for kind in kinds[1:] for example in examples[kind]]
        sample = random.Random(0).sample(misses, min(SHOWN_MISSES, len(misses)))
        samples += [f"# {language}, {rule}", *sample]
    print_table(["from", "rule", "matches", *kinds], rows)
    if given.misses:
        given.misses.write_text("\n".join(samples), "utf-8")


if __name__ == "__main__":
    main()
