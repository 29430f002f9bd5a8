import random
from itertools import product

import pytest
import torch
from conftest import random_network

from enzh.clean import Pair
from enzh.model import BOS, EOS, PAD, UNK
from enzh.search import NO_REPEAT, Hypothesis, beam_search, top_k
from enzh.translator import rank
from enzh.validation import fit_decoding

SOURCE = torch.tensor([[4, 5, 6, PAD, PAD], [6, 6, 5, 4, 5], [5, PAD, PAD, PAD, PAD]])


def spell(tokens):
    return " ".join(map(str, tokens))


def search(network, source, limits, beam_size, spell=spell):
    networks = network if isinstance(network, list) else [network]
    banned = [PAD, BOS, UNK]
    return beam_search(networks, source, limits, beam_size, banned, lambda _, t, __: (spell(t), 0))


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
        assert {h.text for h in alone} == {h.text for h in together}


def test_hypotheses_are_different_and_not_empty_as_text(kind):
    def spell_alike(tokens):
        return "".join({4: "", 5: "a", 6: "a"}.get(token, str(token)) for token in tokens)

    for found in search(random_network(12, **kind), SOURCE, [8, 8, 8], 5, spell_alike):
        texts = [hypothesis.text for hypothesis in found]
        assert all(texts) and len(set(texts)) == len(texts) >= 2


@pytest.mark.parametrize("columns", [7, 480, 6000, 6001])
def test_top_k_agrees_with_torch(columns):
    x = torch.randn(9, columns, generator=torch.Generator().manual_seed(columns))
    x[0, :5] += 10  # all in one block
    values, indices = top_k(x, 5)
    assert values.equal(x.topk(5).values) and indices.equal(x.topk(5).indices)


class Scripted:
    """A translator whose hypotheses are given. It halves a source that has too many letters."""

    def __init__(self, found):
        self.found = found

    def cut(self, text, direction, piece_tokens):
        return [text] if len(text) <= piece_tokens else text.split()

    def search(self, pieces, direction, beam_size):
        return {piece: self.found[piece] for piece in pieces}


WHOLE = "我们一起去图书馆看书"


def test_the_fitted_penalty_cures_short_output():
    found = [Hypothesis(WHOLE[:5], [6] * 4, -2.0), Hypothesis(WHOLE, [6] * 9, -4.5)]
    decoding, bleu, output = fit_decoding(Scripted({"a": found}), [Pair("a", WHOLE)], "en-zh")
    assert decoding.length_penalty > 1 and bleu == pytest.approx(100) and output == [WHOLE]


@pytest.mark.parametrize(
    ("uncut", "second", "tokens"), [(WHOLE, "玩", 50), ("我们", WHOLE[5:], 25)]
)
def test_sentences_stay_whole_only_if_that_scores_better(uncut, second, tokens):
    a, b = "a" * 20, "b" * 20
    outputs = {f"{a} {b}": uncut, a: WHOLE[:5], b: second}
    translator = Scripted({piece: [Hypothesis(text, [6], -1)] for piece, text in outputs.items()})
    decoding, _, output = fit_decoding(translator, [Pair(f"{a} {b}", WHOLE)], "en-zh")
    assert (decoding.piece_tokens, output) == (tokens, [WHOLE])


@pytest.mark.parametrize("seed", range(5))
def test_the_best_joined_hypotheses_are_the_exhaustive_best(seed):
    generator = random.Random(seed)
    pieces = [[Hypothesis(text, [], -generator.random()) for text in "abcd"] for _ in range(3)]
    every = sorted(product(*pieces), key=lambda way: -sum(h.log_probability for h in way))
    best = rank(pieces, 1.0, n=6)
    assert [each.text for each in best] == [" ".join(h.text for h in way) for way in every[:6]]
    assert best[0].score == pytest.approx(sum(h.log_probability for h in every[0]) / 3)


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
        for _, tokens, log_probability in found:
            a, b = (
                n(source[None], torch.tensor([[BOS, *tokens]]))[0].softmax(-1) for n in networks
            )
            expected = ((a + b) / 2)[range(len(tokens) + 1), [*tokens, EOS]].log().sum().item()
            assert log_probability == pytest.approx(expected, abs=1e-3)


def test_the_search_knows_which_word_each_token_attended_to(kind):
    network, seen = random_network(9, **kind), []

    def note(sentence, tokens, looked):
        seen.append((SOURCE[sentence], tokens, looked))
        return spell(tokens), 0

    beam_search([network], SOURCE[:2], [3, 7], 4, [PAD, BOS], note)
    assert len(seen) >= 8
    for source, tokens, looked in seen:
        [weights] = network.align(source[source != PAD][None], torch.tensor([[BOS, *tokens]]))
        assert looked == weights[:, :-1].argmax(-1).tolist()
