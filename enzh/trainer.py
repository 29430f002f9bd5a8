"""The training loop: steps until the budget is spent, with validation and saving on the way."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event

import numpy as np
import torch

from enzh.batches import Examples
from enzh.checkpoint import Checkpoint
from enzh.clean import Pair
from enzh.errors import UserError
from enzh.log import Log
from enzh.loss import SmoothedCrossEntropy
from enzh.optimizer import build_optimizers, learning_rate_factor
from enzh.score import fit_decoding
from enzh.settings import Settings
from enzh.team import Team
from enzh.translator import Translator

VALID_PAIRS = 500
VALID_CHARACTERS = 40_000  # of English, for each minute of the budget
REPORT_STEPS = 20  # not every step: reading a loss waits for a GPU
FIRST_SAVE_SECONDS, SAVE_SECONDS = 5, 60


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    closing_seconds: float = 0.0  # what the last validation and saving took
    best_bleu: float = -1.0


@contextmanager
def stop_requests() -> Iterator[Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that a step or a save is never cut in half."""
    stop = Event()
    previous = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class Trainer:
    def __init__(
        self,
        checkpoint: Checkpoint,
        examples: Examples,
        valid: list[Pair],
        folder: Path,
        device: torch.device,
        dtype: torch.dtype,
        team: Team,
    ) -> None:
        self.checkpoint, self.examples, self.folder = checkpoint, examples, folder
        self.device, self.dtype, self.team = device, dtype, team
        self.settings = Settings(**checkpoint.run["settings"])
        self.valid = valid_sample(valid, self.settings.minutes)
        self.network = team.share(checkpoint.network.to(device).train())
        self.optimizers = build_optimizers(checkpoint.network, self.settings, dtype)
        # Small gradients vanish in fp16 unless the loss is scaled up; bf16 has float32's range.
        self.scaler = torch.GradScaler(device.type, enabled=dtype == torch.float16)
        self.at = Position(**checkpoint.training.get("position", {}))
        for optimizer, state in zip(
            self.optimizers, checkpoint.training.get("optimizers", []), strict=False
        ):
            optimizer.load_state_dict(state)
        self.epoch_steps = len(self.deal(epoch=0))  # the same in every epoch

    def deal(self, epoch: int) -> list[np.ndarray]:
        settings = self.settings
        seed = (settings.seed, epoch)
        return self.examples.epoch(seed, settings.batch_tokens, settings.batch_sentences)

    def batches(self) -> Iterator[np.ndarray]:
        """The order depends on the seed alone, so a resumed run finds its place again."""
        while True:
            epoch, done = divmod(self.at.step, self.epoch_steps)
            yield from self.deal(epoch)[done:]

    def progress(self) -> float:
        """The share of the budget that is spent. Of minutes, the last are kept for closing."""
        if self.settings.minutes:
            return (self.at.seconds + self.at.closing_seconds) / (60 * self.settings.minutes)
        return self.at.step / (self.settings.steps or self.settings.epochs * self.epoch_steps)

    def step(self, examples: np.ndarray, rate_factor: float) -> torch.Tensor:
        """Update the weights from one batch, and return this process's estimate of the loss."""
        team, tokens = self.team, self.examples.count_tokens(examples)
        torch.manual_seed(hash((self.settings.seed, self.at.step, team.rank)))  # for dropout
        share = examples[team.rank :: team.size]
        # A process left without an example must still take part: it counts one for nothing.
        weight = team.size / tokens if len(share) else 0.0
        batch = self.examples.batch(share if len(share) else examples, self.device)

        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.network(batch.source, batch.target, batch.lengths, batch.positions)
            loss = weight * SmoothedCrossEntropy.apply(
                logits, batch.labels, self.settings.label_smoothing
            )
        self.scaler.scale(loss).backward()

        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * rate_factor
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
        self.at.step += 1
        self.at.tokens += tokens
        return loss.detach()

    def validate(self, log: Log) -> None:
        """Score the valid pairs, fit the decoding, and keep the best model so far."""
        translator = Translator(self.checkpoint, self.device, self.dtype)
        scores = []
        for direction in self.checkpoint.directions if self.valid else []:
            language, into = direction.split("-")
            sources = [pair.side(language) for pair in self.valid]
            references = [pair.side(into) for pair in self.valid]
            decoding, bleu, output = fit_decoding(translator, sources, references, direction)
            self.checkpoint.decodings[direction] = decoding
            scores.append(bleu)
            samples = [" -> ".join(pair) for pair in zip(sources[:3], output, strict=False)]
            log.validation(self.at.step, direction, bleu, samples)
            log.say(
                f"step {self.at.step}, {self.at.seconds:.0f} s: {direction} valid BLEU {bleu:.2f} "
                f"(length penalty {decoding.length_penalty}, pieces of {decoding.piece_tokens})"
            )
        bleu = sum(scores) / max(1, len(scores))  # with no valid pairs, the newest is the best
        if bleu >= self.at.best_bleu:
            self.at.best_bleu = bleu
            self.save("best.pt")

    def save(self, name: str) -> None:
        if not all(weights.isfinite().all() for weights in self.network.parameters()):
            raise UserError(
                f"training diverged by step {self.at.step}, and no checkpoint was replaced; "
                "lower --learning_rate and --muon_learning_rate"
            )
        optimizers = [optimizer.state_dict() for optimizer in self.optimizers]
        training = {"position": asdict(self.at), "optimizers": optimizers}
        replace(self.checkpoint, training=training if name == "last.pt" else {}).save(
            self.folder / name
        )

    def train(self, started: float, log: Log | None) -> bool:
        """Return whether the budget was spent, and not a stop requested. The leader has the log."""
        at, settings = self.at, self.settings
        started -= at.seconds
        next_save = at.seconds + FIRST_SAVE_SECONDS
        parts = validation_count(settings)
        losses, reported, reported_tokens = [], time.monotonic(), at.tokens
        progress = self.team.agree(self.progress())
        with stop_requests() as stop:
            for examples in self.batches():
                epoch, part = at.step // self.epoch_steps, int(progress * parts)
                factor = learning_rate_factor(settings, at.step, epoch, progress)
                losses.append(self.step(examples, factor))
                now = time.monotonic()
                at.seconds = now - started
                progress, stopping = self.team.agree((self.progress(), stop.is_set()))

                if log is None:
                    losses.clear()
                else:
                    log.advance(progress)
                    if len(losses) == REPORT_STEPS or progress >= 1:
                        speed = (at.tokens - reported_tokens) / (now - reported)
                        loss = torch.stack(losses).mean().item()
                        log.training(at.step, epoch, loss, factor * settings.learning_rate, speed)
                        losses, reported, reported_tokens = [], now, at.tokens
                    is_due = int(progress * parts) > part and not stopping
                    if is_due or progress >= 1:
                        self.validate(log)
                        at.closing_seconds = time.monotonic() - now
                    if at.seconds > next_save or progress >= 1 or stopping:
                        self.save("last.pt")
                        next_save = at.seconds + SAVE_SECONDS
                if progress >= 1 or stopping:
                    break
        return progress >= 1


def valid_sample(valid: list[Pair], minutes: float) -> list[Pair]:
    """Evenly spaced pairs: so few that translating them leaves a short run time to train."""
    excess = len(valid) / VALID_PAIRS
    if minutes:
        excess = max(excess, sum(len(pair.en) for pair in valid) / (VALID_CHARACTERS * minutes))
    return valid[:: max(1, math.ceil(excess))]


def validation_count(settings: Settings) -> int:
    """Validating takes time from training, so a short run does it only twice."""
    if settings.minutes:
        return min(20, 2 + int(settings.minutes / 4))
    return min(20, settings.epochs or 1 + settings.steps // 500)
