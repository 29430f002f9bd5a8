"""Each of examples/ beside its baseline, after as many steps, over two seeds (an hour).

TALKS holds IWSLT14's six files, whose sentences are in their talks' order.
"""

import random
import re
import runpy
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import sacrebleu
from harness import ROOT, Bench, enzh, parser, print_table

sys.path.insert(0, str(ROOT))
sys.path.insert(0, str(ROOT / "examples"))
from enzh import Translator
from enzh.data.dataset import Data
from enzh.text.languages import Pair
from enzh.text.vocabulary import split_words

SEEDS = (1, 2)
TEST_PAIRS = 1000
LATIN_WORD = re.compile(r"[A-Za-z0-9]{2,}")


class Run(NamedTuple):
    """A trained model, and its data."""

    script: str
    flags: list[str]
    translator: Translator
    data: Data

    def test(self) -> list[Pair]:
        pairs = self.data.pairs("test")
        return pairs[:: max(1, len(pairs) // TEST_PAIRS)]

    def translate(self, pairs: list[Pair]) -> list[str]:
        return self.translator.translate([pair.en for pair in pairs])

    def bleu(self, pairs: list[Pair]) -> float:
        references = [[pair.zh for pair in pairs]]
        return sacrebleu.corpus_bleu(self.translate(pairs), references, tokenize="zh").score


def bleu_by_length(run: Run) -> list[float]:
    """BLEU on up to 5, 6 to 8, and more words"""
    lengths = range(6), range(6, 9), range(9, 1000)
    return [run.bleu([x for x in run.test() if len(x.en.split()) in each]) for each in lengths]


def training_speed(run: Run) -> list[float]:
    """thousands of target tokens a second, in training"""
    folder = run.data.folder.parent / "timed"
    shutil.rmtree(folder, ignore_errors=True)
    enzh(run.script, *run.flags, "--steps", 100, "--batch_tokens", 500, "--run", folder)
    speeds = re.findall(r"loss .*, ([\d,]+) tokens/s", (folder / "train.log").read_text("utf-8"))
    return [median(int(speed.replace(",", "")) for speed in speeds) / 1000]


def unknown_words(run: Run) -> list[float]:
    """% that arrive of the new words that the reference copies"""
    known = {word.lower() for x in run.data.pairs("train") for word in LATIN_WORD.findall(x.en)}

    def copied(pair: Pair) -> set[str]:
        shared = set(LATIN_WORD.findall(pair.en)) & set(LATIN_WORD.findall(pair.zh))
        return {word for word in shared if word.lower() not in known}

    pairs = list(filter(copied, run.data.pairs("test")))[:400]
    outputs = zip(pairs, run.translate(pairs), strict=True)
    return [100 * fmean(word in output for pair, output in outputs for word in copied(pair))]


def repeated_and_skipped(run: Run) -> list[float]:
    """words repeated and skipped, for 100 of the reference"""
    repeated = skipped = total = 0
    for pair, output in zip(run.test(), run.translate(run.test()), strict=True):
        ours, wanted = Counter(split_words(output, "zh")), Counter(split_words(pair.zh, "zh"))
        repeated += sum(max(0, count - max(1, wanted[word])) for word, count in ours.items())
        skipped += (wanted - ours).total()
        total += wanted.total()
    return [100 * repeated / total, 100 * skipped / total]


def greedy_speed(run: Run) -> list[float]:
    """sentences a second with a beam of 1: singly, and in batches"""
    texts, speeds = [pair.en for pair in run.test()], []
    for batches in ([[text] for text in texts[::3]], [texts]):
        start = time.perf_counter()
        count = sum(len(run.translator.translate(batch, beam_size=1)) for batch in batches)
        speeds.append(count / (time.perf_counter() - start))
    return speeds


def bleu_with_typos(run: Run) -> list[float]:
    """BLEU with two letters swapped in every fourth long word"""
    rng = random.Random(0)

    def swap(match: re.Match[str]) -> str:
        word, i = match[0], rng.randrange(1, len(match[0]) - 1)
        return word[:i] + word[i + 1] + word[i] + word[i + 2 :] if rng.random() < 0.25 else word

    return [run.bleu([Pair(re.sub("[A-Za-z]{4,}", swap, en), zh) for en, zh in run.test()])]


def bleu_with_wrong_context(run: Run) -> list[float]:
    """BLEU with another talk's sentence as the context"""
    pairs, wrong = run.test(), []
    for i, pair in enumerate(pairs):
        context, mark, _ = pairs[i - len(pairs) // 2].en.rpartition("¶")
        wrong.append(Pair(context + mark + pair.en.rpartition("¶")[2], pair.zh))
    return [run.bleu(wrong)]


class Row(NamedTuple):
    example: str
    corpus: str
    figure: Callable[[Run], list[float]]
    baseline: str = "gru"
    flags: str = "--plain"


ROWS = [
    Row("lstm", "cmn", bleu_by_length),
    Row("conv", "cmn", training_speed),
    Row("pointer", "talks", unknown_words),
    Row("pointer", "talks", unknown_words, flags="--tokenizer word"),
    Row("coverage", "cmn", repeated_and_skipped),
    Row("parallel", "cmn", greedy_speed, baseline="transformer"),
    Row("adversarial", "cmn", bleu_with_typos),
    Row("context", "talks", bleu_with_wrong_context),
]


def trained(bench: Bench, row: Row, arch: str, steps: int, seed: int) -> Run:
    """Train, unless an earlier call has. The steps decide the size of a batch."""
    script, data = "translate.py", bench.data(row.corpus)
    if arch == row.example:
        script = f"examples/{arch}.py"
        runpy.run_path(str(ROOT / script))  # adds its network
    flags = f"--do_train --device cpu --precision fp32 --arch {arch} --seed {seed} {row.flags}"
    arguments = [*flags.split(), "--width", "144", "--curriculum", "none", "--data", str(data)]
    folder = bench.work / "-".join([row.corpus, arch, row.flags.split()[-1], str(steps), str(seed)])
    if not (folder / "best.pt").exists():
        shutil.rmtree(folder, ignore_errors=True)
        enzh(script, *arguments, "--steps", steps, "--valid_steps", steps, "--run", folder)
    if arch == "context":
        data = Path(f"{data}-context-en")
    translator = Translator.load(folder, "cpu", "fp32", plain="--plain" in arguments)
    return Run(script, arguments, translator, Data.open(data))


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("talks", type=Path)
    flags.add_argument("--steps", type=int, default=500)
    args = flags.parse_args()
    bench = Bench(args.splits, args.work)
    if not (talks := bench.work / "data-talks").exists():
        enzh("preprocess.py", "--corpus", args.talks, "--data", talks)

    def cells(row: Row, arch: str) -> list[str]:
        def measure() -> dict[str, list[str]]:
            runs = [trained(bench, row, arch, args.steps, seed) for seed in SEEDS]
            bleu = " and ".join(f"{run.bleu(run.test()):.1f}" for run in runs)
            figures = zip(*map(row.figure, runs), strict=True)
            return {"cells": [bleu, " / ".join(f"{fmean(each):.1f}" for each in figures)]}

        name = f"{row.figure.__name__}-{arch}-{row.flags.split()[-1]}-{args.steps}"
        return bench.once(name, measure)["cells"]

    table = []
    for row in ROWS:
        (bleu, figure), (its_bleu, its_figure) = cells(row, row.example), cells(row, row.baseline)
        name = f"`{row.example}.py {row.flags}`".replace(" --plain", "")
        table.append([name, row.corpus, bleu, its_bleu, row.figure.__doc__, figure, its_figure])
    print_table(["", "corpus", "BLEU", "baseline", "its own figure", "", "baseline"], table)


if __name__ == "__main__":
    main()
