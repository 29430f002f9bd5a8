"""Time and peak memory on large corpora (Linux; about 8 minutes)."""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

from harness import ROOT, Bench, Result, parser, print_table


def measure(script: str, *flags: object, stop_after: float = 3600) -> list[float]:
    """Return the seconds and the peak resident memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, str(ROOT / script), *map(str, flags)], stdout=sys.stderr
    )
    timer = threading.Timer(stop_after, process.terminate)
    timer.start()
    _, status, usage = os.wait4(process.pid, 0)
    timer.cancel()
    if os.waitstatus_to_exitcode(status) not in (0, 130):
        sys.exit(f"{script} failed")
    return [round(time.perf_counter() - start), round(usage.ru_maxrss * 1024 / 1e9, 2)]


def prepare_and_train(corpus: list[Path], *flags: object, stop_after: float = 3600) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        training = ["--do_train", "--device", "cpu", "--data", folder, "--run", f"{folder}/run"]
        return {
            "preprocess": measure("preprocess.py", "--corpus", *corpus, "--data", folder),
            "train": measure("translate.py", *training, *flags, stop_after=stop_after),
        }


def generated(bench: Bench, count: int) -> Result:
    """Each pair joins two random ones of cmn, so nearly all differ."""
    pairs = list(zip(*(bench.column("cmn", "train", side) for side in ("en", "zh")), strict=True))
    generator, path = random.Random(0), bench.work / "generated.tsv"
    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            first, second = generator.choices(pairs, k=2)
            print(f"{first[0]} {second[0]}\t{first[1]}{second[1]}", file=file)
    return prepare_and_train([path], "--steps", 1)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("corpus", type=Path, nargs="+", help="real corpora, read together")
    flags = arguments.parse_args()
    bench = Bench(flags.splits, flags.work)
    results = {
        f"{count:,} generated pairs, one step": bench.once(
            f"scale-{count}", partial(generated, bench, count)
        )
        for count in (200_000, 2_000_000)
    }
    real = partial(prepare_and_train, flags.corpus, "--direction", "both", stop_after=120)
    results["real corpora, the first 2 minutes of a default run"] = bench.once("scale-real", real)
    rows = [[name, *result["preprocess"], *result["train"]] for name, result in results.items()]
    print_table(["input", "preprocess, s", "GB", "train, s", "GB"], rows)
