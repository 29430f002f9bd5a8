"""What a run shows as it trains: a progress bar, train.log and TensorBoard's events."""

import sys
import threading
import time
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

REPORT_STEPS = 20  # not every step: reading a loss waits for a GPU


def ignore_failed_writes(failure: threading.ExceptHookArgs) -> None:
    """On a full disk TensorBoard's thread would print a traceback; its writer tells us anyway."""
    if not isinstance(failure.exc_value, OSError):
        threading.__excepthook__(failure)


class Log:
    def __init__(self, folder: Path, step: int, tokens: int) -> None:
        self.losses: list[Tensor] = []  # since the last report, which was at this count and time:
        self.tokens, self.time = tokens, time.perf_counter()
        self.file = (folder / "train.log").open("a", encoding="utf-8", errors="backslashreplace")
        threading.excepthook = ignore_failed_writes
        # Figures from after the last checkpoint of a killed run are replaced, not doubled.
        self.board = SummaryWriter(str(folder), purge_step=step + 1, flush_secs=10)
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self.bar = tqdm(total=1.0, bar_format=layout, disable=None, leave=False)

    def say(self, line: str) -> None:
        self.bar.write(line, file=sys.stderr)
        print(line, file=self.file, flush=True)

    def step(
        self, step: int, epoch: int, tokens: int, loss: Tensor, rate: float, progress: float
    ) -> None:
        self.bar.update(progress - self.bar.n)
        self.losses.append(loss)
        if len(self.losses) < REPORT_STEPS and progress < 1:
            return
        mean, now = torch.stack(self.losses).mean().item(), time.perf_counter()
        speed = (tokens - self.tokens) / (now - self.time)
        self.losses, self.tokens, self.time = [], tokens, now
        figures = {"loss": mean, "learning_rate": rate, "tokens_per_second": speed}
        for name, value in figures.items():
            self.board.add_scalar(f"train/{name}", value, step)
        line = f"step {step}, epoch {epoch + 1}, loss {mean:.3f}, {speed:,.0f} tokens/s"
        self.bar.set_postfix_str(line)
        print(line, file=self.file, flush=True)

    def validation(self, step: int, direction: str, bleu: float, samples: list[str]) -> None:
        self.board.add_scalar(f"valid/bleu/{direction}", bleu, step)
        # Indented, so that TensorBoard's Markdown shows the text as it is.
        text = "\n".join(f"    {line}" for line in samples)
        self.board.add_text(f"valid/samples/{direction}", text, step)

    def close(self) -> None:
        self.bar.close()
        self.board.close()
        self.file.close()
