import math

import pytest
import torch
import torch.nn.functional as F
from conftest import random_network
from torch.testing import assert_close

from enzh.core.tokens import BOS
from enzh.model import PAD, Dropout, as_mask, attend, sinusoids

SOURCE = torch.tensor([[6, 7, 8, PAD, PAD], [9, 10, 11, 12, 13]])
TARGET = torch.tensor([[BOS, 14, 15, 16], [BOS, 17, 18, 19]])


def test_padding_changes_no_output(kind):
    network = random_network(**kind)
    alone = network(SOURCE[:1, :3], TARGET[:1])
    padded = network(F.pad(SOURCE, (0, 2), value=PAD), F.pad(TARGET, (0, 3), value=PAD))
    assert_close(padded[:1, :4], alone, atol=1e-4, rtol=0)


def test_no_position_sees_the_future(kind):
    network = random_network(**kind)
    changed = TARGET.clone()
    changed[:, 2] = 7
    before, after = network(SOURCE, TARGET), network(SOURCE, changed)
    assert_close(before[:, :2], after[:, :2])
    assert not torch.allclose(before[:, 3], after[:, 3], atol=1e-3)


def test_the_order_of_the_source_matters(kind):
    network = random_network(**kind)
    reordered = SOURCE[1:, [1, 0, 2, 3, 4]]
    assert not torch.allclose(
        network(SOURCE[1:], TARGET[1:]), network(reordered, TARGET[1:]), atol=1e-4
    )


def test_stepwise_decoding_equals_the_full_pass(kind):
    network = random_network(**kind)
    state = network.encode(SOURCE)
    steps = torch.stack([network.step(tokens, state) for tokens in TARGET.T], dim=1)
    assert_close(steps, network(SOURCE, TARGET), atol=1e-4, rtol=0)


def test_a_reordered_state_continues_the_chosen_hypotheses(kind):
    network = random_network(**kind)
    state = network.encode(SOURCE)
    network.decode(TARGET[:, :2], state)
    state.reorder(torch.tensor([1, 1]), sentences=torch.tensor([1]))
    expected = network(SOURCE[[1, 1]], torch.tensor([[BOS, 17, 8], [BOS, 17, 9]]))[:, -1]
    assert_close(network.step(torch.tensor([8, 9]), state), expected, atol=1e-4, rtol=0)


def test_given_lengths_and_positions_only_save_work(kind):
    network = random_network(**kind)
    source, positions = SOURCE.flip(0), torch.tensor([0, 1, 6])
    picked = network(source, TARGET, torch.tensor([5, 3]), positions)
    assert_close(picked, network(source, TARGET).flatten(0, 1)[positions], atol=1e-5, rtol=0)


@pytest.mark.parametrize("is_training", [True, False])
def test_attention_agrees_with_the_fused_kernel(is_training):
    queries, keys, values = torch.randn(3, 2, 4, 5, 8, requires_grad=is_training)
    hidden = (SOURCE == PAD)[:, None, None]
    fused = F.scaled_dot_product_attention(queries, keys, values, ~hidden)
    assert_close(attend(queries, keys, values, as_mask(hidden)), fused)


def test_sinusoids_follow_the_paper():
    table = sinusoids(10, 8)
    assert table[7, 2] == pytest.approx(math.sin(7 / 10_000 ** (2 / 8)))
    assert table[7, 3] == pytest.approx(math.cos(7 / 10_000 ** (2 / 8)))


def test_dropout_keeps_the_mean_and_differs_each_time():
    dropout, x = Dropout(0.25), torch.ones(300, 300)
    first, second = dropout(x), dropout(x)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert not first.equal(second)
    assert dropout.eval()(x).equal(x)


def test_packing_gets_its_lengths_on_the_cpu_wherever_the_source_is(monkeypatch):
    def pack(x, lengths, **_):
        raise InterruptedError(f"{x.device} {lengths.device}")

    monkeypatch.setattr("enzh.model.pack_padded_sequence", pack)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda x: torch.ones(x.shape))  # meta has no values
    with pytest.raises(InterruptedError, match="meta cpu"):  # meta stands in for a GPU
        random_network(arch="gru").to("meta").encode(SOURCE.to("meta"))
