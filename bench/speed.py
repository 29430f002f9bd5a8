"""--input with the included model, beside CTranslate2 on its export (ten minutes)."""

import shutil
from pathlib import Path

from harness import Bench, bleu, enzh, measure, parser, print_table

ROUNDS = 2
JOBS = [("flores.tsv", "zh"), ("flores.tsv", "en"), ("tatoeba-test.tsv", "zh")]


def race(bench: Bench, served: Path, pairs: list[list[str]], into: str) -> list[object]:
    """Return each system's seconds, gigabytes and BLEU. They take turns, and the best counts."""
    english, chinese = map(list, zip(*pairs, strict=True))
    sources, references = (english, chinese) if into == "zh" else (chinese, english)
    source, ours, theirs = (bench.work / name for name in ("input", "ours", "theirs"))
    source.write_text("\n".join(sources), "utf-8")
    flags = ["--model", "pretrained", "--direction", "en-zh" if into == "zh" else "zh-en"]
    commands: dict[Path, list[object]] = {
        ours: ["translate.py", "--do_translate", *flags, "--input", source, "--output", ours],
        theirs: ["bench/peers/served.py", served, source, theirs, into],
    }
    times: dict[Path, list[list[float]]] = {ours: [], theirs: []}
    for output in [ours, theirs] * ROUNDS:
        output.unlink(missing_ok=True)
        script, *arguments = commands[output]
        *cost, exit_code = measure(str(script), *arguments)
        if exit_code:
            raise SystemExit(f"{script} failed")
        times[output].append(cost)
    cells: list[object] = []
    for output in (ours, theirs):
        translations = output.read_text("utf-8").splitlines()
        cells += [*min(times[output]), bleu(translations, references, into) if pairs[1:] else ""]
    return cells


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    served = bench.work / "served"
    shutil.rmtree(served, ignore_errors=True)  # it may hold earlier weights
    enzh("translate.py", "--model", "pretrained", "--export", served)
    rows = [
        ["one sentence", *race(bench, served, [["Where is the station?", "车站在哪里？"]], "zh")]
    ]
    for name, into in JOBS:
        pairs = [line.split("\t") for line in (bench.splits / name).read_text("utf-8").splitlines()]
        rows.append([f"{name}, into {into}", *race(bench, served, pairs, into)])
    print_table(["", "enzh: seconds", "GB", "BLEU", "CTranslate2: seconds", "GB", "BLEU"], rows)
