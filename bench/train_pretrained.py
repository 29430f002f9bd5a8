"""The shipped model's recipe: prepare the text, grow an earlier model, train it, and ship it.

A second call goes on where the first stopped. docs/model-card.md describes CORPORA and PARENT.
Keep the result only if score_pretrained.py finds no valid set over a point worse than before.
"""

import argparse
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import ROOT

sys.path.insert(0, str(ROOT))
import enzh
from enzh.checkpoint import Checkpoint, Run
from enzh.data.cleaning import clean_pairs
from enzh.data.corpus import read_sources
from enzh.data.dataset import Data, write_data
from enzh.data.splits import weighted
from enzh.runs import PRETRAINED
from enzh.text.languages import Direction, Pair
from enzh.text.standins import Choices, Evidence
from enzh.text.vocabulary import Subwords
from enzh.training.growth import grow
from enzh.training.validation import fit_decoding

WEIGHTS = {
    "cmn": 2.5, "extra/tatoeba": 2.5, "iwslt14/train": 0.7, "extra/ted": 0.25,
    "general/wmt": 2, "general/newscomm": 1.5, "general/xdailydialog": 1.5, "general/msctd": 0.5,
    "general/woz": 1, "general/captions3am": 0.6, "general/techdocs": 1.5, "general/xnli": 1.5,
    "general/mlqepe": 2, "general/pawsx": 1, "general/wikiqa": 2, "general/xctranslate": 0.5,
    "general/tico19": 1.5, "general/mgsm": 2,
    "words/ecdict": 0.3, "words/cldr": 1, "words/wikititles": 0.3,
}  # fmt: skip
NOISY = {"general/msctd": 0.15}  # the share of its pairs to drop
KINDS = {"cmn": 0, "extra/tatoeba": 0, "iwslt14/train": 1, "extra/ted": 1}  # the others are 2
VOCABULARY = 14_000
RECIPE = "--dictionary --batch_tokens 3000 --accumulate 2 --dropout 0.05 --weight_decay 0.1"


class Part(NamedTuple):
    """A part that is stopped early hands its falling rate on to the next, with another mix."""

    weights: tuple[float, float, float]  # times WEIGHTS: for everyday text, talks and the rest
    steps: int
    stop: int
    rate: float  # as a share of the first part's
    warmup_steps: int


PARTS = [
    Part((1, 1, 1), 4000, 1740, 1, 50),
    Part((1.2, 0.2, 0.2), 2400, 1460, 0.53, 5),
    Part((0.7, 0.04, 0.04), 900, 900, 0.21, 5),
    Part((1.4, 2, 0.62), 7400, 3115, 0.7, 50),
    Part((1.55, 1.65, 0.11), 3500, 3500, 0.4, 5),
    Part((0.36, 0.09, 0.004), 420, 420, 0.1, 5),
]


def pairs_in(*paths: Path) -> list[Pair]:
    return [pair for source in read_sources(paths) for pair in clean_pairs(source.pairs)]


def write_pairs(path: Path, pairs: list[Pair]) -> Path:
    path.write_text("".join(f"{en}\t{zh}\n" for en, zh in pairs), "utf-8")
    return path


def without_worst(pairs: list[Pair], share: float, judge: enzh.Translator) -> list[Pair]:
    scores = np.array(judge.score([p.en for p in pairs], [p.zh for p in pairs], "en-zh"))
    return [pairs[i] for i in np.flatnonzero(scores > np.quantile(scores, share))]


