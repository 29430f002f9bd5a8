"""Tune each peer on cmn's valid split, and then Eole on ted's (an hour and a half).

On cmn, a change is kept if it scores better. Each trial gets one thread, for the same time.
"""

import os
from typing import Any

import peers
from harness import Bench, Result, parser, print_table

MINUTES = {"cmn": 4, "ted": 2.5}
LENGTH_PENALTY = {"cmn": 1, "ted": 1.5}
QUICK = {"rate": 0.003, "batch_tokens": 500, "input_feeding": False}
CHANGES: dict[str, list[dict[str, Any]]] = {
    "eole": [
        {},
        {"input_feeding": False},
        {"rate": 0.01},
        {"network": "lstm", "deviation": 0.1, **QUICK},
        {"rate": 0.008},
        {"deviation": 0.2},
        {"width": 160},
        {"input_feeding": True},
        {"deviation": 0.05},
        {"network": "transformer", "width": 192, "layers": (2, 1), "deviation": 0.06, **QUICK},
    ],
    "joey": [
        {"deviation": 0.1, **QUICK},
        {"width": 128, "rate": 0.005},
        {"network": "transformer", "width": 128, "layers": (2, 1), "deviation": 0.06, **QUICK},
    ],
}
SHORT = {"max_tokens": 32, "dropout": 0}
TRANSFORMER = {"network": "transformer", "width": 128, "layers": (2, 1), "deviation": 0.06}
ON_TED: list[dict[str, Any]] = [  # each changes the best setting for cmn
    {},
    {"max_tokens": 32},
    {**SHORT, "rate": 0.008, "batch_tokens": 1000},
    {**SHORT, "rate": 0.006, "width": 112},
    {**SHORT, "rate": 0.006, "max_tokens": 24},
    {**SHORT, **TRANSFORMER, "batch_tokens": 1000},
]


def trial(bench: Bench, corpus: str, peer: str, setting: peers.Setting) -> Result:
    def train_and_score() -> Result:
        model, speed = peers.train(bench.work / f"peers-{corpus}", peer, setting, minutes)
        translations = peers.translate(model, "valid", LENGTH_PENALTY[corpus])
        return {"valid": bench.bleu(translations, corpus, "valid"), "speed": speed}

    minutes = MINUTES[corpus]
    return bench.once(f"tune-{corpus}-{peer}-{setting}", train_and_score)


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench, os.environ["OMP_NUM_THREADS"] = Bench(flags.splits, flags.work), "1"
    for corpus in MINUTES:
        peers.prepare(bench.folder(corpus), bench.work / f"peers-{corpus}")
    for peer, changes in CHANGES.items():
        best, best_bleu, rows = peers.Setting(), -1.0, []
        for change in changes:
            setting = best._replace(**change)
            result = trial(bench, "cmn", peer, setting)
            if is_kept := result["valid"] > best_bleu:
                best, best_bleu = setting, result["valid"]
            rows.append([change, result["speed"], result["valid"], "kept" * is_kept])
        print_table([peer, "target tokens/s", "valid BLEU", ""], rows)
        print(repr(best), end="\n\n")
    settings = [peers.TUNED["eole"]._replace(**change) for change in ON_TED]
    rows = [[each, *trial(bench, "ted", "eole", each).values()] for each in settings]
    print_table(["eole, on ted", "valid BLEU", "target tokens/s"], rows)
