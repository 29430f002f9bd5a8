"""The three ways a run starts: from random weights, from another model's, or where it stopped."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch

from enzh import load_extra
from enzh.core.batches import Examples
from enzh.core.settings import BUDGETS, Settings
from enzh.data.dataset import Data
from enzh.data.history import seen_by, validated_by
from enzh.device import choose_dtype
from enzh.errors import UserError
from enzh.model import Network, build_network
from enzh.storage.checkpoint import Checkpoint, Decoding
from enzh.storage.models import load_model
from enzh.text.fingerprints import Seen
from enzh.text.languages import directions_of
from enzh.text.profile import TextProfile
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import TOKENIZERS, Vocabulary
from enzh.training import kl_penalty
from enzh.training.defaults import (
    FIRST_RUN_MINUTES,
    FROZEN_COST,
    FROZEN_LAYERS,
    Workload,
    choose_settings,
    expected_speed,
    training_dtype,
)
from enzh.training.distributed import world_size
from enzh.training.examples import Augmentation, training_set
from enzh.training.provenance import as_flags, code_of, describe_run, quote, script_of
from enzh.training.settings import DEFAULTS, NETWORK_OPTIONS, Flags, override, refuse_changes

CHANGEABLE = (*BUDGETS, "patience", "valid_steps", "accumulate")  # when a run is resumed


@dataclass
class Setup:
    """A run that is ready for its next step."""

    checkpoint: Checkpoint
    settings: Settings
    data: Data
    examples: Examples

    def __str__(self) -> str:
        network = self.checkpoint.network
        flags = as_flags(self.checkpoint.run.settings, leave_out=network.unused_settings)
        return (
            f"{len(self.examples):,} examples ({self.examples.too_long} too long), "
            f"{count_parameters(network):,} parameters, by the rule for a {network.family}\n{flags}"
        )


def count_parameters(network: Network) -> int:
    return sum(each.numel() for each in network.parameters())


def shape_of(network: Network) -> Flags:
    return {name: getattr(network.config, name) for name in NETWORK_OPTIONS}


def with_parents_flags(flags: Flags, parent: Checkpoint) -> Flags:
    """A run keeps its parent's shape and tokeniser, and by default its directions."""
    shape = shape_of(parent.network)
    del shape["dropout"]
    refuse_changes(flags, shape | {"tokenizer": parent.vocabulary.kind}, "the --init_from model")
    inherited = shape | {"direction": "both"}
    inherited["dictionary"] = parent.profile.dictionary and not flags.get("plain")
    if len(parent.directions) == 1:
        inherited["direction"] = str(parent.directions[0])
        inherited["rehearsal"] = 0.0  # the KL penalty makes up its pairs in both
    if parent.vocabulary.kind == "opus":  # its tokeniser serves one direction
        refuse_changes(flags, {"direction": inherited["direction"]}, "the --init_from model")
        inherited |= load_extra("opus").FINE_TUNING
    return inherited | flags


def with_encoders_flags(flags: Flags) -> Flags:
    fixed = {"arch": "transformer", "tokenizer": "subword"}
    refuse_changes(flags, fixed, "a run with --encoder")
    return fixed | {"frozen_layers": FROZEN_LAYERS} | flags


def vocabulary_for(data: Data, flags: Flags) -> Vocabulary:
    if flags.get("tokenizer", data.tokenizer) == data.tokenizer:
        return data.vocabulary()
    return TOKENIZERS[flags["tokenizer"]].build(data.pairs("train"))


