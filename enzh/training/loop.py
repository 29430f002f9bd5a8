"""The training loop: for each batch, the loss, its gradient, and a step of the optimisers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from enzh.data.batches import Examples
from enzh.device import computes_in_fp16
from enzh.model import Network
from enzh.training.loss import cross_entropy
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
        self.optimizers = build_optimizers(network, settings, dtype)
        # In fp16 small gradients vanish, unless the loss is scaled up. Elsewhere this does nothing.
        self.scaler = torch.GradScaler(self.device.type, enabled=computes_in_fp16(network, dtype))
        self.epoch_steps = len(self.batches(epoch=0))  # the same in every epoch

    def train(self, step: int, progress: Callable[[], float]) -> Iterator[Update]:
        """Go on from `step` until `progress`, the share of the budget that is spent, reaches 1."""
        self.network.train()
        while True:
            epoch, done = divmod(step, self.epoch_steps)
            for batch in self.batches(epoch)[done:]:
                if progress() >= 1:
                    return
                tokens = self.examples.count_tokens(batch)
                loss = self.backward(batch, tokens, seed=(self.settings.seed, step, 0))
                factor = learning_rate_factor(self.settings, step, epoch, progress())
                self.update_weights(factor)
                step += 1
                yield Update(epoch, tokens, loss, factor * self.settings.learning_rate)

    def batches(self, epoch: int) -> list[np.ndarray]:
        """Like dropout, they depend on the seed alone, so that a resumed run goes on exactly."""
        sizes = self.settings.batch_tokens, self.settings.batch_sentences
        return self.examples.epoch((self.settings.seed, epoch), *sizes)

    def loss(self, indices: np.ndarray) -> Tensor:
        batch = self.examples.batch(indices, self.device)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.network(batch.source, batch.target, batch.lengths, batch.positions)
            return cross_entropy(logits, batch.labels, self.settings.label_smoothing)

    def backward(self, batch: np.ndarray, tokens: int, seed: tuple[int, ...]) -> Tensor:
        """Take the gradient of the loss for each token. In parts, it needs less memory."""
        torch.manual_seed(hash(seed))
        total, parts = torch.zeros((), device=self.device), self.settings.accumulate
        for part in range(min(parts, len(batch))):
            loss = self.loss(batch[part::parts]) * (1 / tokens)
            self.scaler.scale(loss).backward()  # gradients add up
            total += loss.detach()
        return total

    def update_weights(self, rate_factor: float) -> None:
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * rate_factor
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
