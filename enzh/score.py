"""BLEU, as sacreBLEU computes it, and the length penalty that gives the most of it."""

from typing import Any

from sacrebleu.metrics import BLEU

from enzh.search import Hypothesis
from enzh.translator import rank

LENGTH_PENALTIES = (1.0, 1.3, 0.7, 1.6, 2.0)  # on a tie, the first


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


def fit_length_penalty(
    found: list[list[Hypothesis]], references: list[str], language: str
) -> tuple[float, float]:
    """Return the best penalty and its BLEU. It only ranks hypotheses, so one search serves all."""
    metric = bleu_metric(references, language)
    scores = {
        penalty: metric.corpus_score([rank(each, penalty)[0].text for each in found], None).score
        for penalty in LENGTH_PENALTIES
    }
    return max(scores.items(), key=lambda item: item[1])
