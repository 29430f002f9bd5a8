"""Train a network, test it, or translate with it. Modes combine, and run in that order."""

import argparse
import json
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from enzh.cli.process import command_line
from enzh.errors import UserError, notify
from enzh.signals import on_stop

with on_stop(signal.SIG_DFL):  # PyTorch takes seconds to load, and Ctrl-C then should just end us
    from tqdm import tqdm

    from enzh.checkpoint import Checkpoint
    from enzh.cli import console
    from enzh.cli.flags import Parser, between, encoding_name, new_file, option_flag
    from enzh.data.dataset import MANIFEST, Data
    from enzh.data.terms import read_glossary
    from enzh.decoding.documents import FORMATS
    from enzh.decoding.translator import CHUNK_LINES, MAX_BEAM_SIZE, MAX_LENGTH_PENALTY, Translator
    from enzh.device import choose_device, choose_dtype
    from enzh.files import write_text
    from enzh.runs import (
        PRETRAINED,
        RunFolder,
        check_direction,
        find_model,
        load_models,
        shared_directions,
    )
    from enzh.text.glossary import Glossary
    from enzh.text.languages import Direction, directions_of
    from enzh.training.defaults import MAX_DEFAULT_MINUTES, SHORT_RUN
    from enzh.training.settings import BUDGETS, OPTIONS, PRESETS, override

