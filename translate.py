"""Train a network, test it, or translate with it. Modes combine, and run in that order."""

import argparse
import json
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from enzh.cli import command_line, notify, on_stop

with on_stop(signal.SIG_DFL):  # PyTorch takes seconds to load, and Ctrl-C then should just end us
    from tqdm import tqdm

    from enzh import console
    from enzh.checkpoint import Checkpoint
    from enzh.defaults import MAX_DEFAULT_MINUTES, expected_speed
    from enzh.device import PRECISION_NAMES, choose_device, choose_dtype
    from enzh.errors import UserError
    from enzh.flags import Parser, between, encoding_name, new_file
    from enzh.glossary import Glossary
    from enzh.prepared import MANIFEST, Data
    from enzh.runs import PRETRAINED, choose_run, claim_run, find_model, last_saved, load_models
    from enzh.settings import BUDGETS, OPTIONS, PRESETS, override
    from enzh.translator import MAX_BEAM_SIZE, Translator
    from enzh.vocabulary import DIRECTIONS, directions_of
    from enzh.writing import write_text

TOY_NOTICE = (
    "This is a toy: the sample corpus only shows that everything works. "
    "For a real corpus, run: python preprocess.py --download cmn"
)
OVERLAP_NOTICE = (
    "The pretrained model has learned from Tatoeba, cmn.txt and TED talks: "
    "a test set drawn from those will flatter it."
)
MODE_FLAGS = {
    "do_train": ["preset", "resume", "init_from", *(OPTIONS.keys() - {"direction"})],
    "do_test": ["test_file", "hypotheses", "baseline", "report"],
    "do_translate": ["n_best", "input", "output", "traditional", "plot"],
}


