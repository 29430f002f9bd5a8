import random
from itertools import product

import pytest
import torch
from conftest import random_network

from enzh.core.search import Hypothesis, Shortlist, beam_search, top_k
from enzh.core.tokens import BOS, EOS, UNK
from enzh.decoding.candidates import Candidate, rank
from enzh.decoding.constraints import NO_REPEAT, ban, no_loops
from enzh.decoding.ensemble import Ensemble, Writable
from enzh.model import PAD
from enzh.storage.checkpoint import Decoding
from enzh.text.languages import Direction, Pair
from enzh.text.segment import Segment
from enzh.training.validation import fit_decoding

SOURCE = torch.tensor([[4, 5, 6, PAD, PAD], [6, 6, 5, 4, 5], [5, PAD, PAD, PAD, PAD]])


def search(network, source, limits, beam_size):
    networks = network if isinstance(network, list) else [network]
    loops = no_loops([row[row != PAD].tolist() for row in source], source.device)
    everything = torch.arange(networks[0].config.vocab_size)
    shortlist = Shortlist(everything, torch.zeros(len(source), 0, dtype=torch.bool))
    return beam_search(
        networks, source, shortlist, limits, beam_size, [ban([PAD, BOS, UNK]), loops]
    )


def forced(network, source, tokens):
    log_probs = network(source[None], torch.tensor([[BOS, *tokens]]))[0].log_softmax(-1)
    return log_probs[range(len(tokens) + 1), [*tokens, EOS]].sum().item()


def test_a_beams_score_equals_the_forced_score(kind):
    network = random_network(9, **kind)
    for source, found in zip(SOURCE, search(network, SOURCE, [6, 9, 3], 4), strict=True):
        assert len(found) >= 4
        for hypothesis in found:
            expected = forced(network, source, hypothesis.tokens)
            assert hypothesis.log_probability == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("penalty", [0, 1, 2])
def test_a_wide_beam_finds_the_exhaustive_best(kind, penalty):
    network = random_network(7, **kind)
    every = [list(t) for length in (1, 2, 3) for t in product([4, 5, 6], repeat=length)]
    best = max(every, key=lambda t: forced(network, SOURCE[0], t) / (len(t) + 1) ** penalty)
    [found] = search(network, SOURCE[:1], [3], beam_size=40)
    assert len(found) == len(every)
    assert max(found, key=lambda hypothesis: hypothesis.score(penalty)).tokens == best


@pytest.mark.parametrize("seed", range(3))
def test_a_sentence_alone_and_in_a_batch_gets_the_same_hypotheses(kind, seed):
    network, limits = random_network(9, seed, **kind), [6, 12, 3]
    for source, limit, together in zip(
        SOURCE, limits, search(network, SOURCE, limits, 3), strict=True
    ):
        [alone] = search(network, source[source != PAD][None], [limit], 3)
        assert [h.tokens for h in alone] == [h.tokens for h in together]


@pytest.mark.parametrize("size", [7, 320, 448, 1000])
def test_the_fast_top_k_is_pytorchs(size):
    scores = torch.randn(200, size, generator=torch.Generator().manual_seed(size))
    scores[:, 100:200] = -torch.inf
    for ours, theirs in zip(top_k(scores, 5), scores.topk(5), strict=True):
        assert torch.equal(ours, theirs)


def test_a_sentence_may_copy_only_from_its_own_source(kind):
    ensemble = Ensemble([random_network(12, **kind)], torch.device("cpu"), torch.float32)
    shortlist = Writable([0, 1, 2, 3, 4, 5], [PAD, BOS, UNK], frozenset(range(6, 12)))
    sources = [[9, 4, 7], [11, 5], [4]]
    together = ensemble.search(sources, [4] * 3, 30, shortlist, bans_loops=False)
    for source, found in zip(sources, together, strict=True):
        assert {token for each in found for token in each.tokens} == {4, 5, *source}
        [alone] = ensemble.search([source], [4], 30, shortlist, bans_loops=False)
        assert [h.tokens for h in alone] == [h.tokens for h in found]


