"""Time and peak memory on large corpora (Linux; about 9 minutes)."""

import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import chain
from pathlib import Path

from harness import ROOT, Bench, Result, measure, parser, print_table


def seconds_to_first_checkpoint(data: str) -> float:
    run, start = Path(data, "first"), time.perf_counter()
    command = [sys.executable, ROOT / "translate.py", "--do_train", "--data", data, "--run", run]
    with subprocess.Popen(list(map(str, command))) as process:
        while not (run / "last.pt").exists():
            if process.poll() is not None:
                sys.exit("training failed")
            time.sleep(0.05)
        process.kill()
        return round(time.perf_counter() - start, 1)


def prepare_and_train(corpus: list[Path], *flags: object, stop_after: float = 3600) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        training = ["--do_train", "--device", "cpu", "--data", folder, "--run", f"{folder}/run"]
        preparing = measure("preprocess.py", "--corpus", *corpus, "--data", folder)
        learning = measure("translate.py", *training, *flags, stop_after=stop_after)
        if preparing.pop() or learning.pop() not in (0, 130):
            sys.exit("a script failed")
        first = seconds_to_first_checkpoint(folder)
    return {"preprocess": preparing, "train": learning, "first checkpoint": [first]}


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
    rows = [[name, *chain(*result.values())] for name, result in results.items()]
    print_table(["input", "preprocess, s", "GB", "train, s", "GB", "first checkpoint, s"], rows)
