"""What a run shows as it trains: a progress bar, train.log, curves.csv and TensorBoard's events."""

import csv
import io
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor
from torch.utils.tensorboard import summary
from tqdm import tqdm

from enzh.core.loop import Update
from enzh.storage.files import write_text
from enzh.storage.run_folder import read_rows
from enzh.training.budget import Position
from enzh.training.validation import Fit

COLUMNS = ["step", "seconds", "train_loss", "valid_loss", "valid_bleu"]
REPORT_STEPS = 20  # not every step: reading a loss waits for a GPU


class CurvesFile:
    """curves.csv. A further loss adds a column when it first appears."""

    def __init__(self, path: Path, step: int) -> None:
        self.path = path
        rows = read_rows(path)
        self.columns = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
        # A killed run has rows from after its last checkpoint.
        self.rewrite([row for row in rows if int(row["step"]) <= step])

    def rewrite(self, rows: list[dict[str, str]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_text(self.path, text.getvalue())

    def add(self, at: Position, figures: dict[str, str]) -> None:
        if new_columns := [name for name in figures if name not in self.columns]:
            self.columns += new_columns
            self.rewrite(read_rows(self.path))
        row = {"step": str(at.step), "seconds": f"{at.seconds:.1f}", **figures}
        with self.path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self.columns, lineterminator="\n").writerow(row)


class Log:
    def __init__(self, folder: Path, step: int, tokens: int) -> None:
        self.losses: dict[str, list[Tensor]] = defaultdict(list)  # since the last report
        self.reported_tokens = tokens
        self.reported_time = time.perf_counter()
        self.file = (folder / "train.log").open("a", encoding="utf-8", errors="backslashreplace")
        self.curves = CurvesFile(folder / "curves.csv", step)
        # Not SummaryWriter, whose thread would answer a full disk with a traceback.
        name = f"events.out.tfevents.{time.time():.6f}"
        self.events = RecordWriter((folder / name).open("wb", buffering=0))
        self.event(0, file_version="brain.Event:2")
        # Figures from after the last checkpoint of a killed run are replaced, not doubled.
        self.event(step + 1, session_log=SessionLog(status=SessionLog.START))
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self.bar = tqdm(total=1.0, bar_format=layout, disable=None, leave=False)

    def event(self, step: int, **content: Any) -> None:
        self.events.write(Event(wall_time=time.time(), step=step, **content).SerializeToString())

    def scalar(self, step: int, tag: str, value: float) -> None:
        self.event(step, summary=summary.scalar(tag, value))

    def say(self, line: str) -> None:
        self.bar.write(line, file=sys.stderr)
        print(line, file=self.file, flush=True)

    def step(self, at: Position, update: Update, progress: float) -> None:
        """Note a step's losses, and every so often report their means."""
        self.bar.update(progress - self.bar.n)
        for name, loss in update.losses.items():
            self.losses[name].append(loss)
        if len(self.losses["train"]) < REPORT_STEPS and progress < 1:
            return
        means = {name: torch.stack(each).mean().item() for name, each in self.losses.items()}
        now = time.perf_counter()
        speed = (at.tokens - self.reported_tokens) / (now - self.reported_time)
        self.losses.clear()
        self.reported_tokens, self.reported_time = at.tokens, now

        self.curves.add(at, {f"{name}_loss": f"{mean:.4f}" for name, mean in means.items()})
        for name, mean in means.items():
            self.scalar(at.step, "train/loss" if name == "train" else f"train/{name}_loss", mean)
        self.scalar(at.step, "train/learning_rate", update.learning_rate)
        self.scalar(at.step, "train/tokens_per_second", speed)
        line = f"step {at.step}, epoch {update.epoch + 1}, loss {means['train']:.3f}, "
        line += f"{speed:,.0f} tokens/s"
        self.bar.set_postfix_str(line)
        print(line, file=self.file, flush=True)

    def valid_translations(
        self, at: Position, direction: str, fit: Fit, sources: list[str]
    ) -> None:
        self.scalar(at.step, f"valid/bleu/{direction}", fit.bleu)
        # Indented, so that TensorBoard's Markdown shows the text as it is.
        samples = (f"    {a} -> {b}" for a, b in zip(sources[:3], fit.translations, strict=False))
        self.event(at.step, summary=summary.text(f"valid/samples/{direction}", "\n".join(samples)))
        length_penalty, segment_tokens = fit.decoding
        self.say(
            f"step {at.step}, {at.seconds:.0f} s: {direction} valid BLEU {fit.bleu:.2f} "
            f"(length penalty {length_penalty}, segments of {segment_tokens})"
        )

    def valid_loss(self, at: Position, loss: float, bleu: float | None) -> None:
        self.scalar(at.step, "valid/loss", loss)
        figures = {"valid_loss": f"{loss:.4f}"}
        if bleu is not None:
            figures["valid_bleu"] = f"{bleu:.2f}"
        self.curves.add(at, figures)

    def close(self) -> None:
        self.bar.close()
        self.events.close()
        self.file.close()
