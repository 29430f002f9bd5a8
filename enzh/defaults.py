"""The rule that picks a network and its recipe from the data, the budget and the device."""

import math
from typing import Any

import torch

from enzh.settings import Settings, override

MAX_DEFAULT_MINUTES = 20
USEFUL_PASSES = 60  # over the data; more mostly teach it by heart
GRU_BELOW = 2e7  # tokens: a GRU learns faster, and a Transformer should gain more from long runs
FEW_TOKENS = 200_000  # of a corpus that leaves much of a trained model's vocabulary unused
SIZE_SETTINGS = ("width", "encoder_layers", "decoder_layers", "feed_forward")
SIZES = {  # from this many tokens on
    "gru": {0: (256, 1, 1, 768), 2e7: (384, 1, 1, 768), 1e8: (512, 2, 2, 768)},
    "transformer": {
        0: (192, 2, 1, 384),
        3e6: (192, 3, 2, 512),
        2e7: (256, 4, 2, 768),
        2e8: (512, 6, 3, 1536),
    },
}


def expected_speed(device: torch.device, dtype: torch.dtype) -> float:
    """Target tokens a minute. An estimate, not a timing, so that the choice is repeatable."""
    if device.type == "cuda":
        return 6e6
    return min(8, torch.get_num_threads()) * (3e5 if dtype == torch.bfloat16 else 1.5e5)


def batch_tokens(run_tokens: float) -> int:
    return min(16_000, max(300, int(round(math.sqrt(run_tokens), -2))))


def choose_settings(
    given: dict[str, Any], epoch_tokens: int, examples: int, speed: float, is_trained: bool = False
) -> Settings:
    """Fill in what is not `given`. All follows from the number of tokens that the run will see."""
    enough = round(USEFUL_PASSES * epoch_tokens / speed, 1)
    given = override({"minutes": min(MAX_DEFAULT_MINUTES, max(0.5, enough))}, given)
    # The rule gives a run as many tokens in a batch as it has steps, so the one tells the other.
    step_tokens = given.get("batch_tokens", batch_tokens(given.get("steps", 0) ** 2))
    step_tokens = given.get("batch_sentences", 0) * epoch_tokens / examples or step_tokens
    unit_tokens = {"minutes": speed, "epochs": epoch_tokens, "steps": step_tokens}
    seen = sum(given.get(unit, 0) * tokens for unit, tokens in unit_tokens.items())
    useful = min(seen, USEFUL_PASSES * epoch_tokens)
    passes = useful / epoch_tokens

    arch = given.get("arch", "gru" if useful < GRU_BELOW else "transformer")
    row = [row for least, row in SIZES[arch].items() if useful >= least][-1]
    size = dict(zip(SIZE_SETTINGS, row, strict=True))
    size["feed_forward"] = size["feed_forward"] * given.get("width", size["width"]) // size["width"]
    # Each doubling of the passes over the data calls for more noise.
    doublings = max(0, math.log2(passes / 2))
    # A longer run does better with larger, more careful steps.
    care = min(1, (1.2e6 / useful) ** 0.15)
    muon_care = care
    if is_trained:  # full steps, above all over many passes, would wipe out what it knows
        care, muon_care = care * min(0.3, 6 / passes), care * min(0.3, 2 / passes)
    rule = {
        "arch": arch,
        **size,
        "dropout": round(doublings * (0.07 if arch == "gru" else 0.05), 2),
        "batch_tokens": batch_tokens(useful),
        "learning_rate": round((0.008 if given.get("optimizer") != "adamw" else 0.003) * care, 4),
        "muon_learning_rate": round(0.02 * muon_care, 4),
    }
    if is_trained and epoch_tokens < FEW_TOKENS:
        # Keep the unused tokens as they are. Decay would shrink them; and the softmax pushes each
        # down a little, of which Adam would make full steps.
        rule |= {"weight_decay": 0.0, "adam_epsilon": 1e-3}
    return Settings(**rule | given)
