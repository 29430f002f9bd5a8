"""Time and peak memory on large corpora (Linux; about 6 minutes)."""

import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import ROOT, Bench, Result, measure, parser, print_table


def seconds_to_first_step(data: str, run: str) -> tuple[float, float]:
    """And the peak gigabytes by then. A run prints its settings just before that step."""
    log, start = Path(data, run, "train.log"), time.perf_counter()
    command = [sys.executable, ROOT / "translate.py", "--do_train", "--data", data]
    process = subprocess.Popen(list(map(str, [*command, "--run", log.parent])))
    while not (log.exists() and log.stat().st_size):
        if process.poll() is not None:
            sys.exit("training failed")
        time.sleep(0.05)
    seconds = time.perf_counter() - start
    process.kill()
    return round(seconds, 1), round(os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9, 2)


def prepare_and_start(corpus: Path) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        *preparing, failed = measure("preprocess.py", "--corpus", corpus, "--data", folder)
        if failed:
            sys.exit("preprocess.py failed")
        starts = {run: seconds_to_first_step(folder, run) for run in ("first", "second")}
    return {"preprocess": preparing, **starts}


def generated(bench: Bench, count: int) -> Result:
    """Each pair joins two random ones of cmn, so nearly all differ."""
    pairs = list(zip(*(bench.column("cmn", "train", side) for side in ("en", "zh")), strict=True))
    generator, path = random.Random(0), bench.work / "generated.tsv"
    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            first, second = generator.choices(pairs, k=2)
            print(f"{first[0]} {second[0]}\t{first[1]}{second[1]}", file=file)
    return prepare_and_start(path)


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    results = bench.once("scale", partial(generated, bench, 2_000_000))
    print_table(["2,000,000 pairs", "seconds", "peak GB"], [[n, *r] for n, r in results.items()])
