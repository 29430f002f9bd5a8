"""BLEU, as sacreBLEU computes it, and the way of decoding that gives the most of it."""

from itertools import chain
from typing import Any

from sacrebleu.metrics import BLEU

from enzh.checkpoint import Decoding
from enzh.search import Hypothesis
from enzh.translator import Translator, rank

LENGTH_PENALTIES = (1.0, 1.3, 0.7, 1.6, 2.0)  # on a tie, the first
PIECE_TOKENS = (25, 50, 100, 200)  # the better a model, the longer the sentences it can take whole


def bleu_metric(references: list[str], language: str) -> BLEU:
    """Chinese has no spaces, so it is scored by character; by word, nearly nothing would match."""
    return BLEU(tokenize="zh" if language == "zh" else "13a", references=[references], force=True)


def score(translations: list[str], references: list[str], language: str) -> dict[str, Any]:
    metric = bleu_metric(references, language)
    result = metric.corpus_score(translations, None)
    return {
        "bleu": round(result.score, 2),
        "signature": str(metric.get_signature()),
        "length_ratio": round(result.ratio, 3),
        "sentences": len(references),
    }


def fit_decoding(
    translator: Translator, sources: list[str], references: list[str], direction: str
) -> tuple[Decoding, float, list[str]]:
    """Return the best decoding, its BLEU and its translations."""
    metric = bleu_metric(references, direction[3:])
    found: dict[str, list[Hypothesis]] = {}
    best = Decoding(), -1.0, list[str]()
    for piece_tokens in PIECE_TOKENS:
        cuts = [translator.cut(source, direction, piece_tokens) for source in sources]
        new = [piece for piece in chain(*cuts) if piece not in found]
        found |= translator.search(new, direction, beam_size=5)
        needed = best[1] + 0.1  # longer pieces are slower, so a gain within noise is none
        for penalty in LENGTH_PENALTIES if new else ():  # it only ranks, so one search serves all
            output = [rank([found[piece] for piece in cut], penalty)[0].text for cut in cuts]
            if (bleu := metric.corpus_score(output, None).score) > needed:
                best, needed = (Decoding(penalty, piece_tokens), bleu, output), bleu
        if best[0].piece_tokens < piece_tokens:
            break
    return best
