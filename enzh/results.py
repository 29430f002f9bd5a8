"""What --do_test finds: a system's scores in one direction, perhaps against a baseline's."""

from dataclasses import dataclass
from typing import Any

from enzh.score import p_value
from enzh.systems import Output, System
from enzh.testset import Testset


@dataclass
class Result:
    direction: str
    sources: list[str]
    references: list[str]
    output: Output
    baseline: Output | None
    scores: dict[str, Any]  # what --json prints


def evaluate(test: Testset, direction: str, system: System, baseline: System | None) -> Result:
    language, into = direction.split("-")
    references, ours = test.side(into), system.run(test, direction)
    theirs, scores = None, ours.scores | {"toy": test.toy}
    if baseline:
        theirs = baseline.run(test, direction)
        scores["baseline"] = theirs.scores
        scores["difference"] = round(ours.scores["bleu"] - theirs.scores["bleu"], 2)
        scores["p_value"] = p_value(ours.translations, theirs.translations, references, into)
    return Result(direction, test.side(language), references, ours, theirs, scores)


def describe(result: Result) -> str:
    """Three examples, then the scores."""
    lines, scores = [], result.scores
    for i in range(0, len(result.sources), len(result.sources) // 3 + 1):
        lines += [f"source     {result.sources[i]}", f"reference  {result.references[i]}"]
        lines += [f"output     {result.output.translations[i]}", ""]

    def figures(of: dict[str, Any]) -> str:
        low, high = of["bleu_interval"]
        text = f"{'toy ' * scores['toy']}BLEU {of['bleu']:.2f} (95%: {low:.2f} to {high:.2f}), "
        text += f"chrF {of['chrf']:.2f}, ROUGE-L {of['rouge_l']:.2f}"
        return text + (f", perplexity {of['perplexity']:.2f}" if of["perplexity"] else "")

    lines.append(f"{result.direction}: {figures(scores)} on {scores['sentences']:,} sentences")
    if result.baseline:
        lines += [f"baseline: {figures(scores['baseline'])}", f"difference: {verdict(scores)}"]
    return "\n".join([*lines, f"signature: {scores['signature']}"])


def verdict(scores: dict[str, Any]) -> str:
    meaning = "significant" if scores["p_value"] < 0.05 else "not significant"
    return f"{scores['difference']:+.2f} BLEU, p = {scores['p_value']:.3f}: {meaning} at 0.05"
