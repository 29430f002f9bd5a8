"""The recipe of the shipped model: train one stage, and write it into the package.

Each stage after the first continues from the shipped weights. docs/model-card.md describes CORPORA.
"""

import argparse
import sys
from pathlib import Path

from harness import ROOT, enzh

sys.path.insert(0, str(ROOT))
from enzh.checkpoint import Checkpoint, Run
from enzh.data.dataset import Data
from enzh.decoding.translator import Translator
from enzh.runs import PRETRAINED
from enzh.training.validation import fit_decoding

SHAPE = "--arch transformer --width 256 --encoder_layers 4 --decoder_layers 2 --feed_forward 768"
RECIPE = "--direction both --weight_decay 0.1 --warmup_steps 100"
# For each stage: the copies of each everyday pair, and its flags.
STAGES = {
    1: (3, f"{SHAPE} --minutes 105 --batch_tokens 4000 --dropout 0.05 "
           "--learning_rate 0.003 --muon_learning_rate 0.01"),
    2: (6, "--init_from pretrained --minutes 130 --batch_tokens 6000 --accumulate 3 "
           "--dropout 0.08 --learning_rate 0.002 --muon_learning_rate 0.007"),
    3: (6, "--init_from pretrained --minutes 140 --batch_tokens 8000 --accumulate 4 "
           "--dropout 0.08 --learning_rate 0.0015 --muon_learning_rate 0.005"),
}  # fmt: skip


def prepare(corpora: Path, data: Path, copies: int) -> None:
    corpus, bench = corpora / "corpus", corpora / "bench"
    everyday = [corpus / "cmn", corpus / "extra" / "tatoeba.tsv.gz"]
    talks = [*sorted(corpus.glob("iwslt14/train.*")), corpus / "extra" / "ted.tsv.gz"]
    valid = sorted(bench.glob("*/valid.tsv"))
    test = [bench / "tatoeba-test.tsv", bench / "iwslt14" / "test.tsv", bench / "flores.tsv"]
    held_out = [*valid, *bench.glob("*/test.tsv"), corpus / "iwslt17"]
    held_out += [*corpus.glob("iwslt14/valid.*"), *corpus.glob("iwslt14/test.*")]
    flags = ["--corpus", *everyday, *talks, "--oversample", *everyday, "--copies", copies]
    flags += ["--valid", *valid, "--test", *test, "--exclude", *held_out]
    print(enzh("preprocess.py", *flags, "--vocab_size", 8000, "--data", data))


def ship(run: Path, data: Path) -> None:
    checkpoint = Checkpoint.load(run / "best.pt")
    translator, valid = Translator.load(run), Data.open(data).pairs("valid")
    for direction in checkpoint.directions:  # on all valid pairs; training has time for 500
        checkpoint.decodings[direction] = fit_decoding(translator, valid, direction).decoding
    trained = checkpoint.run
    checkpoint.run = Run(trained.settings, None, trained.fingerprint, trained.toy)  # no folders
    checkpoint.network.half()  # half the size; loading widens it again
    checkpoint.save(PRETRAINED)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", type=Path, metavar="CORPORA", help="holds corpus/ and bench/")
    flags.add_argument("stage", type=int, choices=STAGES)
    flags.add_argument("--work", type=Path, default=ROOT / "runs" / "bench", help="scratch folder")
    given = flags.parse_args()
    copies, stage = STAGES[given.stage]
    data, run = (given.work / f"{name}-{given.stage}" for name in ("data-pretrained", "pretrained"))
    if not data.exists():
        prepare(given.corpora, data, copies)
    if not run.exists():  # finish an interrupted one with --resume, and then call this again
        settings = f"{RECIPE} {stage} --seed {given.stage}".split()
        enzh("translate.py", "--do_train", "--data", data, "--run", run, *settings)
    ship(run, data)


if __name__ == "__main__":
    main()
