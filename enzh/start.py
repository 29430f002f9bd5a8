"""The three ways a run starts: from random weights, from another model's, or where it stopped."""

from dataclasses import asdict, replace
from typing import Any

import torch

from enzh.batches import MAX_TOKENS, Examples
from enzh.checkpoint import Checkpoint, Decoding
from enzh.clean import Pair
from enzh.defaults import choose_settings
from enzh.errors import UserError
from enzh.lexicon import Lexicon
from enzh.model import build_network
from enzh.prepared import Data
from enzh.record import as_flags
from enzh.settings import BUDGETS, NETWORK_SETTINGS, Settings, override
from enzh.slots import teach_slots
from enzh.vocabulary import TOKENIZERS, Vocabulary, directions_of


def refuse_changes(given: dict[str, Any], fixed: dict[str, Any], reason: str) -> None:
    for name, value in fixed.items():
        if given.get(name, value) != value:
            raise UserError(f"{reason} has --{name} {value}, not {given[name]}; leave the flag out")


def examples_of(pairs: list[Pair], vocabulary: Vocabulary, directions: list[str]) -> Examples:
    """A word model needs no slots: to it they are unknown words, which it copies anyway."""
    taught = teach_slots(pairs) if vocabulary.kind == "subword" else pairs
    examples = Examples(taught, vocabulary, directions)
    if not len(examples):
        raise UserError(f"no training pair has at most {MAX_TOKENS} tokens; split the lines")
    return examples


def begin(
    data: Data, given: dict[str, Any], parent: Checkpoint | None, speed: float
) -> tuple[Checkpoint, Examples]:
    """A new run. With a `parent` it keeps that model's vocabulary, shape and weights."""
    pairs = data.pairs("train")
    if parent:
        vocabulary = parent.vocabulary
        shape = {name: getattr(parent.network.config, name) for name in NETWORK_SETTINGS}
        del shape["dropout"]
        refuse_changes(given, shape | {"tokenizer": vocabulary.kind}, "the --init_from model")
        direction = "both" if len(parent.directions) > 1 else parent.directions[0]
        given = shape | {"direction": direction} | given
    elif given.get("tokenizer", data.tokenizer) == data.tokenizer:
        vocabulary = data.vocabulary()
    else:
        vocabulary = TOKENIZERS[given["tokenizer"]].build(pairs)

    directions = directions_of(given.get("direction", "en-zh"))
    examples = examples_of(pairs, vocabulary, directions)
    given = given | {"tokenizer": vocabulary.kind}
    settings = choose_settings(given, examples.count_tokens(), len(examples), speed, bool(parent))
    torch.manual_seed(settings.seed)
    network = build_network(settings.network_config(len(vocabulary)))
    lexicon = Lexicon.build(pair.en for pair in dict.fromkeys(pairs))
    if parent:
        network.load_state_dict(parent.network.state_dict())
        lexicon = Lexicon([*parent.lexicon.forms, *lexicon.forms])
    run = {
        "settings": asdict(settings),
        "data": str(data.folder.resolve()),
        "fingerprint": data.fingerprint(),
        "toy": data.toy,
    }
    decodings = dict.fromkeys(directions, Decoding())
    return Checkpoint(network, vocabulary, decodings, lexicon, run), examples


def resume(last: Checkpoint, data: Data, given: dict[str, Any]) -> tuple[Checkpoint, Examples]:
    """The same run, on the same pairs. Only when it ends, and the memory it takes, may change."""
    if not last.training:
        raise UserError("this last.pt holds a model but no run; give it to --init_from")
    if data.fingerprint() != last.run["fingerprint"]:
        raise UserError(
            f"{data.folder} holds other pairs than the run began with; "
            "to train on these, start a new run with --init_from"
        )
    saved = last.run["settings"]
    free = (*BUDGETS, "patience", "accumulate")
    refuse_changes(given, {name: saved[name] for name in saved if name not in free}, "the run")
    run: dict[str, Any] = last.run | {"settings": asdict(Settings(**override(saved, given)))}
    run["data"] = str(data.folder.resolve())  # it may have moved
    if changes := {name: value for name, value in given.items() if value != saved.get(name)}:
        run["command"] += f" && python translate.py --do_train --resume {as_flags(changes)}"
    examples = examples_of(data.pairs("train"), last.vocabulary, last.directions)
    return replace(last, run=run), examples
