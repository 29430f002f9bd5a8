"""The rule that fits a network and its settings to the data, the budget and the device."""

import math
from typing import Any, NamedTuple

import torch

from enzh.core.settings import Settings
from enzh.device import choose_dtype
from enzh.errors import UserError
from enzh.model import NETWORKS, Config
from enzh.training.settings import DEFAULTS, NETWORK_OPTIONS, OPTIONS, Flags, override

MAX_DEFAULT_MINUTES = 20
FIRST_RUN_MINUTES = 2.5  # on the bundled corpus, where people wait for a first result
USEFUL_PASSES = 60  # over the data; more mostly learn it by heart
SHORT_RUN_TOKENS = 1.2e6  # a longer run gets a larger network and lower learning rates
GRU_BELOW = 2e7  # tokens: a Transformer should gain more from longer runs
FEW_TOKENS = 200_000  # of a corpus that leaves much of a trained model's vocabulary unused
LARGE_PARENT = 10**7  # parameters: a network such as the included one, which has much to forget
FROZEN_LAYERS = 6  # of a public encoder
FROZEN_COST = 2.5  # of the first epoch, which computes their output, in later epochs
MAX_PARAMETERS = 10**9


class Size(NamedTuple):
    width: int
    encoder_layers: int
    decoder_layers: int
    feed_forward: int


SIZES = {  # for each family of networks, from this many tokens on
    "gru": {
        0: Size(112, 1, 1, 768),
        6e5: Size(144, 1, 1, 768),
        SHORT_RUN_TOKENS: Size(192, 1, 1, 768),
        3e6: Size(256, 1, 1, 768),
        2e7: Size(384, 1, 1, 768),
        1e8: Size(512, 2, 2, 768),
    },
    "transformer": {
        0: Size(144, 1, 1, 288),
        SHORT_RUN_TOKENS: Size(192, 2, 1, 384),
        3e6: Size(256, 2, 1, 512),
        2e7: Size(256, 4, 2, 768),
        2e8: Size(512, 6, 3, 1536),
    },
    "encoder": {  # what is new, on top of --encoder's frozen layers
        0: Size(192, 1, 1, 384),
        3e6: Size(256, 1, 1, 512),
        2e7: Size(384, 2, 2, 1024),
    },
}
DROPOUT_PER_DOUBLING = {"gru": 0.07, "transformer": 0.05, "encoder": 0.1}  # of the passes
QUICK_START = {"positions": "distance", "project_target": True, "identity_start": True}


class Workload(NamedTuple):
    """What the rule knows beside the flags."""

    epoch_tokens: int
    examples: int
    speed: float  # target tokens a minute
    parent_parameters: int = 0  # of the trained model that the run starts from, if any
    is_cpu: bool = True
    first_epoch_cost: float = 1  # in later epochs

    @property
    def is_trained(self) -> bool:
        return self.parent_parameters > 0

    @property
    def has_few_tokens(self) -> bool:
        return self.epoch_tokens < FEW_TOKENS


def expected_speed(device: torch.device, dtype: torch.dtype) -> float:
    """Return target tokens a minute. An estimate, not a timing, keeps the choice repeatable."""
    if device.type == "cuda":
        return 6e6
    return min(8, torch.get_num_threads()) * (3e5 if dtype == torch.bfloat16 else 2.2e5)


def training_dtype(precision: str, device: torch.device, arch: str) -> torch.dtype:
    """A CPU trains a recurrent network faster in float32, even if it has bf16."""
    if precision == "auto" and device.type == "cpu" and NETWORKS[arch].family == "gru":
        return torch.float32
    return choose_dtype(precision, device)


def batch_tokens(run_tokens: float) -> int:
    """A run gets about as many tokens in a batch as it has steps."""
    return min(16_000, max(300, int(round(math.sqrt(run_tokens), -2))))


def tokens_in_budget(flags: Flags, work: Workload) -> float:
    if "minutes" in flags:
        tokens = float(flags["minutes"] * work.speed)
        cost = work.first_epoch_cost
        return max(tokens / cost, tokens - (cost - 1) * work.epoch_tokens)
    if "epochs" in flags:
        return float(flags["epochs"] * work.epoch_tokens)
    step_tokens = flags.get("batch_tokens", batch_tokens(flags["steps"] ** 2))
    if flags["batch_sentences"]:
        step_tokens = flags["batch_sentences"] * work.epoch_tokens / work.examples
    return float(flags["steps"] * step_tokens)


def network_rule(flags: Flags, tokens: float, passes: float) -> Flags:
    """More tokens get a larger network, and more passes over the same ones get more dropout."""
    arch = flags.get("arch", "gru" if tokens < GRU_BELOW else "transformer")
    family = "encoder" if flags.get("encoder") else NETWORKS[arch].family
    size = [size for least, size in SIZES[family].items() if tokens >= least][-1]
    doublings = max(0, math.log2(passes / 2))
    chosen: Flags = {"arch": arch, **size._asdict()}
    chosen["feed_forward"] = size.feed_forward * flags.get("width", size.width) // size.width
    chosen["dropout"] = round(doublings * DROPOUT_PER_DOUBLING[family], 2)
    if family != "gru" and tokens < GRU_BELOW:  # longer runs were not measured with these
        chosen |= QUICK_START
    return chosen


