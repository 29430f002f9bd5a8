"""The shipped model's recipe: prepare the text, grow an earlier model, train it, and ship it.

Stop it at any time, and call it again to go on. With a smaller --minutes it ends sooner.
Once it has begun to train, it can go on under torchrun.
docs/model-card.md describes CORPORA and PARENT.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import ROOT

sys.path.insert(0, str(ROOT))
from shipped.generated import generate
from shipped.growth import grow
from shipped.pieces import build_pieces
from shipped.sources import (
    SOURCES,
    pairs_in,
    read_pairs,
    usable_pairs,
    without_poorest,
    write_pairs,
)

import enzh
from enzh.checkpoint import Checkpoint, Decoding, Run
from enzh.data.dataset import Data, write_data
from enzh.data.splits import weighted
from enzh.runs import PRETRAINED
from enzh.text.find.words import Evidence, SenseTable
from enzh.text.fingerprints import Seen, sentence_keys
from enzh.text.languages import Direction, Pair
from enzh.text.truecase import Truecaser
from enzh.training.budget import Budget, Position
from enzh.training.distributed import rank, world_size
from enzh.training.settings import Settings
from enzh.training.validation import fit_decoding

VOCABULARY = 24_000
SHAPE = {"feed_forward": 768, "encoder_layers": 6, "decoder_layers": 2}  # the parent's, or larger
SETTINGS: dict[str, Any] = {
    "dictionary": True,
    "noise": 0.2,
    "schedule": "steady",
    "batch_tokens": 6000,
    "dropout": 0.0,
    "learning_rate": 0.0025,
    "muon_learning_rate": 0.004,
    "weight_decay": 0.05,
    "warmup_steps": 100,
    "rehearsal": 0.0,
}
COVERAGE_PENALTY = {Direction.EN_ZH: 0.3, Direction.ZH_EN: 0.0}  # the model card has the reasons
# The sources that people test on. Fingerprints of all would take a quarter of the file.
FINGERPRINTED = ["cmn", "extra/tatoeba", "iwslt14/train", "extra/ted", "general/wmt"]


class Recipe:
    def __init__(self, corpora: Path, parent: Path, work: Path) -> None:
        self.corpus = corpora / "corpus"
        self.bench = corpora / "bench"
        self.parent = parent
        self.work = work
        self.valid = pairs_in(*sorted(self.bench.glob("*/valid.tsv")))
        self.held_out = self.held_out_sentences()

    def held_out_sentences(self) -> set[str]:
        files = [*self.bench.glob("*/test.tsv"), *self.bench.glob("*.tsv"), self.corpus / "iwslt17"]
        files += [self.corpus / f"iwslt14/{split}.en" for split in ("valid", "test")]
        own = []
        for name in ("hard_inputs.txt", "everyday.txt"):
            own += (ROOT / "bench" / name).read_text("utf-8").splitlines()
        for name in ("practical.tsv", "words.tsv"):
            rows = (ROOT / "bench" / name).read_text("utf-8").splitlines()
            own += [row.split("\t")[1] for row in rows if not row.startswith("#")]
        pairs = [*self.valid, *pairs_in(*files), *(Pair(text, text) for text in own)]
        return {sentence for pair in pairs for sentence in sentence_keys(pair)}

    def sources(self) -> dict[str, list[Pair]]:
        """Return each source's usable pairs. Cleaning takes minutes, so they are kept."""
        files = {name: self.work / "clean" / f"{Path(name).name}.tsv" for name in SOURCES}
        if not all(file.exists() for file in files.values()):
            for name, pairs in usable_pairs(self.corpus, self.held_out).items():
                write_pairs(files[name], without_poorest(pairs, SOURCES[name].poorest))
        return {name: read_pairs(file) for name, file in files.items()}

    def prepare(self) -> None:
        sources = self.sources()
        vocabulary = Checkpoint.load(self.parent).vocabulary
        if len(vocabulary) != VOCABULARY:
            vocabulary = build_pieces(mixed(sources, share=0.22), VOCABULARY)
        real = [pair for pairs in sources.values() for pair in pairs]
        generated = generate(real, Evidence(real, list(Direction)), seed=0)
        extra = [pair for pairs in generated.values() for pair in pairs]
        extra = [pair for pair in extra if self.held_out.isdisjoint(sentence_keys(pair))]
        splits = {"train": mixed(sources) + extra, "valid": self.valid, "test": []}
        write_data(self.work / "data", splits, vocabulary, [self.work / "clean"])

    def train(self, minutes: float) -> Path:
        data, run, grown = self.work / "data", self.work / "run", self.work / "grown.pt"
        if (run / "last.pt").exists():
            if has_ended(Checkpoint.load(run / "last.pt"), minutes):  # stopped while shipping
                return run
            return enzh.train(run=run, resume=True, minutes=minutes)
        grow(Checkpoint.load(self.parent), Data.open(data).vocabulary(), **SHAPE).save(grown)
        return enzh.train(data, run, init_from=grown, minutes=minutes, **SETTINGS)

    def ship(self, model: Checkpoint, evidence: Evidence) -> None:
        """The senses and the letter case come from the real pairs alone."""
        sources = self.sources()
        seen = Seen.of(pair for name in FINGERPRINTED for pair in sources[name])
        model = replace(
            model,
            run=Run(model.run.settings, None, model.run.fingerprint, False),  # names no folder
            decodings={d: Decoding(coverage_penalty=p) for d, p in COVERAGE_PENALTY.items()},
            training={},
            lessons=list(dict.fromkeys([*model.lessons, "values"])),
            truecaser=Truecaser.build(pair.en for pairs in sources.values() for pair in pairs),
            sense_table=SenseTable.of(evidence),
            seen=replace(seen, is_complete=False),
        )
        model.save(PRETRAINED, in_int8=True)
        translator = enzh.Translator.load("pretrained")
        for direction in model.directions:
            fit = fit_decoding(translator, self.valid[1::3], direction)
            model.decodings[direction] = fit.decoding
        model.save(PRETRAINED, in_int8=True)


def has_ended(last: Checkpoint, minutes: float) -> bool:
    """Whether the run was given these minutes, and has spent them all."""
    position = Position(**last.training["position"])
    budget = Budget(Settings(minutes=minutes), epoch_steps=0, position=position)
    return budget.progress() == 1 and last.run.settings["minutes"] == minutes


def mixed(sources: dict[str, list[Pair]], share: float = 1) -> list[Pair]:
    weights = ((p, share * SOURCES[name].weight) for name in sources for p in sources[name])
    return weighted(weights, seed=0)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", type=Path, metavar="CORPORA", help="holds corpus/ and bench/")
    flags.add_argument("parent", type=Path, metavar="PARENT", help="the checkpoint to grow")
    flags.add_argument("--minutes", type=float, default=900, help="of training, in all")
    flags.add_argument("--work", type=Path, default=ROOT / "runs" / "bench" / "pretrained")
    given = flags.parse_args()
    if world_size() > 1 and not (given.work / "run" / "last.pt").exists():
        sys.exit("error: begin in one process, and use torchrun once it trains")
    recipe = Recipe(given.corpora, given.parent, given.work)
    if not (given.work / "data").exists():
        recipe.prepare()
    run = recipe.train(given.minutes)
    if rank() == 0:
        real = [pair for pairs in recipe.sources().values() for pair in pairs]
        recipe.ship(Checkpoint.load(run / "last.pt"), Evidence(real, list(Direction)))


if __name__ == "__main__":
    main()
