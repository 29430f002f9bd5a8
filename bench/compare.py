"""Each of enzh's networks beside Eole, the better of the tuned peers (under three hours).

Installs Eole apart, downloads the encoder, and draws docs/bleu-by-minutes.png.
"""

from functools import partial
from pathlib import Path
from typing import Any

import peers
from harness import ENCODER, ROOT, Bench, Result, parser, print_table
from matplotlib.figure import Figure

CORPORA = ("cmn", "iwslt14")
MINUTES = (1, 10)
OURS = {
    "BiGRU (default flags)": "",
    "Transformer": "--arch transformer",
    "with --encoder": f"--encoder {ENCODER}",
}
# tune_peers.py tunes on cmn, for four minutes. For other runs, these changes are tried as well.
FOR_A_MINUTE = [{"width": 96, "rate": 0.006}, {"width": 64, "rate": 0.012}]
EOLE_CHANGES: dict[tuple[str, int], list[dict[str, Any]]] = {
    ("cmn", 1): [*FOR_A_MINUTE],
    ("cmn", 10): [],
    ("iwslt14", 1): [*FOR_A_MINUTE],
    ("iwslt14", 10): [{"width": 128, "rate": 0.006}],
}
Results = dict[str, dict[tuple[str, int], Result]]  # of each system, by corpus and minutes


def ours(bench: Bench, flags: str, corpus: str, minutes: int) -> Result:
    return bench.train(corpus, minutes, flags)


def plain(bench: Bench, corpus: str, minutes: int) -> Result:
    """The default network without its text handling: the peers have no guard against repeats."""
    run = Path(bench.train(corpus, minutes)["run"])
    score = partial(bench.score, run, corpus, "test", "--plain")
    return bench.once(f"{run.name}-decoded-plain", lambda: {"test": score()})


def eole_trial(bench: Bench, corpus: str, minutes: int, setting: peers.Setting) -> Result:
    """Like enzh, it gets the length penalty that is best on valid."""
    folder = bench.work / f"peers-{corpus}"
    peers.prepare(bench.splits / corpus, folder)
    model, speed = peers.train(folder, "eole", setting, minutes)

    def bleu(split: str, penalty: float) -> float:
        return bench.bleu(peers.translate(model, split, penalty), corpus, split)

    valid, penalty = max((bleu("valid", penalty), penalty) for penalty in (1.0, 1.5))
    return {"speed": f"{speed:,}", "valid": valid, "test": bleu("test", penalty)}


def eole(bench: Bench, corpus: str, minutes: int) -> Result:
    """Return the trial with the best valid BLEU."""
    trials = []
    for change in [{}, *EOLE_CHANGES[corpus, minutes]]:
        setting = peers.TUNED["eole"]._replace(**change)
        trial = partial(eole_trial, bench, corpus, minutes, setting)
        trials.append(bench.once(f"eole-{corpus}-{minutes}-{setting}", trial))
    return max(trials, key=lambda result: result["valid"])


def plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    for axes, corpus in zip(figure.subplots(1, 2), CORPORA, strict=True):
        for name, runs in results.items():
            axes.plot(MINUTES, [runs[corpus, each]["test"] for each in MINUTES], "o-", label=name)
        axes.set(title=corpus, xticks=MINUTES, ylim=0, xlabel="minutes", ylabel="test BLEU")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    systems = {name: partial(ours, bench, each) for name, each in OURS.items()}
    systems["BiGRU, --plain"] = partial(plain, bench)
    systems["Eole, tuned"] = partial(eole, bench)
    runs = [(corpus, minutes) for corpus in CORPORA for minutes in MINUTES]
    results = {name: {run: system(*run) for run in runs} for name, system in systems.items()}
    plot(results, ROOT / "docs" / "bleu-by-minutes.png")
    header = ["test BLEU", *(f"`{corpus}`, {each} min" for corpus, each in runs)]
    print_table(
        header, [[name, *(row[run]["test"] for run in runs)] for name, row in results.items()]
    )
