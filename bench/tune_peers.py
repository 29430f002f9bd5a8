"""Tune each peer on the cmn valid split, one change at a time (about an hour).

A change is kept if it scores better. Each trial gets one thread, for the same processor time.
"""

import os
from functools import partial
from typing import Any

import peers
from harness import Bench, Result, parser, print_table

MINUTES = 4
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


def trial(bench: Bench, peer: str, setting: peers.Setting) -> Result:
    model, speed = peers.train(bench.work / "peers", peer, setting, MINUTES)
    return {"valid": bench.bleu(peers.translate(model, "valid", 1), "cmn", "valid"), "speed": speed}


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench, os.environ["OMP_NUM_THREADS"] = Bench(flags.splits, flags.work), "1"
    peers.prepare(bench.splits / "cmn", bench.work / "peers")
    for peer, changes in CHANGES.items():
        best, best_bleu, rows = peers.Setting(), -1.0, []
        for change in changes:
            setting = best._replace(**change)
            result = bench.once(f"tune-{peer}-{setting}", partial(trial, bench, peer, setting))
            if is_kept := result["valid"] > best_bleu:
                best, best_bleu = setting, result["valid"]
            rows.append([change, result["speed"], result["valid"], "kept" * is_kept])
        print_table([peer, "target tokens/s", "valid BLEU", ""], rows)
        print(repr(best), end="\n\n")
