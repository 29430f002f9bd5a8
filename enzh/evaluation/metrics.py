"""Scores of translations. sacreBLEU computes BLEU, chrF and all the statistics."""

import logging
import re
from typing import Any

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from enzh.text.languages import HAN

UNIT = re.compile(rf"[{HAN}]|[^\W{HAN}]+")  # a Chinese character or a word
# On Windows it would say at every test that parallel ones, which we never ask for, do not work.
logging.getLogger("sacrebleu").addFilter(lambda record: "Parallel tests" not in record.getMessage())


def bleu_metric(references: list[str], language: str) -> BLEU:
    """Chinese has no spaces, so it is scored by character; by word, nearly nothing would match."""
    return BLEU(tokenize="zh" if language == "zh" else "13a", references=[references], force=True)


def units(text: str) -> list[str]:
    return UNIT.findall(text.lower())


def rouge_l(translation: str, reference: str) -> float:
    """The F1 of the longest common subsequence, from 0 to 100."""
    ours, theirs = units(translation), units(reference)
    if not ours or not theirs:
        return 100.0 * (translation == reference)
    longest = [0] * (len(theirs) + 1)  # of our units so far, with each beginning of theirs
    for unit in ours:
        before = longest.copy()
        for j, other in enumerate(theirs):
            longest[j + 1] = before[j] + 1 if unit == other else max(before[j + 1], longest[j])
    return 200 * longest[-1] / (len(ours) + len(theirs))


def mean_rouge_l(translations: list[str], references: list[str]) -> float:
    return sum(map(rouge_l, translations, references)) / len(references)


def chrf(translations: list[str], references: list[str]) -> float:
    return CHRF().corpus_score(translations, [references]).score


# Beside BLEU: each one's key in --json, its name for people, and its function.
METRICS = {
    "chrf": ("chrF", chrf),
    "rouge_l": ("ROUGE-L", mean_rouge_l),
}


def bootstrap(systems: list[list[str]], references: list[str], language: str) -> tuple[str, Any]:
    """Resample the sentences 1,000 times. Return the signature and the last system's result."""
    metrics = {"BLEU": bleu_metric(references, language)}
    signatures, results = PairedTest([("", each) for each in systems], metrics, None, "bs")()
    return str(signatures["BLEU"]), results["BLEU"][-1]


def score(translations: list[str], references: list[str], language: str) -> dict[str, Any]:
    bleu = bleu_metric(references, language).corpus_score(translations, None)
    signature, spread = bootstrap([translations], references, language)
    interval = max(0, spread.mean - spread.ci), min(100, spread.mean + spread.ci)
    return {
        "bleu": round(bleu.score, 2),
        "bleu_interval": [round(float(end), 2) for end in interval],
        **{key: round(f(translations, references), 2) for key, (_, f) in METRICS.items()},
        "length_ratio": round(bleu.ratio, 3),
        "sentences": len(references),
        "signature": signature,
        "chrf_signature": str(CHRF(references=[references[:1]]).get_signature()),
    }


def p_value(ours: list[str], baseline: list[str], references: list[str], language: str) -> float:
    """How often chance alone would give so large a difference in BLEU, in either direction."""
    metric = bleu_metric(references, language)
    if metric.corpus_score(ours, None).score == metric.corpus_score(baseline, None).score:
        return 1.0  # sacreBLEU counts only larger differences, so it would call a tie significant
    return round(float(bootstrap([baseline, ours], references, language)[1].p_value), 4)
