import random

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close

from enzh import recurrence
from enzh.model import PAD, Config, Seq2Seq


@pytest.mark.parametrize("seed", range(30))
def test_states_and_gradients_are_those_of_nn_gru(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    sentences, length, width, layers = (rng.randint(1, most) for most in (4, 7, 5, 3))
    both_ways = rng.random() < 0.5
    gru = nn.GRU(3, width, layers, batch_first=True, bidirectional=both_ways).double()
    x = torch.randn(sentences, length, 3).double().requires_grad_()
    start = torch.randn(layers * (1 + both_ways), sentences, width).double().requires_grad_()
    lengths = torch.randint(1, length + 1, (sentences,))
    padding = torch.arange(length) >= lengths[:, None]

    packed, final = gru(pack_padded_sequence(x, lengths, True, enforce_sorted=False), start)
    expected = pad_packed_sequence(packed, True, total_length=length)[0][~padding], final
    states, final = recurrence.fast_gru(gru, x, start, padding)
    found = states[~padding], final
    assert_close(found, expected)

    inputs, weights = [x, start, *gru.parameters()], list(map(torch.randn_like, expected))
    assert_close(*(torch.autograd.grad(each, inputs, weights) for each in (found, expected)))


def test_training_takes_the_fast_recurrence_and_gets_the_logits_of_translating(monkeypatch):
    calls, fast_gru = [], recurrence.fast_gru
    monkeypatch.setattr(
        recurrence, "fast_gru", lambda *a, **k: calls.append(1) or fast_gru(*a, **k)
    )
    network = Seq2Seq(Config(20, width=8, encoder_layers=2, decoder_layers=2))
    source, target = torch.tensor([[7, 8, 9], [6, PAD, PAD]]), torch.tensor([[1, 9], [1, 7]])
    with torch.no_grad():
        expected = network(source, target)
    assert not calls
    assert_close(network(source, target), expected)
    assert len(calls) == 2


@pytest.mark.parametrize(
    "layer",
    [
        nn.LSTM(2, 2, batch_first=True),
        nn.GRU(2, 2),
        nn.GRU(2, 2, batch_first=True, bias=False),
        nn.GRU(2, 2, 2, batch_first=True, dropout=0.5),
    ],
)
def test_an_edited_layer_runs_as_it_is_written(layer):
    assert not recurrence.suits(layer, torch.zeros(1, 1, 2))


def test_the_recurrence_stays_in_float32_in_a_bf16_run():
    gru, x = nn.GRU(4, 4, batch_first=True), torch.randn(2, 5, 4).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        states, _ = recurrence.fast_gru(gru, x)
    assert_close(states, gru(x.float())[0])