class Recipe:
    def __init__(self, corpora: Path, work: Path) -> None:
        self.corpus, self.bench, self.work = corpora / "corpus", corpora / "bench", work
        self.files = {name: min(self.corpus.glob(f"{name}*")) for name in WEIGHTS}
        self.valid = sorted(self.bench.glob("*/valid.tsv"))
        self.held_out = [*self.valid, *self.bench.glob("*/test.tsv"), *self.bench.glob("*.tsv")]
        self.held_out += [self.corpus / f"iwslt14/{split}.en" for split in ("valid", "test")]
        self.held_out += [self.corpus / "iwslt17"]
        self.filtered = self.files | {name: work / f"{Path(name).name}.tsv" for name in NOISY}
        self.whole, self.grown = work / "whole", work / "grown.pt"
        self.runs = [work / f"run-{part}" for part in range(len(PARTS))]
        work.mkdir(parents=True, exist_ok=True)

    def prepare(self, parent: Path) -> None:
        if self.grown.exists():
            return
        judge = enzh.Translator.load(parent)
        for name, share in NOISY.items():
            kept = without_worst(list(filter(all, pairs_in(self.files[name]))), share, judge)
            write_pairs(self.filtered[name], kept)
        enzh.prepare(
            list(self.filtered.values()), self.whole, valid=self.valid,
            test=self.bench / "flores.tsv", exclude=self.held_out,
        )  # fmt: skip
        grow(Checkpoint.load(parent), Subwords.build(self.mix(0), VOCABULARY)).save(self.grown)

    def mix(self, part: int) -> list[Pair]:
        weights: dict[Pair, float] = {}
        for name, file in reversed(self.filtered.items()):  # a pair's first source counts
            weight = WEIGHTS[name] * PARTS[part].weights[KINDS.get(name, 2)]
            weights |= dict.fromkeys(pairs_in(file), weight)
        pairs = Data.open(self.whole).pairs("train")
        return weighted(((pair, weights.get(pair, 0)) for pair in pairs), seed=part)

    def write(self, folder: Path, pairs: list[Pair], valid: list[Pair]) -> None:
        splits = {"train": pairs, "valid": valid, "test": []}
        write_data(folder, splits, Checkpoint.load(self.grown).vocabulary, [self.whole])

    def data_of(self, part: int) -> Path:
        folder = self.work / f"data-{part}"
        if not folder.exists():  # training only watches a few valid pairs; `ship` takes more
            self.write(folder, self.mix(part), pairs_in(*self.valid)[::10])
        return folder

    def train(self, part: int, deadline: float) -> bool:
        """Return whether the part has ended. Stopped, a run saves itself."""
        (_, steps, stop, rate, warmup_steps), run = PARTS[part], self.runs[part]

        def has_ended() -> bool:
            log = (run / "train.log").read_text("utf-8") if (run / "last.pt").exists() else ""
            return max(map(int, re.findall(r"(?m)^step (\d+)", log)), default=0) >= stop

        start = self.runs[part - 1] / "last.pt" if part else self.grown
        flags: list[object] = ["--resume"] if (run / "last.pt").exists() else ["--init_from", start]
        flags += ["--do_train", "--data", self.data_of(part), "--run", run, *RECIPE.split()]
        flags += ["--learning_rate", 0.003 * rate, "--muon_learning_rate", 0.007 * rate]
        flags += ["--steps", steps, "--warmup_steps", warmup_steps]
        if not has_ended():
            with subprocess.Popen([sys.executable, ROOT / "translate.py", *map(str, flags)]) as job:
                while job.poll() is None and time.time() < deadline and not has_ended():
                    time.sleep(1)
                job.terminate()
        return has_ended()

    def choices(self) -> Choices:
        """The run has only a sample of some sources, and the senses gain from every pair."""
        return Choices.of(Evidence(Data.open(self.whole).pairs("train"), list(Direction)))

    def ship(self) -> None:
        model = Checkpoint.load(self.runs[-1] / "last.pt")
        run = Run(model.run.settings, None, model.run.fingerprint, False)  # names no folder
        model = replace(model, run=run, training={}, choices=self.choices())
        model.network.half()  # half the size; loading widens it again
        model.save(PRETRAINED)
        translator, valid = enzh.Translator.load("pretrained"), pairs_in(*self.valid)[1::3]
        for direction in model.directions:
            model.decodings[direction] = fit_decoding(translator, valid, direction).decoding
        model.save(PRETRAINED)


def parser(description: str) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("corpora", type=Path, metavar="CORPORA", help="holds corpus/ and bench/")
    flags.add_argument("parent", type=Path, metavar="PARENT", help="the checkpoint to grow")
    flags.add_argument("--work", type=Path, default=ROOT / "runs" / "bench" / "pretrained")
    return flags


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--minutes", type=float, default=1e9, help="then stop, to go on later")
    given = flags.parse_args()
    recipe = Recipe(given.corpora, given.work)
    deadline = time.time() + 60 * given.minutes
    recipe.prepare(given.parent)
    if all(recipe.train(part, deadline) for part in range(len(PARTS))):
        recipe.ship()


if __name__ == "__main__":
    main()
