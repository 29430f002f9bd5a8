"""Train one leg of the included model to a deadline. Call it again to go on after a stop."""

import argparse
import time
from dataclasses import asdict, replace
from pathlib import Path

from enzh.cli.process import command_line
from enzh.core.loop import Update
from enzh.core.settings import Settings
from enzh.data.dataset import Data
from enzh.data.history import seen_by
from enzh.device import choose_device, choose_dtype
from enzh.storage.checkpoint import Checkpoint, Run
from enzh.storage.models import PRETRAINED
from enzh.storage.run_folder import RunFolder
from enzh.training.initialize import Setup, shape_of
from enzh.training.log import Log
from enzh.training.supervisor import Supervisor
from recipe.growth import grow
from recipe.parts import read_examples, read_words

TEXT, LEG = Path("data/recipe"), Path("runs/recipe/leg")
SHAPE = ("width", "feed_forward", "heads", "encoder_layers", "decoder_layers")
PRACTICAL_SHARE = 0.2  # of the tokens
FULL_SOFTMAX_FROM = 0.8  # of the budget: the sampled softmax is faster, but writes too little
SETTINGS = Settings(
    direction="both",
    dictionary=True,
    noise=0.2,
    valid_steps=10**9,  # BLEU is taken at the end alone
    batch_tokens=6000,
    learning_rate=0.0009,
    muon_learning_rate=0.0015,
    muon_refresh=10,
    weight_decay=0.05,
    warmup_steps=100,
    sampled_softmax=512,
)
# A GPU waits for Python unless its batches are large, and has no need to save arithmetic.
GPU_SETTINGS = replace(
    SETTINGS,
    batch_tokens=65_000,
    learning_rate=0.003,
    muon_learning_rate=0.006,
    muon_refresh=1,
    sampled_softmax=0,
)


class Leg(Supervisor):
    """A run that ends on the full softmax, and keeps a small copy of its newest weights."""

    def after_step(self, update: Update, log: Log, stopping: bool) -> None:
        super().after_step(update, log, stopping)
        if self.progress >= FULL_SOFTMAX_FROM:
            self.trainer.settings = replace(self.settings, sampled_softmax=0)

    def save(self, name: str) -> bool:
        is_saved = super().save(name)
        replace(self.checkpoint, training={}).save(self.run.path / "int8.pt", in_int8=True)
        return is_saved


def first_checkpoint(parent: Checkpoint, data: Data, shape: dict[str, int]) -> Checkpoint:
    """Return the parent in this shape, with the text's subwords, letter case and senses."""
    truecaser, sense_table, seen = read_words(data.folder)
    grown = grow(parent, data.vocabulary(), **shape)
    return replace(
        grown,
        truecaser=truecaser,
        sense_table=sense_table,
        seen=seen.plus(seen_by(parent)),
        training={},
    )


def train(flags: argparse.Namespace) -> None:
    started = time.monotonic()
    device, data = choose_device("auto"), Data.open(flags.text)
    resumes = (flags.run / "last.pt").exists()
    folder = RunFolder(flags.run, resumes)
    if resumes:
        checkpoint = Checkpoint.load(flags.run / "last.pt")
        settings = Settings.of(checkpoint.run.settings)
    else:
        shape = {name: getattr(flags, name) for name in SHAPE if getattr(flags, name)}
        checkpoint = first_checkpoint(Checkpoint.load(flags.parent), data, shape)
        settings = GPU_SETTINGS if device.type == "cuda" else SETTINGS
        settings = replace(settings, seed=checkpoint.run.settings["seed"] + 1)  # other batches
    settings = replace(settings, minutes=flags.minutes)
    values = asdict(settings) | shape_of(checkpoint.network)
    checkpoint.run = Run(values, data=None, fingerprint=data.fingerprint(), toy=False)
    setup = Setup(checkpoint, settings, data, read_examples(data.folder, flags.practical_share))
    if not Leg(setup, folder, device, choose_dtype("auto", device)).train(started):
        raise KeyboardInterrupt


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    flag = parser.add_argument
    flag("--minutes", type=float, default=300, help="of the whole leg, earlier calls included")
    flag("--text", type=Path, default=TEXT, help="what recipe.prepare has written")
    flag("--run", type=Path, default=LEG, help="where to write")
    flag("--parent", type=Path, default=PRETRAINED, help="the weights to start from")
    flag("--practical_share", type=float, default=PRACTICAL_SHARE, help="of the tokens")
    for name in SHAPE:
        flag(f"--{name}", type=int, help="the parent's, or more")
    with command_line():
        train(parser.parse_args(argv))


if __name__ == "__main__":
    main()
