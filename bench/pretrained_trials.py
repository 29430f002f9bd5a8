"""Shapes for the shipped model, each trained for the same time and scored on the valid sets."""

import json
from pathlib import Path
from typing import Any

from harness import print_table
from train_pretrained import Recipe, pairs_in, parser, write_pairs

import enzh
from enzh.checkpoint import Checkpoint
from enzh.text.vocabulary import Subwords
from enzh.training.growth import grow

SHAPE = {"width": 256, "feed_forward": 768, "encoder_layers": 4, "decoder_layers": 2}
TRIALS = {  # whether it is grown, and how its shape differs
    "the parent's vocabulary": (True, None),
    "14,000 pieces": (True, {}),
    "14,000 pieces, 6 + 2 layers": (True, {"encoder_layers": 6}),
    "14,000 pieces, 4 + 3 layers": (True, {"decoder_layers": 3}),
    "afresh": (False, {}),
    "afresh, 384 channels, 2 + 1 layers": (
        False, {"width": 384, "feed_forward": 1152, "encoder_layers": 2, "decoder_layers": 1}
    ),
}  # fmt: skip
SETTINGS: dict[str, Any] = {"direction": "both", "batch_tokens": 1500, "dropout": 0.0}
VALID_STRIDES = {"cmn": 1, "iwslt14": 2, "general": 4}


def trial(recipe: Recipe, parent: Path, name: str, minutes: float) -> list[str]:
    folder = recipe.work / "trials" / f"{list(TRIALS).index(name)}-{minutes:g}"
    if (folder / "scores.json").exists():
        return list(json.loads((folder / "scores.json").read_text()))
    folder.mkdir(parents=True, exist_ok=True)
    is_grown, shape = TRIALS[name]
    # Without valid pairs, all of the time goes to training.
    recipe.write(folder / "data", recipe.mix(3)[:: max(1, int(60 / minutes))], [])
    start: dict[str, Any] = SHAPE | (shape or {}) | {"arch": "transformer"}
    if is_grown:
        model = Checkpoint.load(parent)
        if shape is not None:
            model = grow(model, Subwords(Checkpoint.load(recipe.grown).vocabulary.content), **shape)
        model.save(folder / "start.pt")
        start = {"init_from": folder / "start.pt", "learning_rate": 0.002}
        start |= {"muon_learning_rate": 0.003}
    run = enzh.train(folder / "data", folder / "run", minutes=minutes, **SETTINGS, **start)
    scores = []
    for valid, stride in VALID_STRIDES.items():
        pairs = pairs_in(recipe.bench / valid / "valid.tsv")[::stride]
        result = enzh.evaluate(run, test_file=write_pairs(folder / f"{valid}.tsv", pairs))
        scores.append(" / ".join(f"{each['bleu']:.1f}" for each in result.values()))
    (folder / "scores.json").write_text(json.dumps(scores))
    return scores


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--minutes", type=float, default=3, help="of each trial")
    given = flags.parse_args()
    recipe = Recipe(given.corpora, given.work)
    recipe.prepare(given.parent)
    rows = [[name, *trial(recipe, given.parent, name, given.minutes)] for name in TRIALS]
    print_table(["BLEU, en-zh / zh-en", *VALID_STRIDES], rows)


if __name__ == "__main__":
    main()
