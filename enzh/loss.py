"""The training loss."""

from typing import Any

import torch
from torch import Tensor

from enzh.model import PAD


class SmoothedCrossEntropy(torch.autograd.Function):
    """The sum of `F.cross_entropy` with `label_smoothing` and `ignore_index=PAD`, but faster.

    Logits are a step's largest tensor, and autograd would fill several more of that size in
    float32. By hand the gradient takes one: the predicted distribution minus the wanted one.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        labels = labels[:, None]  # (P, 1)
        predicted = logits.softmax(-1)  # (P, V)
        right = predicted.gather(1, labels).float()
        # The wanted distribution gives `smoothing` to all tokens evenly, and the rest to the label.
        margin = logits.gather(1, labels).float() - logits.mean(-1, keepdim=True).float()
        loss = smoothing * margin - right.clamp(min=1e-30).log()
        predicted.scatter_(1, labels, (right - (1 - smoothing)).to(predicted.dtype))
        ctx.gradient = predicted.sub_(smoothing / logits.size(-1))
        ctx.counts = labels != PAD
        return (loss * ctx.counts).sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, None, None]:
        gradient, ctx.gradient = ctx.gradient, None
        return gradient.mul_((scale * ctx.counts).to(gradient.dtype)), None, None
