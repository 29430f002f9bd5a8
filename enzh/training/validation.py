"""Validating during a run: how often, on which pairs, and the decoding that scores best on them."""

import math
from typing import NamedTuple

from enzh.core.settings import Settings
from enzh.decoding.candidates import rank
from enzh.decoding.translator import Found, Translator
from enzh.evaluation.metrics import Scoring, bleu_metric
from enzh.storage.checkpoint import Decoding
from enzh.text.languages import Direction, Pair
from enzh.training.budget import Position

LOSS_POINTS = 5  # the valid loss is cheap, so even the shortest run takes it so often
VALID_PAIRS = 500
VALID_CHARACTERS = 40_000  # of English, for each minute of the budget
VALID_SHARE = 0.05  # of a budget in minutes, which validations may take
LENGTH_PENALTIES = (1.0, 1.3, 0.7, 1.6, 2.0)  # on a tie, the first
SEGMENT_TOKENS = (25, 50, 100, 200)  # a better model takes longer sentences whole


def validation_count(settings: Settings, seconds_each: float) -> int:
    """Return how often to measure BLEU. That takes time, so a short run does it only at its end."""
    if not settings.minutes:
        return min(20, settings.epochs or 1 + settings.steps // 500)
    if settings.minutes <= 2:
        return 1
    count = min(10, 2 + int(settings.minutes / 4))
    if seconds_each and not settings.patience:  # which counts validations
        count = min(count, int(VALID_SHARE * 60 * settings.minutes / seconds_each))
    return max(1, count)


def has_passed_a_mark(before: float, progress: float, marks: int) -> bool:
    """Whether a step has passed one of so many evenly spaced marks in the budget."""
    return int(progress * marks) > int(before * marks)


def is_time_for_bleu(settings: Settings, at: Position, before: float, progress: float) -> bool:
    if settings.valid_steps:
        return at.step % settings.valid_steps == 0 or progress >= 1
    return has_passed_a_mark(before, progress, validation_count(settings, at.closing_seconds))


def valid_sample(valid: list[Pair], settings: Settings) -> list[Pair]:
    """Return evenly spaced pairs: so few that a short run has time left to train."""
    excess = len(valid) / VALID_PAIRS
    if settings.minutes:
        characters = VALID_CHARACTERS * settings.minutes
        if settings.encoder:  # frozen layers and a large vocabulary make translating slow
            characters /= 20
        excess = max(excess, sum(len(pair.en) for pair in valid) / characters)
    return valid[:: max(1, math.ceil(excess))]


class Fit(NamedTuple):
    decoding: Decoding
    bleu: float
    translations: list[str]


def fit_decoding(translator: Translator, pairs: list[Pair], direction: Direction) -> Fit:
    """Return the segment length and the length penalty with the best BLEU on these pairs."""
    references = [pair.side(direction.target) for pair in pairs]
    metric = bleu_metric(references, Scoring.usual(direction.target))
    sources = [pair.side(direction.source) for pair in pairs]
    found: Found = {}
    best = Fit(Decoding(), -1.0, [])
    for segment_tokens in SEGMENT_TOKENS:
        known = len(found)
        lines = translator.candidates(sources, direction, segment_tokens, 5, found)
        if len(found) == known:  # no sentence was cut differently
            break
        needed = best.bleu + 0.1  # longer segments are slower, so a gain within noise is none
        for penalty in LENGTH_PENALTIES:  # it only ranks, so one search serves all
            output = [rank(line, penalty)[0].text for line in lines]
            if (bleu := metric.corpus_score(output, None).score) > needed:
                best, needed = Fit(Decoding(penalty, segment_tokens), bleu, output), bleu
        if best.decoding.segment_tokens < segment_tokens:
            break
    return best
