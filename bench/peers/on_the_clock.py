"""Run `eole train` for a number of seconds. Start it with the Python of Eole's environment.

Eole counts its budget in steps. This gives it what enzh has: a learning rate that falls to zero
as the time runs out. Its clock starts at the first batch, so its start-up is free.
"""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from eole.bin.main import main
from eole.trainer import Trainer
from eole.utils import optimizers

config, seconds = Path(sys.argv[1]), float(sys.argv[2])
progress = 0.0
train = Trainer.train


def until_deadline(batches: Iterable[Any]) -> Iterator[Any]:
    global progress
    start, counted_from, tokens = 0.0, 0.0, 0
    for step, (batch, bucket) in enumerate(batches):
        start = start or time.perf_counter()
        progress = (time.perf_counter() - start) / seconds
        if progress >= 1:
            break
        if step == 20:  # the first steps compile kernels, so they do not count towards its speed
            counted_from, tokens = progress, 0
        tokens += int(batch["tgtlen"].sum()) - len(batch["tgtlen"])  # all but the start tokens
        yield batch, bucket
    speed = tokens / seconds / (progress - counted_from)
    config.with_suffix(".speed").write_text(json.dumps(round(speed)))


def linear_decay(step: int, warmup_steps: int, train_steps: int) -> float:
    return min(1, step / warmup_steps) * (1 - progress)


def train_on_the_clock(self: Any, train_iter: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
    return train(self, until_deadline(train_iter), *args, **kwargs)


optimizers.cosine_decay = linear_decay
Trainer.train = train_on_the_clock
sys.argv = ["eole", "train", "-config", str(config)]
main()
