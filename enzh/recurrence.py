"""What nn.GRU computes, from its own parameters, in a form that a CPU trains faster.

On a CPU nn.GRU makes dozens of small calls for each position, which cost more than its arithmetic.
Here both directions share each call, and all that need not wait for the last state is done at once.

Shapes: D directions, T positions, B sentences, C hidden size.
"""

from typing import Any

import torch
from torch import Tensor, nn


class Recurrence(torch.autograd.Function):
    """A GRU's equations (Cho et al., 2014), where x is the input's share of each sum:

    r = sigmoid(x_r + W_r h + b_r)     the reset gate
    z = sigmoid(x_z + W_z h + b_z)     the update gate
    n = tanh(x_n + r * (W_n h + b_n))  the candidate
    h = (1 - z) * n + z * h
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, h: Tensor, weight: Tensor, bias: Tensor, padding: Tensor
    ) -> Tensor:
        """Take x (D, T, B, 3C) and the first state (D, B, C). Return the states (D, T, B, C)."""
        sizes = [2 * h.size(-1), h.size(-1)]
        rz, n = (part.clone() for part in x.split(sizes, -1))  # the loop completes them in place
        r, z = rz.chunk(2, -1)
        z[padding] = torch.inf  # so the gate is 1, and the state passes unchanged
        reset, states = torch.empty_like(n), torch.empty_like(n)  # reset: r * (W_n h + b_n)
        start, bias, transposed = h, bias[:, None], weight.mT.contiguous()
        for rz_t, r_t, z_t, reset_t, n_t, h_t in by_position(rz, r, z, reset, n, states):
            hidden_rz, hidden_n = torch.baddbmm(bias, h, transposed).split_with_sizes(sizes, -1)
            rz_t.add_(hidden_rz).sigmoid_()
            n_t.add_(torch.mul(r_t, hidden_n, out=reset_t)).tanh_()
            h = torch.lerp(n_t, h, z_t, out=h_t)
        ctx.save_for_backward(r, z, reset, n, start, states, weight)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        r, z, reset, n, start, states, weight = ctx.saved_tensors
        before = torch.cat([start[:, None], states[:, :-1]], dim=1)
        # d_x is the gradient of the loss by x. by_n, by_z and by_r are a state's derivatives by
        # each gate's sum. They do not depend on later positions, so all are taken at once.
        by_n = (1 - z) * (1 - n * n)
        by_z = (before - n) * z * (1 - z)
        by_r = by_n * reset * (1 - r)
        d_sums = torch.stack([by_r, by_z, by_n * r], dim=3)  # (D, T, B, 3, C), of W h + b
        d_states = d_states.clone(memory_format=torch.contiguous_format)
        d_h = torch.zeros_like(start)
        for d_state, z_t, d_sums_t in reversed(by_position(d_states, z, d_sums)):
            d_state += d_h  # what later positions owe to this state
            d_sums_t *= d_state[:, :, None]
            d_h = (d_state * z_t).baddbmm_(d_sums_t.flatten(2), weight)
        flat = d_sums.flatten(3).flatten(1, 2)  # (D, T * B, 3C)
        d_weight, d_bias = flat.mT @ before.flatten(1, 2), flat.sum(1)
        torch.mul(d_states, by_n, out=d_sums[..., 2, :])  # x_n is not multiplied by r
        return d_sums.flatten(3), d_h, d_weight, d_bias, None


def by_position(*tensors: Tensor) -> list[tuple[Tensor, ...]]:
    """Return, for each position, its slice (D, B, ...) of each tensor (D, T, B, ...)."""
    return list(zip(*(each.unbind(1) for each in tensors), strict=True))


def each_way(x: Tensor, gru: nn.GRU) -> Tensor:
    """Return x (T, ...) in the order that each direction reads it: (D, T, ...)."""
    return torch.stack([x, x.flip(0)]) if gru.bidirectional else x[None]


def suits(gru: nn.Module, x: Tensor) -> bool:
    """Whether to call `fast_gru`. Another kind of layer, such as an LSTM, runs as it is written."""
    is_usual = type(gru) is nn.GRU and gru.batch_first and gru.bias and not gru.dropout
    return is_usual and x.is_cpu and torch.is_grad_enabled()


@torch.autocast("cpu", enabled=False)  # small products are slower in bf16
def fast_gru(
    gru: nn.GRU, x: Tensor, start: Tensor | None = None, padding: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return `gru(x, start)` for x (B, T, C). Where `padding` (B, T) is true, the state stays."""
    directions, dtype = 1 + gru.bidirectional, next(gru.parameters()).dtype
    if start is None:
        start = torch.zeros(gru.num_layers * directions, len(x), gru.hidden_size)
    if padding is None:
        padding = torch.zeros(x.shape[:2], dtype=torch.bool)
    x, padding = x.transpose(0, 1).to(dtype), each_way(padding.T, gru)
    final = []
    for layer, first in enumerate(start.to(dtype).split(directions)):
        own = gru.all_weights[layer * directions : (layer + 1) * directions]
        input_weight, weight, input_bias, bias = map(torch.stack, zip(*own, strict=True))
        sums = torch.baddbmm(input_bias[:, None], each_way(x, gru).flatten(1, 2), input_weight.mT)
        states = Recurrence.apply(sums.view(*padding.shape, -1), first, weight, bias, padding)
        final.append(states[:, -1])
        rightward, *leftward = states
        x = torch.cat([rightward, *(each.flip(0) for each in leftward)], dim=-1)  # (T, B, D * C)
    return x.transpose(0, 1), torch.cat(final)
