"""The three ways a run starts: from random weights, from another model's, or where it stopped."""

from dataclasses import asdict, replace
from typing import Any

import torch

from enzh.batches import Examples
from enzh.checkpoint import Checkpoint, Decoding
from enzh.defaults import choose_settings
from enzh.errors import UserError
from enzh.model import build_network
from enzh.prepared import Data
from enzh.settings import BUDGETS, NETWORK_SETTINGS, Settings, override
from enzh.vocabulary import TOKENIZERS, directions_of


def refuse_changes(given: dict[str, Any], fixed: dict[str, Any], reason: str) -> None:
    for name, value in fixed.items():
        if given.get(name, value) != value:
            raise UserError(f"{reason} has --{name} {value}, not {given[name]}; leave the flag out")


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
    examples = Examples(pairs, vocabulary, directions)
    given = given | {"tokenizer": vocabulary.kind}
    settings = choose_settings(given, examples.count_tokens(), len(examples), speed)
    torch.manual_seed(settings.seed)
    network = build_network(settings.network_config(len(vocabulary)))
    if parent:
        network.load_state_dict(parent.network.state_dict())
    run = {
        "settings": asdict(settings),
        "data": str(data.folder.resolve()),
        "fingerprint": data.fingerprint(),
        "toy": data.toy and parent is None,
    }
    return Checkpoint(network, vocabulary, dict.fromkeys(directions, Decoding()), run), examples


def resume(last: Checkpoint, data: Data, given: dict[str, Any]) -> tuple[Checkpoint, Examples]:
    """The same run, on the same pairs. Only its budget may change."""
    if data.fingerprint() != last.run["fingerprint"]:
        raise UserError(
            f"{data.folder} holds other pairs than the run began with; "
            "to train on these, start a new run with --init_from"
        )
    saved = last.run["settings"]
    refuse_changes(given, {name: saved[name] for name in saved if name not in BUDGETS}, "the run")
    run = last.run | {"settings": asdict(Settings(**override(saved, given)))}
    examples = Examples(data.pairs("train"), last.vocabulary, last.directions)
    return replace(last, run=run), examples