def parse_flags(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(__doc__)
    flag = parser.add_argument_group("modes").add_argument
    flag("--do_train", action="store_true", help="train a network on prepared data")
    flag("--do_test", action="store_true", help="score a model, or any translations")
    flag("--do_translate", action="store_true", help="translate at a prompt, a pipe or a file")
    flag("--export", type=Path, metavar="DIR", help="write a Transformer for CTranslate2")

    flag = parser.add_argument_group("all modes").add_argument
    flag("--direction", choices=["en-zh", "zh-en", "both"], help="(default: en-zh, or the model's)")
    flag("--data", type=Path, metavar="DIR", help="prepared data (default: data, or the run's)")
    flag("--device", choices=["auto", "cpu", "cuda"], default="auto", help="(default: auto)")
    flag("--precision", choices=["auto", "fp32", "bf16"], default="auto", help="(default: auto)")

    about = (
        f"Without a budget, a run takes at most {MAX_DEFAULT_MINUTES} minutes. Settings that show "
        "no default follow from the data, the budget and the device, and are printed at the start."
    )
    training = parser.add_argument_group("--do_train", about)
    flag = training.add_argument
    flag("--run", type=Path, metavar="DIR", help="where to write (default: runs/DATE-TIME)")
    flag("--preset", choices=PRESETS, help="a classic course recipe; other flags override it")
    origin = training.add_mutually_exclusive_group().add_argument
    origin("--resume", action="store_true", help="continue --run, or else the newest run")
    origin("--init_from", metavar="MODEL", help="start from this model's weights and vocabulary")
    budget = training.add_mutually_exclusive_group().add_argument
    for name, option in OPTIONS.items():
        if name != "direction":
            (budget if name in BUDGETS else flag)(f"--{name}", **option.metadata)

    flag = parser.add_argument_group("--do_test, --do_translate and --export").add_argument
    beam = between(1, MAX_BEAM_SIZE)
    models = "a run folder, a checkpoint or 'pretrained'; several are an ensemble"
    flag("--model", nargs="+", help=f"{models} (default: the newest run, else pretrained)")
    flag("--beam_size", type=beam, default=5, metavar="N", help="(default: 5)")
    flag("--glossary", type=Path, metavar="TSV", help="terms that must come out as given")
    flag("--json", action="store_true", help="print results as JSON")
    flag("--encoding", type=encoding_name, default="utf-8", metavar="NAME", help="(default: utf-8)")

    flag = parser.add_argument_group("--do_test").add_argument
    flag("--test_file", type=Path, metavar="TSV", help="pairs to score (default: the data's test)")
    flag("--hypotheses", type=Path, metavar="FILE", help="score these lines, and not a model")
    flag("--baseline", metavar="FILE|MODEL", help="test whether the difference to it is chance")
    flag("--report", type=new_file(".html", ".htm"), metavar="HTML", help="write a page of details")

    flag = parser.add_argument_group("--do_translate").add_argument
    picture = new_file(".png", ".svg", ".pdf")
    flag("--n_best", type=beam, metavar="N", help="how many to show (default: the beam's, up to 5)")
    flag("--input", metavar="FILE", help="write each line's best translation; - is standard input")
    flag("--output", type=new_file(), metavar="FILE", help="(default: standard output)")
    flag("--traditional", action="store_true", help="write traditional characters")
    flag("--plot", type=picture, metavar="PNG", help="draw the attention for the latest line")

    flags = parser.parse_args(argv)
    if not (flags.do_train or flags.do_test or flags.do_translate or flags.export):
        parser.error("choose a mode: --do_train, --do_test or --do_translate")
    for mode, names in MODE_FLAGS.items():
        for name in names:
            if not getattr(flags, mode) and getattr(flags, name) != parser.get_default(name):
                parser.error(f"--{name} needs --{mode}")
    if flags.do_train and flags.model:
        parser.error("--do_train makes its own model; to start from one, give --init_from")
    if flags.export and len(flags.model or []) > 1:
        parser.error("--export takes one --model")
    if flags.hypotheses and (flags.model or flags.do_train or flags.do_translate or flags.export):
        parser.error("--hypotheses is scored without a model; to compare with one, give --baseline")
    return flags


def do_train(flags: argparse.Namespace) -> Path | None:
    """Return the run's folder, or None in a process that only helped."""
    started = time.monotonic()
    # Imported here, as in the other modes, so that --do_translate starts at once.
    from enzh import preprocess, record, start
    from enzh.log import Log
    from enzh.team import join_team
    from enzh.trainer import Trainer

    device = choose_device(flags.device)
    dtype = choose_dtype(flags.precision, device)
    given = {name: value for name in OPTIONS if (value := getattr(flags, name)) is not None}
    given = override(PRESETS.get(flags.preset, {}), given)
    folder = choose_run(flags.run, flags.resume)
    seen = last_saved(folder)
    with join_team(device) as team:
        if flags.resume:
            last = Checkpoint.load(folder / "last.pt")
            data = Data.open(flags.data or Path(last.run["data"]))
            checkpoint, examples = start.resume(last, data, given)
        else:
            source = find_model(flags.init_from) if flags.init_from else None
            parent = Checkpoint.load(source) if source else None
            if team.leads and flags.data is None and not Path("data", MANIFEST).exists():
                notify(preprocess.preprocess(preprocess.parse_flags([])))
            data = Data.open(team.agree(flags.data or Path("data")))  # the others wait here
            speed = expected_speed(device, dtype) * team.size
            checkpoint, examples = start.begin(data, given, parent, speed)
            precision = PRECISION_NAMES.get(dtype, "auto")
            checkpoint.run |= record.origin(checkpoint.run, source, device.type, precision)
        if flags.export and team.leads:
            from enzh.export import exportable

            exportable(checkpoint, flags.export)  # to fail now, and not after training
        if data.corpus_has_changed():
            notify(f"The corpus has changed since {data.folder} was made; preprocess.py renews it.")
        if data.toy:
            notify(TOY_NOTICE)

        trainer = Trainer(checkpoint, examples, data.pairs("valid"), folder, device, dtype, team)
        if not team.leads:
            trainer.train(started, None)
            return None
        at, settings = trainer.at, checkpoint.run["settings"]
        size = sum(weights.numel() for weights in checkpoint.network.parameters())
        with claim_run(folder, seen), closing(Log(folder, at.step, at.tokens)) as log:
            record.write_record(folder, checkpoint.run)
            where = f"{device} in {str(dtype).removeprefix('torch.')}"
            log.say(f"Training {folder} for {record.budget(settings)} on {where}:")
            log.say(f"{len(examples):,} examples ({examples.too_long} too long), {size:,} weights")
            log.say(record.as_flags(settings))
            if not trainer.train(started, log):
                command = record.resume_command(folder, flags.device, flags.precision)
                log.say(f"Saved. To continue, run: {command}")
                sys.exit(130)
            if trainer.is_out_of_patience():
                log.say(f"Stopped early: no gain in {at.stale} validations.")
            speed = at.tokens / at.seconds
            log.say(f"Done in {at.seconds:.0f} s, at {speed:,.0f} target tokens/s.")
    return folder


def do_test(
    flags: argparse.Namespace, models: dict[Path, Checkpoint], translator: Translator | None
) -> None:
    from enzh import systems
    from enzh.results import describe, evaluate
    from enzh.testset import Testset

    has_rival = flags.baseline and systems.is_model(flags.baseline)
    rivals = load_models([flags.baseline]) if has_rival else {}
    if flags.test_file:
        test = Testset.read(flags.test_file, flags.encoding)
    else:
        test = Testset.of_data(flags.data, [each.run for each in (models | rivals).values()])
    if PRETRAINED in models | rivals:
        notify(OVERLAP_NOTICE)
    test.toy = test.toy or any(each.run["toy"] for each in models.values())
    if test.toy:
        notify(TOY_NOTICE)

    system: systems.System
    baseline: systems.System | None = None
    if translator:
        system = systems.Models(list(models), translator, flags.beam_size)
    else:
        system = systems.TextFile.read(flags.hypotheses, test, flags.encoding, flags.direction)
    if rivals:
        baseline = systems.Models(list(rivals), make_translator(flags, rivals), flags.beam_size)
    elif flags.baseline:
        baseline = systems.TextFile.read(
            Path(flags.baseline), test, flags.encoding, flags.direction
        )

    shared = set(system.directions) & set((baseline or system).directions)
    directions = [way for way in DIRECTIONS if way in shared and flags.direction in (None, way)]
    if not directions:
        raise UserError(f"--baseline {flags.baseline} translates in the other direction")
    results = [evaluate(test, direction, system, baseline) for direction in directions]
    if flags.json:
        print(json.dumps({result.direction: result.scores for result in results}))
    else:
        print("\n\n".join(map(describe, results)))
    if flags.report:
        from enzh.report import report

        write_text(flags.report, report(results, test.name))
        notify(f"The report is in {flags.report}")
    if isinstance(system, systems.Models):
        for result in results:
            label = f"{test.name}.{result.direction}"
            system.save(result.output.translations, label, keep=baseline.paths if baseline else [])


def do_translate(flags: argparse.Namespace, models: list[Path], translator: Translator) -> None:
    path = Path(flags.input) if flags.input not in (None, "-") else None
    at_prompt = flags.input is None and sys.stdin.isatty()
    size = console.CHUNK_LINES if flags.input else 1  # a program on a pipe may await each answer
    chunks = console.typed_lines() if at_prompt else console.read_chunks(path, flags.encoding, size)
    n = flags.n_best or min(5, flags.beam_size)
    translator.traditional = flags.traditional  # only now: --do_test scores simplified text
    with (
        console.open_output(flags.output, [path or 0, flags.glossary or 0, *models]) as output,
        tqdm(unit=" lines", disable=None if flags.input else True, leave=False) as bar,
    ):
        for lines in chunks:
            try:
                results = translator.n_best(lines, flags.direction, n=n, beam_size=flags.beam_size)
            except UserError as error:
                if not at_prompt:
                    raise
                notify(f"error: {error}")
                continue
            for line, translations in zip(lines, results, strict=True):
                if flags.json:
                    direction = translator.direction_of(line, flags.direction)
                    print(console.as_json(line, direction, translations), file=output)
                else:
                    best = translations[0].text
                    print(best if flags.input else console.as_list(translations), file=output)
            output.flush()
            bar.update(len(lines))
            if flags.plot and (latest := next(filter(str.strip, reversed(lines)), None)):
                from enzh.plot import plot

                direction = translator.direction_of(latest, flags.direction)
                plot(translator, latest, direction, max(n, flags.beam_size), flags.plot)


def make_translator(
    flags: argparse.Namespace, models: dict[Path, Checkpoint], glossary: Glossary | None = None
) -> Translator:
    device = choose_device(flags.device)
    dtype = choose_dtype(flags.precision, device)
    return Translator(list(models.values()), device, dtype, glossary)


def main(argv: Sequence[str] | None = None) -> None:
    with command_line():
        flags = parse_flags(argv)
        # What can fail at once should, and not after an hour's training.
        glossary = Glossary.read(flags.glossary, flags.encoding) if flags.glossary else Glossary()
        if flags.plot:
            import enzh.plot  # noqa: F401

        names = flags.model or ([flags.run] if flags.run else [])
        if flags.do_train:
            folder = do_train(flags)
            if folder is None or not (flags.do_test or flags.do_translate or flags.export):
                return
            names = [folder]
        wanted = directions_of(flags.direction) if flags.direction else []
        flags.direction = wanted[0] if len(wanted) == 1 else None
        if flags.hypotheses:
            return do_test(flags, {}, None)

        models = load_models(names, skip_toys=not (flags.do_test or flags.export))
        translator = make_translator(flags, models, glossary)
        shown = " + ".join("pretrained" if path == PRETRAINED else str(path) for path in models)
        notify(f"Model: {shown} ({' and '.join(translator.directions)})")
        for direction in wanted:
            translator.check_direction(direction)
        if flags.export:
            from enzh.export import export

            export(next(iter(models.values())), flags.export)
            notify(f"The CTranslate2 model is in {flags.export}")
        if flags.do_test:
            do_test(flags, models, translator)
        if flags.do_translate:
            do_translate(flags, list(models), translator)


if __name__ == "__main__":
    main()
