"""Each of enzh's networks beside Eole, the better of the tuned peers (under an hour).

Installs Eole apart, and draws docs/bleu-by-minutes.png.
"""

from functools import partial
from pathlib import Path

import peers
from harness import ROOT, Bench, Result, parser, print_table
from matplotlib.figure import Figure

MINUTES = (1, 10)
OURS = {"default flags": "", "--arch transformer": "--arch transformer"}
Results = dict[str, list[Result]]  # of each system, for each of MINUTES


def eole(bench: Bench, minutes: int) -> Result:
    """Like enzh, it gets the length penalty that is best on valid."""
    folder = bench.work / "peers-ted"
    peers.prepare(bench.folder("ted"), folder)
    model, speed = peers.train(folder, "eole", peers.ON_TED[minutes], minutes)

    def bleu(split: str, penalty: float) -> float:
        return bench.bleu(peers.translate(model, split, penalty), "ted", split)

    valid, penalty = max((bleu("valid", penalty), penalty) for penalty in (1.0, 1.5, 2.0))
    return {"speed": f"{speed:,}", "valid": valid, "test": bleu("test", penalty)}


def plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, runs in results.items():
        axes.plot(MINUTES, [run["test"] for run in runs], "o-", label=name)
    axes.set(xticks=MINUTES, ylim=0, xlabel="minutes", ylabel="test BLEU")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    results = {name: [bench.train("ted", x, each) for x in MINUTES] for name, each in OURS.items()}
    results["Eole, tuned"] = [bench.once(f"eole-ted-{x}", partial(eole, bench, x)) for x in MINUTES]
    plot(results, ROOT / "docs" / "bleu-by-minutes.png")
    results["default flags, on cmn"] = [bench.train("cmn", x) for x in MINUTES]
    keys = ("speed", "valid", "test")
    print_table(
        ["", *(f"{key}, {minutes} min" for minutes in MINUTES for key in keys)],
        [[name, *(run[key] for run in runs for key in keys)] for name, runs in results.items()],
    )
