"""Training a network, from the settings to the run folder."""

import time
from pathlib import Path
from typing import Any

from enzh import load_extra
from enzh.data.dataset import MANIFEST, Data
from enzh.data.prepare import prepare
from enzh.device import PRECISIONS, choose_device
from enzh.errors import UserError, notify
from enzh.options import check_choice
from enzh.storage.checkpoint import Checkpoint
from enzh.storage.models import find_model
from enzh.storage.run_folder import RunFolder
from enzh.training.defaults import training_dtype
from enzh.training.distributed import broadcast, process_group, rank
from enzh.training.initialize import new_run, resumed_run
from enzh.training.provenance import resume_command
from enzh.training.settings import PRESETS, check_settings, override
from enzh.training.supervisor import Supervisor


def encoder_name(encoder: str | Path) -> str:
    """Return a folder's whole path, so that the run's recorded command works from anywhere."""
    return str(Path(encoder).resolve()) if Path(encoder).exists() else str(encoder)


def open_data(folder: str | Path | None) -> Data:
    """Open the prepared data. If none is named and there is none, prepare it first."""
    if rank() == 0 and folder is None and not Path("data", MANIFEST).exists():
        prepare()
    return Data.open(broadcast(Path(folder or "data")))  # the other processes wait here


def train(
    data: str | Path | None = None,
    run: str | Path | None = None,
    *,
    preset: str | None = None,
    resume: bool = False,
    init_from: str | Path | None = None,
    export: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    **settings: Any,
) -> Path:
    """Train, and return the run's folder. Keywords are flags of --do_train, such as `minutes=2`.

    Interrupted, it saves the run and then raises KeyboardInterrupt.
    """
    started = time.monotonic()
    settings = {name: value for name, value in settings.items() if value is not None}
    check_settings(settings)
    if preset:
        check_choice("preset", preset, PRESETS)
    if resume and init_from:
        raise UserError("a run either resumes or starts from a model; give one of the two")
    if "encoder" in settings:
        settings["encoder"] = encoder_name(settings["encoder"])
        if init_from:
            raise UserError("a run starts from --encoder or from --init_from; give one of the two")
    elif "frozen_layers" in settings and not resume:
        raise UserError("--frozen_layers needs --encoder")
    where = choose_device(device)
    check_choice("precision", precision, ["auto", *PRECISIONS])
    flags = override(PRESETS[preset], settings) if preset else settings
    folder = RunFolder(Path(run) if run else None, resume)
    with process_group(where):
        if resume:
            setup = resumed_run(folder.path, Path(data) if data else None, flags)
        else:
            origin = find_model(init_from) if init_from else None
            setup = new_run(open_data(data), flags, origin, where, precision)
        if export:
            exporting = load_extra("export")
            exporting.exportable(setup.checkpoint, Path(export))  # to fail now, not after training
        network = setup.checkpoint.network
        if ignored := [f"--{name}" for name in settings if name in network.unused_settings]:
            notify(f"The {network.config.arch} ignores {', '.join(ignored)}.")
        if setup.data.corpus_has_changed():
            notify(
                f"The corpus has changed since {setup.data.folder} was made; "
                "preprocess.py renews it."
            )
        dtype = training_dtype(precision, where, network.config.arch)
        has_ended = Supervisor(setup, folder, where, dtype).train(started)
    if not has_ended and rank() == 0:
        command = resume_command(folder.path, setup.checkpoint.run.script, device, precision)
        notify(f"Saved. To continue, run: {command}")
        raise KeyboardInterrupt
    if export and rank() == 0:
        exporting.export(Checkpoint.load(find_model(folder.path)), Path(export))
    return folder.path
