"""Kill a run 50 times at random moments, resume it each time, and compare with an unbroken one."""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch
from harness import ROOT, Bench, parser

sys.path.insert(0, str(ROOT))
from enzh.checkpoint import Checkpoint

KILLS = 50
SETTINGS = "--steps 600 --arch gru --width 64 --batch_tokens 300 --dropout 0.1"
# The real program, but saving after every step, so that many kills land in a save.
EAGER = (
    "from enzh import trainer, translate; "
    "trainer.FIRST_SAVE_SECONDS = trainer.SAVE_SECONDS = 0; translate.main()"
)


def start(run: Path, *flags: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", EAGER, "--do_train", "--device", "cpu", "--run", run, *flags]
    return subprocess.Popen(list(map(str, command)), cwd=ROOT, stderr=subprocess.DEVNULL)


def main() -> None:
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    whole, broken = bench.work / "unbroken", bench.work / "killed"
    for run in (whole, broken):
        shutil.rmtree(run, ignore_errors=True)
    new = ["--data", bench.data("cmn"), *SETTINGS.split()]
    if start(whole, *new).wait():
        sys.exit("the unbroken run failed")

    dice, in_saves, last = random.Random(0), 0, broken / "last.pt"
    for kill in range(1, KILLS + 1):
        saved = last.exists() and last.stat().st_mtime_ns
        process = start(broken, *(["--resume"] if saved else new))
        if saved and kill % 5 == 0:  # while it starts
            time.sleep(dice.uniform(0, 4))
        else:
            while process.poll() is None and saved == (last.exists() and last.stat().st_mtime_ns):
                time.sleep(0.01)
            time.sleep(dice.uniform(0, 0.5))
        if process.poll() is not None:
            sys.exit(f"before kill {kill} the run ended by itself, with code {process.returncode}")
        process.kill()
        process.wait()
        for partial in broken.glob(".*.partial"):
            in_saves += partial.stat().st_mtime_ns >= last.stat().st_mtime_ns > saved
        steps = [Checkpoint.load(path).training.get("position") for path in broken.glob("*.pt")]
        print(f"kill {kill}: loads at step {max(at['step'] for at in steps if at)}", flush=True)
    if start(broken, "--resume").wait():
        sys.exit("the last resume failed")

    for name in ("last.pt", "best.pt"):
        ours, theirs = (Checkpoint.load(run / name).network.state_dict() for run in (broken, whole))
        torch.testing.assert_close(ours, theirs, atol=0, rtol=0)
    print(f"{KILLS} kills, {in_saves} of them in a save: the weights equal the unbroken run's.")


if __name__ == "__main__":
    main()