def new_run(
    data: Data, flags: Flags, origin: Path | None, device: torch.device, precision: str
) -> Setup:
    """With an `origin`, the run starts from that model's vocabulary, shape and weights."""
    parent = load_model(origin) if origin else None
    if parent:
        flags = with_parents_flags(flags, parent)
    if data.is_bundled():
        flags = override({"minutes": FIRST_RUN_MINUTES}, flags)
    encoder = None
    if flags.get("encoder"):
        flags = with_encoders_flags(flags)
        encoder = load_extra("encoder").PublicEncoder(flags["encoder"], flags["frozen_layers"])
        vocabulary: Vocabulary = encoder.vocabulary(data.pairs("train"))
    else:
        vocabulary = parent.vocabulary if parent else vocabulary_for(data, flags)
    known = replace(parent.profile, dictionary=False) if parent else TextProfile()
    made = training_set(data, vocabulary, Augmentation.of(DEFAULTS | flags), known)

    examples = made.examples
    speed = expected_speed(device, choose_dtype(precision, device)) * world_size()
    work = Workload(
        examples.count_tokens(),
        len(examples),
        speed,
        parent_parameters=count_parameters(parent.network) if parent else 0,
        is_cpu=device.type == "cpu",
        first_epoch_cost=FROZEN_COST if encoder else 1,
    )
    settings, config = choose_settings(
        flags | {"tokenizer": vocabulary.kind}, work, len(vocabulary)
    )
    torch.manual_seed(settings.seed)
    if encoder:
        network: Network = encoder.network(config, vocabulary, examples)
    elif parent:
        network = type(parent.network)(replace(parent.network.config, dropout=config.dropout))
    else:
        network = build_network(config)
    dtype = training_dtype(precision, device, config.arch)
    inherited = parent.decodings if parent else {}
    checkpoint = Checkpoint(
        network,
        vocabulary,
        {each: inherited.get(each, Decoding()) for each in directions_of(settings.direction)},
        made.truecaser,
        made.profile,
        describe_run(settings, config, data, origin, device, dtype),
        sense_table=made.sense_table,
        seen=made.seen,
        validated=Seen.of(data.pairs("valid")),
    )
    if parent:
        checkpoint.network.load_state_dict(parent.network.state_dict())
        checkpoint.truecaser = Truecaser([*parent.truecaser.forms, *made.truecaser.forms])
        checkpoint.sense_table = made.sense_table.after(parent.sense_table)
        checkpoint.seen = made.seen.plus(seen_by(parent))
        checkpoint.validated = validated_by(checkpoint).plus(validated_by(parent))
    if settings.rehearsal:
        steps = settings.steps or settings.epochs * work.epoch_tokens / settings.batch_tokens
        steps = steps or 100 * settings.minutes
        checkpoint.training["rehearsal"] = kl_penalty.prepare(parent, steps, device)
    return Setup(checkpoint, settings, data, examples)


def resumed_run(folder: Path, data_folder: Path | None, flags: Flags) -> Setup:
    """The same run goes on, on the same pairs. Only the settings in CHANGEABLE may differ."""
    last = Checkpoint.load(folder / "last.pt")
    if not (last.training and last.run.data):
        raise UserError("this last.pt holds a model but no run; give it to --init_from")
    data = Data.open(data_folder or Path(last.run.data))
    if data.fingerprint() != last.run.fingerprint:
        raise UserError(
            f"{data.folder} holds other pairs than the run began with; "
            "to train on these, start a new run with --init_from"
        )
    saved = DEFAULTS | shape_of(last.network) | last.run.settings
    refuse_changes(flags, {k: v for k, v in saved.items() if k not in CHANGEABLE}, "the run")
    values = DEFAULTS | override(saved, flags)
    run = replace(last.run, settings=values, data=str(data.folder.resolve()))
    script = script_of(last.network.config.arch)
    if changes := {name: value for name, value in flags.items() if value != saved[name]}:
        resuming = f"python {quote(script or 'translate.py')} --do_train --resume"
        run = replace(run, command=f"{run.command} && {resuming} {as_flags(changes)}")
    if (code := code_of(script)) not in run.code:  # it goes on after an edit
        run = replace(run, code=f"{run.code}+{code}")
    made = training_set(data, last.vocabulary, Augmentation.of(values), last.profile)
    checkpoint = replace(last, run=run, profile=made.profile)
    checkpoint.seen, checkpoint.validated = seen_by(checkpoint), validated_by(checkpoint)
    return Setup(checkpoint, Settings.of(values), data, made.examples)
