"""The training loop: for each batch, the loss, its gradient, and a step of the optimisers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from enzh.core.batches import Examples
from enzh.core.loss import LOSSES, Losses, Sample, sample_tokens, token_losses
from enzh.core.optimizer import build_optimizers, learning_rate_factor
from enzh.core.settings import Settings
from enzh.model import Network


class Update(NamedTuple):
    """What one step did."""

    epoch: int
    tokens: int
    losses: Losses  # for each token
    learning_rate: float


class Processes(NamedTuple):
    """Several processes that train one network. Each takes a share of every batch."""

    rank: int
    size: int
    sum_gradients: Callable[[Network], None]


class Trainer:
    def __init__(
        self,
        network: Network,
        examples: Examples,
        settings: Settings,
        dtype: torch.dtype,
        further_losses: Callable[[int], Losses] | None = None,
        processes: Processes | None = None,
    ) -> None:
        """`further_losses` is told how many tokens a batch has, and returns sums over as many."""
        self.network = network
        self.examples = examples
        self.settings = settings
        self.dtype = dtype
        self.further_losses = further_losses
        self.processes = processes
        self.device = network.output.weight.device
        self.optimizers = build_optimizers(network, settings)
        # In fp16 small gradients vanish, unless the loss is scaled up. Elsewhere this does nothing.
        is_fp16 = computes_in_fp16(network, self.device, dtype)
        self.scaler = torch.GradScaler(self.device.type, enabled=is_fp16)
        self.scaler.scale(torch.ones((), device=self.device))  # a process may never get a loss
        self.epoch_steps = len(self.batches(epoch=0))  # the same in every epoch
        self.token_counts = examples.label_counts(network.config.vocab_size)

    def train(self, step: int, progress: Callable[[], float]) -> Iterator[Update]:
        """Go on from `step` until `progress`, the share of the budget that is spent, reaches 1."""
        self.network.train()
        while True:
            epoch, done = divmod(step, self.epoch_steps)
            for batch in self.batches(epoch)[done:]:
                if progress() >= 1:
                    return
                losses = self.backward(batch, step)
                factor = learning_rate_factor(self.settings, step, epoch, progress())
                self.update_parameters(factor)
                step += 1
                tokens = self.examples.count_tokens(batch)
                yield Update(epoch, tokens, losses, factor * self.settings.learning_rate)

    def batches(self, epoch: int) -> list[np.ndarray]:
        """Deal out an epoch. It depends on the seed alone, so a resumed run goes on exactly."""
        settings = self.settings
        seed = settings.seed, epoch
        batches = self.examples.epoch(seed, settings.batch_tokens, settings.batch_sentences)
        if epoch == 0 and settings.curriculum == "short_first":
            batches.sort(key=self.examples.is_long)  # attention is learned sooner on short pairs
        return batches

    def backward(self, batch: np.ndarray, step: int) -> Losses:
        """Take the gradient of the batch's losses for each token, and return those."""
        seed: tuple[int, ...] = (self.settings.seed, step, 0)
        tokens, sample = self.examples.count_tokens(batch), self.sample(batch, seed)
        if self.processes:
            batch = batch[self.processes.rank :: self.processes.size]
            seed = (*seed, self.processes.rank)
        torch.manual_seed(hash(seed))  # for dropout

        totals: Losses = defaultdict(lambda: torch.zeros((), device=self.device))
        parts = self.settings.accumulate  # in parts, a batch needs less memory
        for part in range(min(parts, len(batch))):
            losses = self.losses(batch[part::parts], sample)
            loss = torch.stack(list(losses.values())).sum() * (1 / tokens)
            self.scaler.scale(loss).backward()  # gradients add up
            for name, value in losses.items():
                totals[name] += value.detach()
        if self.processes:
            self.processes.sum_gradients(self.network)
        return {name: total / self.examples.count_tokens(batch) for name, total in totals.items()}

    def sample(self, batch: np.ndarray, seed: tuple[int, ...]) -> Sample | None:
        """Return the tokens to take the softmax over, or None for all of them."""
        if not self.settings.sampled_softmax:
            return None
        labels, rng = self.examples.labels(batch), np.random.default_rng(seed)
        return sample_tokens(labels, self.token_counts, self.settings.sampled_softmax, rng)

    def losses(self, indices: np.ndarray, sample: Sample | None) -> Losses:
        """Return each loss, summed over the target tokens of these examples."""
        batch = self.examples.batch(indices, self.device)
        losses_of = LOSSES.get(self.network.config.arch, token_losses)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            losses = losses_of(self.network, batch, sample, self.settings.label_smoothing)
            if self.further_losses:
                losses |= self.further_losses(self.examples.count_tokens(indices))
        return losses

    def update_parameters(self, lr_factor: float) -> None:
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimizer in self.optimizers:
            if self.scaler.is_enabled():  # after an overflow in any gradient, neither steps
                optimizer.found_inf = (~norm.isfinite()).float()  # type: ignore[attr-defined]
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * lr_factor
            optimizer.step()
            optimizer.zero_grad()
        self.scaler.update()


def uses_cudnn(network: nn.Module, device: torch.device) -> bool:
    return device.type == "cuda" and any(isinstance(m, nn.RNNBase) for m in network.modules())


def computes_in_fp16(network: nn.Module, device: torch.device, dtype: torch.dtype) -> bool:
    """Whether fp16 is at work. cuDNN's recurrent layers take it even when asked for bf16."""
    return dtype == torch.float16 or (dtype == torch.bfloat16 and uses_cudnn(network, device))