def test_the_search_takes_a_networks_own_step(kind):
    network = random_network(12, **kind)

    class Pointer(type(network)):
        def step(self, tokens, state):
            logits = super().step(tokens, state)
            logits[:, 11] += 100  # by its place in the whole vocabulary
            return logits

    network.__class__ = Pointer
    ensemble = Ensemble([network], torch.device("cpu"), torch.float32)
    shortlist = Writable([0, 1, 2, 3, 4, 5], [PAD, BOS, UNK], frozenset(range(6, 12)))
    [found] = ensemble.search([[11, 4]], [3], 1, shortlist, False)
    assert [each.tokens for each in found] == [[11] * 3]


def candidates(hypotheses):
    return [Candidate(text, each, Segment("a"), Segment("a")) for text, each in hypotheses.items()]


class Scripted:
    """A translator whose hypotheses are given. It halves a source that has too many letters."""

    def __init__(self, hypotheses):
        self.hypotheses = hypotheses
        self.decodings = {Direction.EN_ZH: Decoding()}

    def candidates(self, texts, direction, segment_tokens, beam_size, found):
        lines = [[text] if len(text) <= segment_tokens else text.split() for text in texts]
        found |= {part: candidates(self.hypotheses[part]) for line in lines for part in line}
        return [[found[part] for part in line] for line in lines]


WHOLE = "我们一起去图书馆看书"


def test_the_fitted_penalty_cures_short_output():
    found = {WHOLE[:5]: Hypothesis([6] * 4, -2.0), WHOLE: Hypothesis([6] * 9, -4.5)}
    decoding, bleu, output = fit_decoding(
        Scripted({"a": found}), [Pair("a", WHOLE)], Direction.EN_ZH
    )
    assert decoding.length_penalty > 1 and bleu == pytest.approx(100) and output == [WHOLE]


@pytest.mark.parametrize(
    ("uncut", "second", "tokens"), [(WHOLE, "玩", 50), ("我们", WHOLE[5:], 25)]
)
def test_sentences_stay_whole_only_if_that_scores_better(uncut, second, tokens):
    a, b = "a" * 20, "b" * 20
    outputs = {f"{a} {b}": uncut, a: WHOLE[:5], b: second}
    translator = Scripted(
        {segment: {text: Hypothesis([6], -1)} for segment, text in outputs.items()}
    )
    decoding, _, output = fit_decoding(translator, [Pair(f"{a} {b}", WHOLE)], Direction.EN_ZH)
    assert (decoding.segment_tokens, output) == (tokens, [WHOLE])


@pytest.mark.parametrize("seed", range(5))
def test_the_best_joined_hypotheses_are_the_exhaustive_best(seed):
    generator = random.Random(seed)
    segments = [{text: Hypothesis([], -generator.random()) for text in "abcd"} for _ in range(3)]
    totals = {
        " ".join(texts): sum(
            s[text].log_probability for s, text in zip(segments, texts, strict=True)
        )
        for texts in product(*segments)
    }
    best = rank(list(map(candidates, segments)), 1.0, n=6)
    assert [each.text for each in best] == sorted(totals, key=totals.get, reverse=True)[:6]
    assert best[0].score == pytest.approx(max(totals.values()) / 3)


def test_no_hypothesis_loops(kind):
    for found in search(random_network(7, **kind), SOURCE, [20, 20, 20], 8):
        for tokens in (hypothesis.tokens for hypothesis in found):
            runs = list(zip(*(tokens[i:] for i in range(NO_REPEAT)), strict=False))
            assert len(set(runs)) == len(runs)


def test_a_translation_may_repeat_as_often_as_its_source():
    source = torch.tensor([[4, 3, 3, 4, 3, 3, PAD, PAD], [4, PAD, PAD, PAD, PAD, PAD, PAD, PAD]])
    twice, once = search(random_network(5), source, [20, 20], 30)  # 4 is the only token to write
    assert [max(len(h.tokens) for h in found) for found in (twice, once)] == [4, 3]


def test_an_ensemble_averages_probabilities():
    networks = [random_network(9, arch="gru"), random_network(9, arch="transformer")]
    for source, found in zip(SOURCE, search(networks, SOURCE, [6, 9, 3], 3), strict=True):
        for tokens, log_probability in found:
            a, b = (
                n(source[None], torch.tensor([[BOS, *tokens]]))[0].softmax(-1) for n in networks
            )
            expected = ((a + b) / 2)[range(len(tokens) + 1), [*tokens, EOS]].log().sum().item()
            assert log_probability == pytest.approx(expected, abs=1e-3)
