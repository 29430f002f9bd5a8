"""Muon for a network's matrices, AdamW for the rest, and the learning-rate schedule."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from enzh.model import Network
from enzh.training.settings import Settings


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move every singular value of (n, rows, columns) towards 1, by Newton-Schulz iteration."""
    is_tall = matrices.size(1) > matrices.size(2)
    x = matrices
    a, b, c = 3.4445, -4.7750, 2.0315  # x -> ax + bx³ + cx⁵ is steep at 0 and stays near 1
    for step in range(3):
        gram = x.mT @ x if is_tall else x @ x.mT  # the smaller product
        if step == 0:  # bring all below 1; a tight bound on the largest saves an iteration or two
            bound = gram.norm(dim=(1, 2), keepdim=True) + 1e-16  # a smaller one can underflow
            x, gram = x * bound.rsqrt(), gram / bound
        factor = gram.baddbmm(gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        x = x @ factor if is_tall else factor @ x
    return x


class Muon(Optimizer):
    """Momentum whose update is orthogonalised, so rare directions learn as fast as common ones.

    After Jordan et al. (2024). Unlike torch.optim.Muon it does not insist on bf16, which most
    CPUs only emulate, and it takes all matrices of one shape at once.
    """

    def __init__(
        self, matrices: list[nn.Parameter], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})
        self.dtype = torch.bfloat16 if dtype == torch.bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> Any:  # type: ignore[override]
        for group in self.param_groups:
            matrices, lr, momentum = group["params"], group["lr"], group["momentum"]
            gradients = torch.stack(
                [torch.zeros_like(m) if m.grad is None else m.grad for m in matrices]
            )  # (n, rows, columns)
            state = self.state[matrices[0]]
            if not state:
                state["average"] = torch.zeros_like(gradients)
            state["average"].lerp_(gradients, 1 - momentum)
            updates = orthogonalize(gradients.lerp_(state["average"], momentum).to(self.dtype))
            tallness = max(1, updates.size(1) / updates.size(2)) ** 0.5
            for matrix, update in zip(matrices, updates.float(), strict=True):
                if matrix.grad is not None:  # as AdamW does, leave an unused matrix alone
                    matrix.mul_(1 - lr * group["weight_decay"]).sub_(update, alpha=lr * tallness)


def build_optimizers(network: Network, settings: Settings, dtype: torch.dtype) -> list[Optimizer]:
    matrices, others = list[nn.Parameter](), list[nn.Parameter]()
    for name, weights in network.named_parameters():
        is_matrix = weights.dim() == 2 and "embedding" not in name and name != "output.weight"
        (matrices if is_matrix and settings.optimizer == "muon" else others).append(weights)
    rate, epsilon, decay = settings.learning_rate, settings.adam_epsilon, settings.weight_decay
    optimizers: list[Optimizer] = [AdamW(others, rate, (0.9, 0.98), epsilon, decay, fused=True)]
    if matrices:
        optimizers.append(Muon(matrices, settings.muon_learning_rate, decay, dtype))
    return optimizers


def learning_rate_factor(settings: Settings, step: int, epoch: int, progress: float) -> float:
    """The share of the peak rate to use. `progress` runs from 0 to 1 over the budget."""
    warm_up = (step + 1) / (settings.warmup_steps + 1)
    decay = 1 - progress if settings.schedule == "linear" else settings.decay_rate**epoch
    return min(warm_up, decay)
