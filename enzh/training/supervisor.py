"""What happens between the loop's steps: keeping time, logging, validating, saving, stopping."""

from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from itertools import compress

import torch

from enzh.data.history import seen_by
from enzh.decoding.translator import Translator
from enzh.errors import UserError, notify
from enzh.evaluation.candidates import mean_loss
from enzh.files import InUse
from enzh.runs import RunFolder
from enzh.signals import stop_requests
from enzh.training import record
from enzh.training.budget import Budget, Position
from enzh.training.distributed import DistributedTrainer, broadcast, rank, world_size
from enzh.training.job import Job
from enzh.training.log import Log
from enzh.training.loop import Update
from enzh.training.rehearsal import RehearsingTrainer
from enzh.training.settings import Settings
from enzh.training.validation import fit_decoding, valid_sample, validation_count

FIRST_SAVE_SECONDS, SAVE_SECONDS = 5, 60


class Supervisor:
    def __init__(self, job: Job, run: RunFolder, device: torch.device, dtype: torch.dtype) -> None:
        self.job, self.checkpoint, self.run = job, job.checkpoint, run
        self.settings = settings = Settings.of(self.checkpoint.run.settings)
        valid = job.data.pairs("valid")
        is_new = seen_by(self.checkpoint).are_new(valid)  # its parent may have trained on some
        self.valid = valid_sample(list(compress(valid, is_new)), settings.minutes)
        kind = DistributedTrainer if world_size() > 1 else RehearsingTrainer
        self.trainer = kind(self.checkpoint.network.to(device), job.examples, settings, dtype)
        if settings.rehearsal:
            self.trainer.rehearse(self.checkpoint)
        for i, state in enumerate(self.checkpoint.training.get("optimizers", [])):
            self.trainer.optimizers[i].load_state_dict(state)
        self.position = Position(**self.checkpoint.training.get("position", {}))
        self.budget = Budget(settings, self.trainer.epoch_steps, self.position)
        self.progress = self.budget.progress()  # as every process knows it
        self.next_save = self.position.seconds + FIRST_SAVE_SECONDS
        if self.progress >= 1:
            raise UserError(f"{run} has spent its budget; to go on, give a larger total budget")
        if self.budget.is_out_of_patience():
            raise UserError(f"{run} has stopped improving; to go on, give a larger --patience")

    def train(self, started: float) -> bool:
        """Return whether the run has ended, and was not stopped."""
        at = self.position
        at.seconds += self.budget.clock - started  # reading the data counts too
        if rank() > 0:
            return self.take_steps(None)
        with self.run.claim(), ExitStack() as stack:
            record.write_record(
                self.run.path, self.checkpoint.run
            )  # first: it marks the rest as ours
            log = stack.enter_context(closing(Log(self.run.path, at.step, at.tokens)))
            where = f"{self.trainer.device} in {str(self.trainer.dtype).removeprefix('torch.')}"
            log.say(f"Training {self.run} for {self.settings.budget()} on {where}:\n{self.job}")
            if not self.take_steps(log):
                return False
            if self.budget.is_out_of_patience():
                log.say(f"Stopped early: no gain in {at.stale} validations.")
            log.say(
                f"Done in {at.seconds:.0f} s, at {at.tokens / at.seconds:,.0f} target tokens/s."
            )
        return True

    def take_steps(self, log: Log | None) -> bool:
        with stop_requests() as stop:
            for update in self.trainer.train(self.position.step, lambda: self.progress):
                stopping = stop.is_set()
                if log:
                    self.after_step(update, log, stopping)
                self.progress, stopping = broadcast((self.progress, stopping))
                if stopping:
                    break
        return self.progress == 1

    def after_step(self, update: Update, log: Log, stopping: bool) -> None:
        at, parts = self.position, validation_count(self.settings)
        at.step, at.tokens = at.step + 1, at.tokens + update.tokens
        self.budget.lap()
        before, self.progress = self.progress, self.budget.progress()
        log.step(at, update, self.progress)
        if int(self.progress * parts) > int(before * parts):
            self.validate(log)
            at.closing_seconds = self.budget.lap()
            self.next_save = 0  # so that a resumed run knows the BLEU of best.pt
        if self.budget.is_out_of_patience():
            self.progress = 1
        if at.seconds > self.next_save or stopping:
            self.save("last.pt")
            self.next_save = at.seconds + SAVE_SECONDS

    def validate(self, log: Log) -> None:
        """Score the valid pairs, fit the decoding, and keep the best model so far."""
        self.check_weights()
        at, trainer, scores = self.position, self.trainer, []
        plain = self.settings.plain
        translator = Translator([self.checkpoint], trainer.device, trainer.dtype, plain=plain)
        for direction in self.checkpoint.directions if self.valid else []:
            fit = fit_decoding(translator, self.valid, direction)
            self.checkpoint.decodings[direction] = fit.decoding
            scores.append(fit.bleu)
            log.validation(at, direction, fit, [pair.side(direction.source) for pair in self.valid])
        bleu = sum(scores) / max(1, len(scores))  # with no valid pairs, the newest is the best
        if scores and (loss := mean_loss(translator, self.valid, self.checkpoint.directions)):
            log.valid_loss(at, loss, bleu)
        at.stale = at.stale + 1 if scores and bleu <= at.best_bleu else 0
        if bleu >= at.best_bleu and self.save("best.pt"):
            at.best_bleu = bleu

    def check_weights(self) -> None:
        if not all(weights.isfinite().all() for weights in self.checkpoint.network.parameters()):
            raise UserError(
                f"training diverged by step {self.position.step}, and no checkpoint was replaced; "
                "lower --learning_rate and --muon_learning_rate"
            )

    def save(self, name: str) -> bool:
        self.check_weights()
        optimizers = [optimizer.state_dict() for optimizer in self.trainer.optimizers]
        state = self.checkpoint.training | {"optimizers": optimizers}
        state["position"] = asdict(self.position)
        saved = replace(self.checkpoint, training=state if name == "last.pt" else {})
        try:
            saved.save(self.run.path / name)
        except InUse as error:
            if name == "last.pt" and self.progress == 1:  # no later save makes up for it
                raise
            notify(f"{error.filename} was not renewed: {error.strerror}. Training goes on.")
            return False
        record.keep_model_py(self.run.path)
        return True