def learning_rate_rule(flags: Flags, work: Workload, tokens: float, passes: float) -> Flags:
    """A longer run does better with larger batches and lower learning rates."""
    adamw_scale = muon_scale = min(1, (SHORT_RUN_TOKENS / tokens) ** 0.15)
    if work.is_trained:  # high learning rates would wipe out what it knows
        # With few tokens, `rule` guards against forgetting in other ways.
        most = 0.3 if work.has_few_tokens or work.parent_parameters < LARGE_PARENT else 0.075
        adamw_scale *= min(most, 6 / passes)
        muon_scale *= min(most, 2 / passes)
    adamw_rate = 0.003 if flags["optimizer"] == "adamw" else 0.008
    chosen: Flags = {
        "batch_tokens": batch_tokens(tokens),
        "learning_rate": round(adamw_rate * adamw_scale, 4),
        "muon_learning_rate": round(0.015 * muon_scale, 4),
        "warmup_steps": 30,
    }
    # The warm-up gets a tenth of a run at most. A trained model may be thrice as slow as `speed`.
    if work.is_trained or "minutes" in flags:
        steps = tokens_in_budget(flags, work) / (chosen | flags)["batch_tokens"]
        chosen["warmup_steps"] = min(30, int(steps / (30 if work.is_trained else 10)))
    return chosen


def rule(flags: Flags, work: Workload) -> Flags:
    """Return what the rule chooses. All follows from the number of tokens that the run will see."""
    tokens = min(tokens_in_budget(flags, work), USEFUL_PASSES * work.epoch_tokens)
    passes = tokens / work.epoch_tokens
    chosen = network_rule(flags, tokens, passes) | learning_rate_rule(flags, work, tokens, passes)
    if not (work.is_trained or flags.get("encoder")):  # those have learned where to look
        chosen["curriculum"] = "short_first"
    # These two save arithmetic, of which a GPU has plenty.
    chosen["muon_refresh"] = 10 if work.is_cpu else 1
    chosen["sampled_softmax"] = 512 if work.is_cpu else 0
    if flags.get("encoder"):  # its embeddings are good already, also of words that the pairs lack
        chosen["learning_rate"] = round(chosen["learning_rate"] / 4, 4)
        chosen |= {"adam_epsilon": 1e-4, "weight_decay": 0.05, "bias": True}
    if work.is_trained and work.has_few_tokens:
        # Keep the unused tokens as they are. Decay would shrink them; and the softmax pushes each
        # down a little, of which Adam would make full steps.
        chosen |= {"weight_decay": 0.0, "adam_epsilon": 1e-3, "sampled_softmax": 0}
        # The KL penalty would take dropout's noise for a move away from the parent.
        chosen |= {"rehearsal": 4.0, "dropout": 0.0}
    return chosen


def choose_settings(flags: Flags, work: Workload, vocab_size: int) -> tuple[Settings, Config]:
    """A flag comes first. Without one, the rule chooses each setting that is marked `auto`."""
    fixed = {name: option.default for name, option in OPTIONS.items() if not option.is_auto}
    enough_minutes = round(USEFUL_PASSES * work.epoch_tokens / work.speed, 1)
    budget = {"minutes": min(MAX_DEFAULT_MINUTES, max(0.5, enough_minutes))}
    flags = override(override(fixed, budget), flags)
    check_choices(DEFAULTS | flags)
    values = DEFAULTS | rule(flags, work) | flags
    config = Config(vocab_size, **{name: values[name] for name in NETWORK_OPTIONS})
    check_size(config)
    return Settings.of(values), config


def check_choices(values: dict[str, Any]) -> None:
    """Catch a mistyped default, which no flag has checked."""
    for name, option in NETWORK_OPTIONS.items():
        if not option.allows(values[name]):
            raise UserError(f"{name} {values[name]!r} is none of {list(option.choices)}")


def check_size(config: Config) -> None:
    multiple = 2 * config.heads  # each head gets as many sines as cosines
    if NETWORKS[config.arch].family == "transformer" and config.width % multiple:
        raise UserError(f"--width must be a multiple of {multiple}, twice --heads")
    layers = config.encoder_layers + config.decoder_layers
    tables = 1 if config.embeddings == "tied" else 3
    rows = tables * config.vocab_size + layers * (8 * config.width + 2 * config.feed_forward)
    if rows * config.width > MAX_PARAMETERS:
        raise UserError(f"the limit is {MAX_PARAMETERS:,} parameters; lower --width or the layers")
