"""What a run shows as it trains: a progress bar, train.log, curves.csv and TensorBoard's events."""

import sys
import time
from pathlib import Path
from typing import Any, TextIO

import torch
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor
from torch.utils.tensorboard import summary
from tqdm import tqdm

from enzh.files import write_text
from enzh.training.budget import Position
from enzh.training.loop import Update
from enzh.training.validation import Fit

CURVES_HEADER = "step,seconds,train_loss,valid_loss,valid_bleu"
REPORT_STEPS = 20  # not every step: reading a loss waits for a GPU


def open_curves(path: Path, step: int) -> TextIO:
    """Rows from after the last checkpoint of a killed run go."""
    rows = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    kept = [row for row in rows if (n := row.partition(",")[0]).isdecimal() and int(n) <= step]
    write_text(path, "".join(f"{row}\n" for row in [CURVES_HEADER, *kept]))
    return path.open("a", encoding="utf-8", newline="")


class Log:
    def __init__(self, folder: Path, step: int, tokens: int) -> None:
        self.losses: list[Tensor] = []  # since the last report, which was at this count and time:
        self.tokens, self.time = tokens, time.perf_counter()
        self.file = (folder / "train.log").open("a", encoding="utf-8", errors="backslashreplace")
        self.curves = open_curves(folder / "curves.csv", step)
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

    def say(self, line: str) -> None:
        self.bar.write(line, file=sys.stderr)
        print(line, file=self.file, flush=True)

    def step(self, at: Position, update: Update, progress: float) -> None:
        step, tokens = at.step, at.tokens
        self.bar.update(progress - self.bar.n)
        self.losses.append(update.loss)
        if len(self.losses) < REPORT_STEPS and progress < 1:
            return
        mean, now = torch.stack(self.losses).mean().item(), time.perf_counter()
        speed = (tokens - self.tokens) / (now - self.time)
        self.losses, self.tokens, self.time = [], tokens, now
        figures = {"loss": mean, "learning_rate": update.learning_rate, "tokens_per_second": speed}
        for name, value in figures.items():
            self.event(step, summary=summary.scalar(f"train/{name}", value))
        print(f"{step},{at.seconds:.1f},{mean:.4f},,", file=self.curves, flush=True)
        line = f"step {step}, epoch {update.epoch + 1}, loss {mean:.3f}, {speed:,.0f} tokens/s"
        self.bar.set_postfix_str(line)
        print(line, file=self.file, flush=True)

    def validation(self, at: Position, direction: str, fit: Fit, sources: list[str]) -> None:
        self.event(at.step, summary=summary.scalar(f"valid/bleu/{direction}", fit.bleu))
        # Indented, so that TensorBoard's Markdown shows the text as it is.
        samples = (f"    {a} -> {b}" for a, b in zip(sources[:3], fit.translations, strict=False))
        self.event(at.step, summary=summary.text(f"valid/samples/{direction}", "\n".join(samples)))
        self.say(
            f"step {at.step}, {at.seconds:.0f} s: {direction} valid BLEU {fit.bleu:.2f} "
            "(length penalty {}, segments of {})".format(*fit.decoding)
        )

    def valid_loss(self, at: Position, loss: float, bleu: float) -> None:
        self.event(at.step, summary=summary.scalar("valid/loss", loss))
        print(f"{at.step},{at.seconds:.1f},,{loss:.4f},{bleu:.2f}", file=self.curves, flush=True)

    def close(self) -> None:
        self.bar.close()
        self.events.close()
        self.curves.close()
        self.file.close()
