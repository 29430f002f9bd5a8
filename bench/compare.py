"""enzh beside Eole, the better of the tuned peers, on the cmn splits (about 30 minutes).

Installs it in an environment of its own, and draws docs/bleu-by-minutes.png.
"""

from functools import partial
from pathlib import Path

import peers
from harness import ROOT, Bench, Result, parser, print_table
from matplotlib.figure import Figure

MINUTES = (0.25, 0.5, 1, 2, 10)


def ours(bench: Bench, minutes: float) -> Result:
    """Also with --plain, since the peers have no guard against repeats."""
    result = bench.train("cmn", minutes)
    run = Path(result["run"])
    plain = partial(bench.score, run, "cmn", "test", "--plain")
    return result | bench.once(f"{run.name}-decoded-plain", lambda: {"plain": plain()})


def theirs(bench: Bench, peer: str, minutes: float) -> Result:
    """Like enzh, it gets the length penalty that is best on valid."""
    model, speed = peers.train(bench.work / "peers", peer, peers.TUNED[peer], minutes)

    def bleu(split: str, penalty: float) -> float:
        return bench.bleu(peers.translate(model, split, penalty), "cmn", split)

    valid, penalty = max((bleu("valid", penalty), penalty) for penalty in (1.0, 1.5))
    return {"speed": f"{speed:,}", "valid": valid, "test": bleu("test", penalty)}


def plot(curves: dict[str, dict[float, Result]], path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, results in curves.items():
        axes.plot(list(results), [result["test"] for result in results.values()], "o-", label=name)
    axes.set(xscale="log", ylim=0, xlabel="minutes of training on two cores", ylabel="test BLEU")
    axes.set_xticks(MINUTES, [f"{minutes:g}" for minutes in MINUTES])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    peers.prepare(bench.splits / "cmn", bench.work / "peers")
    curves: dict[str, dict[float, Result]] = {"enzh": {each: ours(bench, each) for each in MINUTES}}
    curves["Eole, tuned"] = {10: bench.once("eole-10", partial(theirs, bench, "eole", 10))}
    plot(curves, ROOT / "docs" / "bleu-by-minutes.png")
    keys = ["speed", "valid", "test", "plain"]
    rows = [
        [name, minutes, *(result.get(key, "") for key in keys)]
        for name, results in curves.items()
        for minutes, result in results.items()
    ]
    print_table(
        ["system", "minutes", "target tokens/s", "valid BLEU", "test BLEU", "--plain"], rows
    )
