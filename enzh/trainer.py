"""The training loop: steps until the budget is spent, with validation and saving on the way."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from enzh.batches import Examples
from enzh.checkpoint import Checkpoint
from enzh.clean import Pair
from enzh.cli import stop_requests
from enzh.device import computes_in_fp16
from enzh.errors import UserError
from enzh.log import Log
from enzh.loss import SmoothedCrossEntropy
from enzh.optimizer import build_optimizers, learning_rate_factor
from enzh.settings import Settings
from enzh.team import Team
from enzh.translator import Translator
from enzh.validation import fit_decoding, valid_sample, validation_count

FIRST_SAVE_SECONDS, SAVE_SECONDS = 5, 60
MAX_LAP_SECONDS = 60  # a step that seems longer was asleep, and should not spend the budget


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    closing_seconds: float = 0.0  # what the last validation took
    best_bleu: float = -1.0
    stale: int = 0  # validations since the best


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
        is_scaled = computes_in_fp16(device, dtype, self.settings.arch)  # or small gradients vanish
        self.scaler = torch.GradScaler(device.type, enabled=is_scaled)
        self.at = Position(**checkpoint.training.get("position", {}))
        for i, state in enumerate(checkpoint.training.get("optimizers", [])):
            self.optimizers[i].load_state_dict(state)
        self.epoch_steps = len(self.deal(epoch=0))  # the same in every epoch
        self.clock = time.monotonic()
        if self.progress() >= 1:
            raise UserError(f"{folder} has spent its budget; to go on, give a larger total budget")
        if self.is_out_of_patience():
            raise UserError(f"{folder} has stopped improving; to go on, give a larger --patience")

    def deal(self, epoch: int) -> list[np.ndarray]:
        settings = self.settings
        seed = (settings.seed, epoch)
        return self.examples.epoch(seed, settings.batch_tokens, settings.batch_sentences)

    def batches(self) -> Iterator[np.ndarray]:
        """The order depends on the seed alone, so a resumed run finds its place again."""
        while True:
            epoch, done = divmod(self.at.step, self.epoch_steps)
            yield from self.deal(epoch)[done:]

    def lap(self) -> float:
        """Add the seconds since the last lap to the run's, and return them."""
        before, self.clock = self.clock, time.monotonic()
        seconds = min(self.clock - before, MAX_LAP_SECONDS)
        self.at.seconds += seconds
        return seconds

    def progress(self) -> float:
        """The share of the budget that is spent. Of minutes, the last are kept for closing."""
        if self.settings.minutes:
            return (self.at.seconds + self.at.closing_seconds) / (60 * self.settings.minutes)
        return self.at.step / (self.settings.steps or self.settings.epochs * self.epoch_steps)

    def is_out_of_patience(self) -> bool:
        return 0 < self.settings.patience <= self.at.stale

    def loss(self, examples: np.ndarray) -> torch.Tensor:
        batch = self.examples.batch(examples, self.device)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.network(batch.source, batch.target, batch.lengths, batch.positions)
            return SmoothedCrossEntropy.apply(logits, batch.labels, self.settings.label_smoothing)

    def step(self, examples: np.ndarray, rate_factor: float) -> torch.Tensor:
        """Update the weights from one batch, and return this process's estimate of the loss."""
        team, tokens = self.team, self.examples.count_tokens(examples)
        torch.manual_seed(hash((self.settings.seed, self.at.step, team.rank)))  # for dropout
        parts, loss = team.size * self.settings.accumulate, torch.zeros((), device=self.device)
        for part in range(team.rank, parts, team.size):  # their gradients add up
            share = examples[part::parts]
            # A process left without an example must still take part: it counts one for nothing.
            weight = team.size / tokens if len(share) else 0.0
            part_loss = weight * self.loss(share if len(share) else examples[:1])
            self.scaler.scale(part_loss).backward()
            loss += part_loss.detach()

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
        return loss

    def validate(self, log: Log) -> None:
        """Score the valid pairs, fit the decoding, and keep the best model so far."""
        self.check_weights()
        translator = Translator([self.checkpoint], self.device, self.dtype)
        scores = []
        for direction in self.checkpoint.directions if self.valid else []:
            decoding, bleu, output = fit_decoding(translator, self.valid, direction)
            self.checkpoint.decodings[direction] = decoding
            scores.append(bleu)
            sources = [pair.side(direction[:2]) for pair in self.valid[:3]]
            samples = [" -> ".join(pair) for pair in zip(sources, output, strict=False)]
            log.validation(self.at.step, direction, bleu, samples)
            log.say(
                f"step {self.at.step}, {self.at.seconds:.0f} s: {direction} valid BLEU {bleu:.2f} "
                f"(length penalty {decoding.length_penalty}, pieces of {decoding.piece_tokens})"
            )
        bleu = sum(scores) / max(1, len(scores))  # with no valid pairs, the newest is the best
        self.at.stale = self.at.stale + 1 if scores and bleu <= self.at.best_bleu else 0
        if bleu >= self.at.best_bleu:
            self.at.best_bleu = bleu
            self.save("best.pt")

    def check_weights(self) -> None:
        if not all(weights.isfinite().all() for weights in self.network.parameters()):
            raise UserError(
                f"training diverged by step {self.at.step}, and no checkpoint was replaced; "
                "lower --learning_rate and --muon_learning_rate"
            )

    def save(self, name: str) -> None:
        self.check_weights()
        optimizers = [optimizer.state_dict() for optimizer in self.optimizers]
        state = {"position": asdict(self.at), "optimizers": optimizers} if name == "last.pt" else {}
        replace(self.checkpoint, training=state).save(self.folder / name)

    def train(self, started: float, log: Log | None) -> bool:
        """Return whether the run has ended, and was not stopped. The leader alone has the log."""
        at, settings = self.at, self.settings
        next_save, parts = at.seconds + FIRST_SAVE_SECONDS, validation_count(settings)
        progress = self.team.agree(self.progress())
        at.seconds += self.clock - started  # reading the data counts too
        with stop_requests() as stop:
            for examples in self.batches():
                epoch = at.step // self.epoch_steps
                factor = learning_rate_factor(settings, at.step, epoch, progress)
                loss = self.step(examples, factor)
                self.lap()
                part = int(progress * parts)
                progress, stopping = min(1, self.progress()), stop.is_set()
                if log:
                    rate = factor * settings.learning_rate
                    log.step(at.step, epoch, at.tokens, loss, rate, progress)
                    if int(progress * parts) > part:
                        self.validate(log)
                        at.closing_seconds = self.lap()
                        next_save = 0  # so that a resumed run knows the BLEU of best.pt
                    progress = 1 if self.is_out_of_patience() else progress
                    if at.seconds > next_save or progress == 1 or stopping:
                        self.save("last.pt")
                        next_save = at.seconds + SAVE_SECONDS
                progress, stopping = self.team.agree((progress, stopping))
                if progress == 1 or stopping:
                    break
        return progress == 1
