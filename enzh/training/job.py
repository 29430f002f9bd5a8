"""The three ways a run starts: from random weights, from another model's, or where it stopped."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from enzh import opus
from enzh.checkpoint import Checkpoint, Decoding, probe
from enzh.data.batches import Examples
from enzh.data.dataset import Data
from enzh.data.history import seen_by
from enzh.errors import UserError
from enzh.model import Config, build_network
from enzh.runs import load_model
from enzh.text.languages import directions_of
from enzh.text.opus_pieces import OpusPieces
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import TOKENIZERS
from enzh.training import rehearsal
from enzh.training.defaults import choose_settings, expected_speed
from enzh.training.distributed import world_size
from enzh.training.material import material_of
from enzh.training.record import CODE, as_flags, describe_run
from enzh.training.settings import BUDGETS, DEFAULTS, NETWORK_OPTIONS, override

MAX_WEIGHTS = 10**9


@dataclass
class Job:
    """A run that is ready for its next step."""

    checkpoint: Checkpoint
    data: Data
    examples: Examples
    ignored: set[str]  # the settings that its network has no use for

    def __str__(self) -> str:
        size = sum(weights.numel() for weights in self.checkpoint.network.parameters())
        examples = f"{len(self.examples):,} examples ({self.examples.too_long} too long)"
        return (
            f"{examples}, {size:,} weights\n{as_flags(self.checkpoint.run.settings, self.ignored)}"
        )


def new_job(
    data: Data, given: dict[str, Any], origin: Path | None, device: torch.device, dtype: torch.dtype
) -> Job:
    """With an `origin`, the run keeps that model's vocabulary, shape and weights."""
    parent = load_model(origin) if origin else None
    if parent:
        vocabulary = parent.vocabulary
        shape = {name: getattr(parent.network.config, name) for name in NETWORK_OPTIONS}
        del shape["dropout"]
        refuse_changes(given, shape | {"tokenizer": vocabulary.kind}, "the --init_from model")
        direction = "both" if len(parent.directions) > 1 else str(parent.directions[0])
        if isinstance(vocabulary, OpusPieces):  # its tokeniser serves one direction
            refuse_changes(given, {"direction": direction}, "the --init_from model")
            given = opus.FINE_TUNING | given
        dictionary = "dictionary" in parent.lessons and not given.get("plain")
        given = shape | {"direction": direction, "dictionary": dictionary} | given
    elif given.get("tokenizer", data.tokenizer) == data.tokenizer:
        vocabulary = data.vocabulary()
    else:
        vocabulary = TOKENIZERS[given["tokenizer"]].build(data.pairs("train"))

    given = given | {"tokenizer": vocabulary.kind}
    known = [lesson for lesson in parent.lessons if lesson != "dictionary"] if parent else []
    material = material_of(data, vocabulary, DEFAULTS | given, known)
    examples, lessons, truecaser, sense_table, seen = material
    speed = expected_speed(device, dtype) * world_size()
    size, is_cpu = (examples.count_tokens(), len(examples)), device.type == "cpu"
    if parent and len(parent.directions) < 2:  # it cannot make up pairs to rehearse
        given = {"rehearsal": 0.0} | given
    settings = choose_settings(given, *size, speed, bool(parent), is_cpu)
    config = checked_config(settings, len(vocabulary))
    ignored = ignored_fields(config) | (
        {"tokenizer"} if vocabulary.kind not in TOKENIZERS else set()
    )
    torch.manual_seed(settings["seed"])
    network = build_network(config)
    if parent:
        network.load_state_dict(parent.network.state_dict())
        truecaser = Truecaser([*parent.truecaser.forms, *truecaser.forms])
        sense_table = sense_table.after(parent.sense_table)
        seen = seen.plus(seen_by(parent))
    run = describe_run(settings, ignored, data, origin, device, dtype)
    decodings = dict.fromkeys(directions_of(settings["direction"]), Decoding())
    checkpoint = Checkpoint(
        network, vocabulary, decodings, truecaser, lessons, run, {}, sense_table, seen
    )
    if settings["rehearsal"]:
        passed = settings["epochs"] * size[0] / settings["batch_tokens"]
        steps = settings["steps"] or passed or 100 * settings["minutes"]
        checkpoint.training["rehearsal"] = rehearsal.prepare(parent, steps, device)
    return Job(checkpoint, data, examples, ignored)


def resumed_job(folder: Path, data_folder: Path | None, given: dict[str, Any]) -> Job:
    """The same run, on the same pairs. Only when it ends, and the memory it takes, may change."""
    last = Checkpoint.load(folder / "last.pt")
    if not (last.training and last.run.data):
        raise UserError("this last.pt holds a model but no run; give it to --init_from")
    data = Data.open(data_folder or Path(last.run.data))
    if data.fingerprint() != last.run.fingerprint:
        raise UserError(
            f"{data.folder} holds other pairs than the run began with; "
            "to train on these, start a new run with --init_from"
        )
    saved = DEFAULTS | asdict(last.network.config) | last.run.settings
    del saved["vocab_size"]
    free, command = (*BUDGETS, "patience", "accumulate"), last.run.command
    refuse_changes(given, {name: saved[name] for name in saved if name not in free}, "the run")
    if changes := {name: value for name, value in given.items() if value != saved[name]}:
        command += f" && python translate.py --do_train --resume {as_flags(changes)}"
    settings = DEFAULTS | override(saved, given)
    run = replace(last.run, settings=settings, data=str(data.folder.resolve()), command=command)
    if CODE not in run.code:  # it goes on after an edit
        run = replace(run, code=f"{run.code}+{CODE}")
    examples, lessons, *_ = material_of(data, last.vocabulary, settings, last.lessons)
    checkpoint = replace(last, run=run, lessons=lessons)
    checkpoint.seen = seen_by(checkpoint)
    return Job(checkpoint, data, examples, ignored_fields(last.network.config))


def refuse_changes(given: dict[str, Any], fixed: dict[str, Any], reason: str) -> None:
    for name, value in fixed.items():
        if given.get(name, value) != value:
            raise UserError(f"{reason} has --{name} {value}, not {given[name]}; leave the flag out")


def checked_config(settings: dict[str, Any], vocab_size: int) -> Config:
    for name, option in NETWORK_OPTIONS.items():
        if not option.allows(settings[name]):  # a mistyped default, which no flag has checked
            raise UserError(f"{name} {settings[name]!r} is none of {option.choices}")
    config = Config(vocab_size, **{name: settings[name] for name in NETWORK_OPTIONS})
    multiple = 2 * config.heads  # each head gets as many sines as cosines
    if config.arch == "transformer" and config.width % multiple:
        raise UserError(f"--width must be a multiple of {multiple}, twice --heads")
    layers, tables = (
        config.encoder_layers + config.decoder_layers,
        1 + 2 * (config.embeddings != "tied"),
    )
    rows = tables * vocab_size + layers * (8 * config.width + 2 * config.feed_forward)
    if rows * config.width > MAX_WEIGHTS:
        raise UserError(f"the limit is about {MAX_WEIGHTS:,} weights; lower --width or the layers")
    return config


def ignored_fields(config: Config) -> set[str]:
    """Build and run the network, and see what it never reads. So model.py need not declare it."""
    unread = set(NETWORK_OPTIONS)

    class Watched(Config):
        def __getattribute__(self, name: str) -> Any:
            unread.discard(name)
            return super().__getattribute__(name)

    network = build_network(Watched(**asdict(config)))
    probe(network.train())
    probe(network.eval())
    return unread
