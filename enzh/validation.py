"""Validating during a run: how often, on which pairs, and the decoding that scores best on them."""

import math
from itertools import chain

from enzh.checkpoint import Decoding
from enzh.clean import Pair
from enzh.pieces import Piece
from enzh.score import bleu_metric
from enzh.search import Hypothesis
from enzh.settings import Settings
from enzh.translator import Translator, rank

VALID_PAIRS = 500
VALID_CHARACTERS = 40_000  # of English, for each minute of the budget
LENGTH_PENALTIES = (1.0, 1.3, 0.7, 1.6, 2.0)  # on a tie, the first
PIECE_TOKENS = (25, 50, 100, 200)  # the better a model, the longer the sentences it can take whole


def validation_count(settings: Settings) -> int:
    """Validating takes time from training, so a short run does it only twice."""
    if settings.minutes:
        return min(10, 2 + int(settings.minutes / 4))
    return min(20, settings.epochs or 1 + settings.steps // 500)


def valid_sample(valid: list[Pair], minutes: float) -> list[Pair]:
    """Evenly spaced pairs: so few that translating them leaves a short run time to train."""
    excess = len(valid) / VALID_PAIRS
    if minutes:
        excess = max(excess, sum(len(pair.en) for pair in valid) / (VALID_CHARACTERS * minutes))
    return valid[:: max(1, math.ceil(excess))]


def fit_decoding(
    translator: Translator, pairs: list[Pair], direction: str
) -> tuple[Decoding, float, list[str]]:
    """Return the best decoding, its BLEU and its translations."""
    language, into = direction.split("-")
    metric = bleu_metric([pair.side(into) for pair in pairs], into)
    found: dict[Piece, list[Hypothesis]] = {}
    best, best_bleu, best_output = Decoding(), -1.0, list[str]()
    for piece_tokens in PIECE_TOKENS:
        cuts = [translator.cut(pair.side(language), direction, piece_tokens) for pair in pairs]
        new = [piece for piece in chain(*cuts) if piece not in found]
        found |= translator.search(new, direction, beam_size=5)
        needed = best_bleu + 0.1  # longer pieces are slower, so a gain within noise is none
        for penalty in LENGTH_PENALTIES if new else ():  # it only ranks, so one search serves all
            output = [rank([found[piece] for piece in cut], penalty)[0].text for cut in cuts]
            if (bleu := metric.corpus_score(output, None).score) > needed:
                best, best_output = Decoding(penalty, piece_tokens), output
                best_bleu = needed = bleu
        if best.piece_tokens < piece_tokens:
            break
    return best, best_bleu, best_output
