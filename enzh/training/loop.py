"""The training loop: for each batch, the loss, its gradient, and a step of the optimisers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from enzh.data.batches import Examples, send
from enzh.device import computes_in_fp16
from enzh.model import Network
from enzh.training.loss import Sample, cross_entropy, sample_tokens
from enzh.training.optimizer import build_optimizers, learning_rate_factor
from enzh.training.settings import Settings


class Update(NamedTuple):
    epoch: int
    tokens: int
    loss: Tensor  # for each token
    learning_rate: float


class Trainer:
    def __init__(
        self, network: Network, examples: Examples, settings: Settings, dtype: torch.dtype
    ) -> None:
        self.network, self.examples, self.settings, self.dtype = network, examples, settings, dtype
        self.device = network.output.weight.device
        self.optimizers = build_optimizers(network, settings)
        # In fp16 small gradients vanish, unless the loss is scaled up. Elsewhere this does nothing.
        is_fp16 = computes_in_fp16(network, self.device, dtype)
        self.scaler = torch.GradScaler(self.device.type, enabled=is_fp16)
        self.epoch_steps = len(self.batches(epoch=0))  # the same in every epoch
        labels = examples.labels(np.arange(0, len(examples), 1 + len(examples) // 50_000))
        self.counts = np.bincount(labels.ravel(), minlength=network.config.vocab_size)

    def train(self, step: int, progress: Callable[[], float]) -> Iterator[Update]:
        """Go on from `step` until `progress`, the share of the budget that is spent, reaches 1."""
        self.network.train()
        while True:
            epoch, done = divmod(step, self.epoch_steps)
            for batch in self.batches(epoch)[done:]:
                if progress() >= 1:
                    return
                tokens = self.examples.count_tokens(batch)
                seed = self.settings.seed, step, 0
                loss = self.backward(batch, tokens, self.sample(batch, seed), seed)
                factor = learning_rate_factor(self.settings, step, epoch, progress())
                self.update_weights(factor)
                step += 1
                yield Update(epoch, tokens, loss, factor * self.settings.learning_rate)

    def batches(self, epoch: int) -> list[np.ndarray]:
        """Like dropout, they depend on the seed alone, so that a resumed run goes on exactly."""
        sizes = self.settings.batch_tokens, self.settings.batch_sentences
        return self.examples.epoch((self.settings.seed, epoch), *sizes)

    def sample(self, batch: np.ndarray, seed: tuple[int, ...]) -> Sample | None:
        others, rng = self.settings.sampled_softmax, np.random.default_rng(seed)
        return (
            sample_tokens(self.examples.labels(batch), self.counts, others, rng) if others else None
        )

    def loss(self, indices: np.ndarray, sample: Sample | None) -> Tensor:
        batch = self.examples.batch(indices, self.device)
        inputs, labels = (batch.source, batch.target, batch.lengths, batch.positions), batch.labels
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            if sample is None:
                logits = self.network(*inputs)  # (P, V)
            else:
                tokens, corrections = (send(each, self.device) for each in sample)
                logits = self.network(*inputs, tokens).add_(corrections)  # (P, K)
                labels = torch.searchsorted(tokens, labels)
            return cross_entropy(logits, labels, self.settings.label_smoothing)

    def backward(
        self, batch: np.ndarray, tokens: int, sample: Sample | None, seed: tuple[int, ...]
    ) -> Tensor:
        """Take the gradient of the loss for each token. In parts, it needs less memory."""
        torch.manual_seed(hash(seed))
        total, parts = torch.zeros((), device=self.device), self.settings.accumulate
        for part in range(min(parts, len(batch))):
            loss = self.loss(batch[part::parts], sample) * (1 / tokens)
            self.scaler.scale(loss).backward()  # gradients add up
            total += loss.detach()
        return total

    def update_weights(self, rate_factor: float) -> None:
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimizer in self.optimizers:
            if self.scaler.is_enabled():  # after an overflow in any gradient, neither steps
                optimizer.found_inf = (~norm.isfinite()).float()  # type: ignore[attr-defined]
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * rate_factor
            optimizer.step()
            optimizer.zero_grad()
        self.scaler.update()