TOY_NOTICE = (
    "This is a toy: the sample corpus only shows that everything works. "
    "For a real corpus, run: python preprocess.py --download cmn"
)
OVERLAP_NOTICE = (
    "The pretrained model has learned from Tatoeba, cmn.txt and TED talks: "
    "a test set drawn from those will flatter it."
)
TRAINING_FLAGS = [name for name in OPTIONS if name not in ("direction", "plain")]
MODE_FLAGS = {
    "do_train": ["preset", "resume", "init_from", *TRAINING_FLAGS],
    "do_test": ["test_file", "hypotheses", "baseline", "report"],
    "do_translate": ["n_best", "input", "document", "output", "traditional", "plot"],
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
    plain = "the network and a textbook search: no placeholders, splitting or other text handling"
    flag("--plain", action="store_true", default=None, help=plain)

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
    for name in TRAINING_FLAGS:
        is_fixed = name not in (*BUDGETS, *SHORT_RUN, "tokenizer")
        (budget if name in BUDGETS else flag)(f"--{name}", **option_flag(OPTIONS[name], is_fixed))

    flag = parser.add_argument_group("--do_test, --do_translate and --export").add_argument
    beam = between(1, MAX_BEAM_SIZE)
    models = "a run folder, a checkpoint or 'pretrained'; several are an ensemble"
    flag("--model", nargs="+", help=f"{models} (default: the newest run, else pretrained)")
    flag("--beam_size", type=beam, default=5, metavar="N", help="(default: 5)")
    penalty = between(0.0, MAX_LENGTH_PENALTY)
    flag("--length_penalty", type=penalty, metavar="X", help="(default: the best on valid)")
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
    kinds = " ".join(FORMATS)
    flag("--document", type=Path, metavar="FILE", help=f"translate it, keeping its form: {kinds}")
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
    if flags.length_penalty is not None and not (flags.do_test or flags.do_translate):
        parser.error("--length_penalty needs --do_test or --do_translate")
    if flags.document and (flags.input or flags.n_best or flags.json or flags.plot or flags.plain):
        parser.error("--document takes no --input, --n_best, --json, --plot or --plain")
    if flags.plain and flags.glossary:
        parser.error("--plain has no placeholders, and so no --glossary")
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
    from enzh.training.distributed import process_group, rank
    from enzh.training.job import new_job, resumed_job
    from enzh.training.record import resume_command
    from enzh.training.supervisor import Supervisor

    device = choose_device(flags.device)
    dtype = choose_dtype(flags.precision, device)
    typed = {name: value for name in OPTIONS if (value := getattr(flags, name)) is not None}
    given = override(PRESETS.get(flags.preset, {}), typed)
    run = RunFolder(flags.run, flags.resume)
    with process_group(device):
        if flags.resume:
            job = resumed_job(run.path, flags.data, given)
        else:
            origin = find_model(flags.init_from) if flags.init_from else None
            job = new_job(open_data(flags.data), given, origin, device, dtype)
        if flags.export:
            from enzh.decoding.export import exportable

            exportable(job.checkpoint, flags.export)  # to fail now, and not after training
        if ignored := [f"--{name}" for name in typed if name in job.ignored]:
            notify(f"The {job.checkpoint.network.config.arch} ignores {', '.join(ignored)}.")
        if job.data.corpus_has_changed():
            notify(
                f"The corpus has changed since {job.data.folder} was made; preprocess.py renews it."
            )
        if job.data.toy:
            notify(TOY_NOTICE)
        has_ended = Supervisor(job, run, device, dtype).train(started)
    if rank() > 0:
        return None
    if not has_ended:
        notify(
            f"Saved. To continue, run: {resume_command(run.path, flags.device, flags.precision)}"
        )
        sys.exit(130)
    return run.path


def open_data(folder: Path | None) -> Data:
    """If there is no prepared data at all, prepare it first."""
    from enzh import preprocess
    from enzh.training.distributed import broadcast, rank

    if rank() == 0 and folder is None and not Path("data", MANIFEST).exists():
        notify(preprocess.preprocess(preprocess.parse_flags([])))
    return Data.open(broadcast(folder or Path("data")))  # the other processes wait here


def do_test(flags: argparse.Namespace, models: dict[Path, Checkpoint], glossary: Glossary) -> None:
    from enzh.evaluation.candidates import Candidate, Models, TextFile, is_model
    from enzh.evaluation.evaluate import describe, evaluate
    from enzh.evaluation.testset import Testset

    rivals = load_models([flags.baseline]) if flags.baseline and is_model(flags.baseline) else {}
    if flags.test_file:
        test = Testset.read(flags.test_file, flags.encoding)
    else:
        test = Testset.of_data(flags.data, [each.run for each in (models | rivals).values()])
    test = replace(test, toy=test.toy or any(each.run.toy for each in models.values()))
    if PRETRAINED in models | rivals:
        notify(OVERLAP_NOTICE)
    if test.toy:
        notify(TOY_NOTICE)

    def candidate(models: dict[Path, Checkpoint], file: str, terms: Glossary | None) -> Candidate:
        if models:
            return Models(list(models), make_translator(flags, models, terms), flags.beam_size)
        return TextFile.read(Path(file), test, flags.encoding, only_direction(flags))

    ours = candidate(models, flags.hypotheses, glossary)
    baseline = candidate(rivals, flags.baseline, None) if flags.baseline else None
    results = list(evaluate(test, ours, baseline, only_direction(flags)))
    if flags.json:
        print(json.dumps({result.direction: result.scores for result in results}))
    else:
        print("\n\n".join(map(describe, results)))
    if flags.report:
        from enzh.evaluation.report import report

        write_text(flags.report, report(results, test.name))
        notify(f"The report is in {flags.report}")
    if isinstance(ours, Models):
        for result in results:
            label = f"{test.name}.{result.direction}"
            ours.save(result.output.translations, label, keep=baseline.paths if baseline else [])


def do_translate(
    flags: argparse.Namespace, models: dict[Path, Checkpoint], glossary: Glossary
) -> None:
    translator = make_translator(flags, models, glossary, flags.traditional)
    path = Path(flags.input) if flags.input not in (None, "-") else None
    at_prompt = flags.input is None and sys.stdin.isatty()
    size = CHUNK_LINES if flags.input else 1  # a program on a pipe may await each answer
    chunks = console.typed_lines() if at_prompt else console.read_chunks(path, flags.encoding, size)
    n, only = flags.n_best or min(5, flags.beam_size), only_direction(flags)
    with (
        console.open_output(flags.output, [path or 0, flags.glossary or 0, *models]) as output,
        tqdm(unit=" lines", disable=None if flags.input else True, leave=False) as bar,
    ):
        for lines in chunks:
            try:
                results = translator.n_best(lines, only, n=n, beam_size=flags.beam_size)
            except UserError as error:
                if not at_prompt:
                    raise
                notify(f"error: {error}")
                continue
            for line, translations in zip(lines, results, strict=True):
                if flags.json:
                    direction = translator.direction_of(line, only)
                    print(console.as_json(line, direction, translations), file=output)
                else:
                    best = translations[0].text
                    print(best if flags.input else console.as_list(translations), file=output)
            output.flush()
            bar.update(len(lines))
            if flags.plot and (latest := next(filter(str.strip, reversed(lines)), None)):
                from enzh.decoding.attention_plot import plot

                direction = translator.direction_of(latest, only)
                plot(translator, latest, direction, max(n, flags.beam_size), flags.plot)


def do_document(
    flags: argparse.Namespace, models: dict[Path, Checkpoint], glossary: Glossary
) -> None:
    translator = make_translator(flags, models, glossary, flags.traditional)
    options = {"beam_size": flags.beam_size, "encoding": flags.encoding}
    with console.open_output(
        flags.output, [flags.document, flags.glossary or 0, *models]
    ) as output:
        output.write(
            translator.translate_document(flags.document, only_direction(flags), **options)
        )


def only_direction(flags: argparse.Namespace) -> Direction | None:
    return None if flags.direction in (None, "both") else Direction(flags.direction)


def make_translator(
    flags: argparse.Namespace,
    models: dict[Path, Checkpoint],
    glossary: Glossary | None,
    traditional: bool = False,
) -> Translator:
    device = choose_device(flags.device)
    dtype = choose_dtype(flags.precision, device)
    style = glossary, traditional, bool(flags.plain), flags.length_penalty
    return Translator(list(models.values()), device, dtype, *style)


def main(argv: Sequence[str] | None = None) -> None:
    with command_line():
        flags = parse_flags(argv)
        # What can fail at once should, and not after an hour's training.
        glossary = read_glossary(flags.glossary, flags.encoding) if flags.glossary else Glossary()
        if flags.plot:
            import enzh.decoding.attention_plot  # noqa: F401

        names = flags.model or ([flags.run] if flags.run else [])
        if flags.do_train:
            folder = do_train(flags)
            if folder is None or not (flags.do_test or flags.do_translate or flags.export):
                return
            names = [folder]
        if flags.hypotheses:
            return do_test(flags, {}, glossary)

        models = load_models(names, skip_toys=not (flags.do_test or flags.export))
        known = shared_directions(models.values())
        shown = " + ".join("pretrained" if path == PRETRAINED else str(path) for path in models)
        notify(f"Model: {shown} ({' and '.join(known)})")
        for direction in directions_of(flags.direction) if flags.direction else []:
            check_direction(direction, known)
        if flags.export:
            from enzh.decoding.export import export

            export(next(iter(models.values())), flags.export)
            notify(f"The CTranslate2 model is in {flags.export}")
        if flags.do_test:
            do_test(flags, models, glossary)
        if flags.do_translate:
            (do_document if flags.document else do_translate)(flags, models, glossary)


if __name__ == "__main__":
    main()
