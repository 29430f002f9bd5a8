"""Short trials of how often the shipped model should see everyday text, beside TED's talks."""

import argparse
import json
import tempfile
from pathlib import Path

from harness import enzh
from train_pretrained import prepare

TRIAL = (
    "--direction both --steps 160 --batch_tokens 4000 --warmup_steps 20 --dropout 0.05 "
    "--learning_rate 0.003 --muon_learning_rate 0.004 --weight_decay 0.1"
)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", type=Path, metavar="CORPORA", help="holds corpus/ and bench/")
    flags.add_argument("--copies", type=int, nargs="+", default=[3, 8])
    flags.add_argument("--model", default="pretrained", help="the weights to continue from")
    given = flags.parse_args()
    for copies in given.copies:
        with tempfile.TemporaryDirectory() as work:
            data, run = Path(work, "data"), Path(work, "run")
            prepare(given.corpora, data, copies)
            training = ["--data", data, "--run", run, "--init_from", given.model, *TRIAL.split()]
            enzh("translate.py", "--do_train", *training)
            for valid in sorted(given.corpora.glob("bench/*/valid.tsv")):
                testing = ["--model", run, "--test_file", valid, "--json"]
                scores = json.loads(enzh("translate.py", "--do_test", *testing))
                bleus = {direction: score["bleu"] for direction, score in scores.items()}
                print(f"{copies} copies, {valid.parent.name} valid: {bleus}", flush=True)


if __name__ == "__main__":
    main()
