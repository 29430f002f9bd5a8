"""The rule that fits a network and its recipe to the data, the budget and the device."""

import math
from typing import Any

import torch

from enzh.training.settings import DEFAULTS, override

MAX_DEFAULT_MINUTES = 20
USEFUL_PASSES = 60  # over the data; more mostly teach it by heart
GRU_BELOW = 2e7  # tokens: a GRU learns faster, and a Transformer should gain more from long runs
FEW_TOKENS = 200_000  # of a corpus that leaves much of a trained model's vocabulary unused
SIZE_SETTINGS = ("width", "encoder_layers", "decoder_layers", "feed_forward")
SIZES = {  # from this many tokens on
    "gru": {
        0: (144, 1, 1, 768),
        1.2e6: (192, 1, 1, 768),
        3e6: (256, 1, 1, 768),
        2e7: (384, 1, 1, 768),
        1e8: (512, 2, 2, 768),
    },
    "transformer": {
        0: (144, 1, 1, 288),
        1.2e6: (192, 2, 1, 384),
        3e6: (256, 2, 1, 512),
        2e7: (256, 4, 2, 768),
        2e8: (512, 6, 3, 1536),
    },
}
QUICK_START = {"positions": "distance", "project_target": True, "identity_start": True}
# The defaults of what the rule chooses. One that differs is an edit, and counts as a flag.
SHORT_RUN = {
    **dict(zip(SIZE_SETTINGS, SIZES["gru"][0], strict=True)),
    "arch": "gru",
    "dropout": 0.0,
    "positions": "sinusoids",
    "project_target": False,
    "identity_start": False,
    "batch_tokens": 1100,
    "learning_rate": 0.008,
    "muon_learning_rate": 0.015,
    "muon_refresh": 1,
    "sampled_softmax": 0,
    "warmup_steps": 30,
}


def expected_speed(device: torch.device, dtype: torch.dtype) -> float:
    """Target tokens a minute. An estimate, not a timing, so that the choice is repeatable."""
    if device.type == "cuda":
        return 6e6
    return min(8, torch.get_num_threads()) * (3e5 if dtype == torch.bfloat16 else 2.2e5)


def batch_tokens(run_tokens: float) -> int:
    return min(16_000, max(300, int(round(math.sqrt(run_tokens), -2))))


def choose_settings(
    given: dict[str, Any],
    epoch_tokens: int,
    examples: int,
    speed: float,
    is_trained: bool = False,
    is_cpu: bool = True,
) -> dict[str, Any]:
    """Fill in what is not `given`. All follows from the number of tokens that the run will see."""
    edits = {name: DEFAULTS[name] for name in SHORT_RUN if DEFAULTS[name] != SHORT_RUN[name]}
    enough = round(USEFUL_PASSES * epoch_tokens / speed, 1)
    given = override(edits | {"minutes": min(MAX_DEFAULT_MINUTES, max(0.5, enough))}, given)
    # The rule gives a run as many tokens in a batch as it has steps, so the one tells the other.
    step_tokens = given.get("batch_tokens", batch_tokens(given.get("steps", 0) ** 2))
    step_tokens = given.get("batch_sentences", 0) * epoch_tokens / examples or step_tokens
    unit_tokens = {"minutes": speed, "epochs": epoch_tokens, "steps": step_tokens}
    seen = sum(given.get(unit, 0) * tokens for unit, tokens in unit_tokens.items())
    useful = min(seen, USEFUL_PASSES * epoch_tokens)
    passes = useful / epoch_tokens

    arch = given.get("arch", "gru" if useful < GRU_BELOW else "transformer")
    rows = SIZES.get(arch, {0: SIZES["gru"][0]})  # a network of your own keeps Config's size
    row = [row for least, row in rows.items() if useful >= least][-1]
    size = dict(zip(SIZE_SETTINGS, row, strict=True))
    size["feed_forward"] = size["feed_forward"] * given.get("width", size["width"]) // size["width"]
    # Each doubling of the passes over the data calls for more noise.
    doublings = max(0, math.log2(passes / 2))
    # A longer run does better with larger batches and lower rates.
    adamw_scale = muon_scale = min(1, (1.2e6 / useful) ** 0.15)
    if is_trained:  # full rates, above all over many passes, would wipe out what it knows
        adamw_scale *= min(0.3, 6 / passes)
        muon_scale *= min(0.3, 2 / passes)
    adamw_rate = 0.003 if (DEFAULTS | given)["optimizer"] == "adamw" else 0.008
    rule = {
        "arch": arch,
        **size,
        "dropout": round(doublings * (0.07 if arch == "gru" else 0.05), 2),
        "batch_tokens": batch_tokens(useful),
        "learning_rate": round(adamw_rate * adamw_scale, 4),
        "muon_learning_rate": round(0.015 * muon_scale, 4),
    }
    if arch == "transformer" and useful < GRU_BELOW:  # longer runs were not measured with these
        rule |= QUICK_START
    # The warm-up gets a tenth of a run at most. A trained model may be thrice as slow as `speed`.
    if is_trained or "minutes" in given:
        steps = seen / given.get("batch_tokens", rule["batch_tokens"])
        rule["warmup_steps"] = min(30, int(steps / (30 if is_trained else 10)))
    if is_cpu:  # these save arithmetic, of which a GPU has plenty
        rule |= {"muon_refresh": 10, "sampled_softmax": 512}
    if is_trained and epoch_tokens < FEW_TOKENS:
        # Keep the unused tokens as they are. Decay would shrink them; and the softmax pushes each
        # down a little, of which Adam would make full steps.
        rule |= {"weight_decay": 0.0, "adam_epsilon": 1e-3, "sampled_softmax": 0}
        rule |= {"rehearsal": 4.0, "dropout": min(0.1, rule["dropout"])}
    return DEFAULTS | rule | given
