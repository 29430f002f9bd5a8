"""A run's settings. Each field here, and of model.py's Config, is also a flag."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from enzh.model import auto

BUDGETS = ("minutes", "epochs", "steps")
SCHEDULES = ("linear", "steady", "exponential")
CURRICULA = ("none", "short_first")
TOKENIZER_KINDS = ("subword", "word")


@dataclass(frozen=True)
class Settings:
    direction: str = "en-zh"  # these three flags serve every mode
    plain: bool = False
    dictionary: Annotated[bool, "CC-CEDICT for rare words (default: as the model has it)"] = False

    minutes: Annotated[float, "the budget (default: by the data, at most 20)", 0.01, 1e6] = 0.0
    epochs: Annotated[int, "budget in passes over the data", 1, 10**6] = 0
    steps: Annotated[int, "budget in updates", 1, 10**9] = 0
    patience: Annotated[int, "if not 0, stop after so many validations with no gain", 0, 99] = 0
    valid_steps: Annotated[int, "if not 0, validate every N steps", 0, 10**9] = 0
    seed: Annotated[int, "of parameters, batches and dropout", 0, 2**31] = 1
    tokenizer: Annotated[str, "if not the data's", TOKENIZER_KINDS] = auto("subword")
    noise: Annotated[float, "share of sources that get typos, or lose case or marks", 0, 1] = 0.0
    encoder: Annotated[str, "start from this public multilingual encoder: NAME or FOLDER"] = ""
    frozen_layers: Annotated[int, "how many of --encoder's layers read the source", 1, 48] = 0

    batch_tokens: Annotated[int, "tokens of each side in a batch", 1, 10**6] = auto(1100)
    batch_sentences: Annotated[int, "if not 0, random batches of this many instead", 0, 10**5] = 0
    curriculum: Annotated[str, "the order of the first epoch", CURRICULA] = auto("none")
    accumulate: Annotated[int, "take each batch in N parts, in less memory", 1, 1000] = 1
    optimizer: Annotated[str, "muon leaves embeddings to AdamW", ("muon", "adamw")] = "muon"
    learning_rate: Annotated[float, "AdamW's, at its peak", 0, 10] = auto(0.008)
    muon_learning_rate: Annotated[float, "Muon's, at its peak", 0, 10] = auto(0.015)
    muon_refresh: Annotated[int, "steps that Muon's preconditioner lasts", 1, 1000] = auto(1)
    adam_epsilon: Annotated[float, "AdamW damps gradients below this", 1e-16, 1] = auto(1e-8)
    weight_decay: Annotated[float, "with 0, AdamW is Adam", 0, 10] = auto(0.15)
    warmup_steps: Annotated[int, "steps over which the learning rate rises", 0, 10**6] = auto(30)
    schedule: Annotated[str, "how the learning rate falls", SCHEDULES] = "linear"
    decay_rate: Annotated[float, "multiplies the learning rate after each epoch", 0, 1] = 1.0
    label_smoothing: Annotated[float, "with 0, the loss is plain NLL", 0, 0.9] = 0.1
    sampled_softmax: Annotated[int, "if not 0, score the labels and N others", 0, 10**6] = auto(0)
    rehearsal: Annotated[float, "weight of a KL penalty towards --init_from", 0, 100] = auto(0.0)

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        return cls(**{each.name: values[each.name] for each in fields(cls)})

    def budget(self) -> str:
        return next(f"{getattr(self, unit):g} {unit}" for unit in BUDGETS if getattr(self, unit))
