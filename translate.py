"""Train a network, test it, or translate with it. Modes combine, and run in that order."""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from enzh import console
from enzh.checkpoint import Checkpoint
from enzh.cli import Parser, between, command_line, encoding_name, notify
from enzh.defaults import MAX_DEFAULT_MINUTES, expected_speed
from enzh.device import choose_device, choose_dtype
from enzh.errors import UserError
from enzh.prepared import MANIFEST, Data
from enzh.runs import choose_run, find_model
from enzh.settings import BUDGETS, OPTIONS, PRESETS, override
from enzh.translator import MAX_BEAM_SIZE, Translator
from enzh.vocabulary import directions_of

TOY_NOTICE = (
    "This is a toy: the sample corpus only shows that everything works. "
    "For a real corpus, run: python preprocess.py --download cmn"
)


def parse_flags(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(__doc__)
    flag = parser.add_argument_group("modes").add_argument
    flag("--do_train", action="store_true", help="train a network on prepared data")
    flag("--do_test", action="store_true", help="score a model with BLEU")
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
    flag("--model", help="a run folder or a checkpoint (default: the newest run's best)")
    flag("--beam_size", type=beam, default=5, metavar="N", help="(default: 5)")
    flag("--json", action="store_true", help="print results as JSON")
    flag("--encoding", type=encoding_name, default="utf-8", metavar="NAME", help="(default: utf-8)")

    flag = parser.add_argument_group("--do_test").add_argument
    flag("--test_file", type=Path, metavar="TSV", help="pairs to score (default: the data's test)")

    flag = parser.add_argument_group("--do_translate").add_argument
    flag(
        "--n_best", type=beam, metavar="N", help="translations shown (default: the beam's, up to 5)"
    )
    flag("--input", metavar="FILE", help="write each line's best translation; - is standard input")
    flag("--output", type=Path, metavar="FILE", help="(default: standard output)")

    flags = parser.parse_args(argv)
    if not (flags.do_train or flags.do_test or flags.do_translate or flags.export):
        parser.error("choose a mode: --do_train, --do_test or --do_translate")
    if flags.do_train and flags.model:
        parser.error("--do_train makes its own model; to start from one, give --init_from")
    return flags


def do_train(flags: argparse.Namespace, device: torch.device, dtype: torch.dtype) -> Path | None:
    """Return the run's folder, or None in a process that only helped."""
    started = time.monotonic()
    # Imported here, as in the other modes, so that --do_translate starts at once.
    from enzh import preprocess, start
    from enzh.log import Log
    from enzh.team import join_team
    from enzh.trainer import Trainer

    given = {name: value for name in OPTIONS if (value := getattr(flags, name)) is not None}
    given = override(PRESETS.get(flags.preset, {}), given)
    folder = choose_run(flags.run, flags.resume)
    with join_team(device) as team:
        if flags.resume:
            last = Checkpoint.load(folder / "last.pt")
            data = Data.open(flags.data or Path(last.run["data"]))
            checkpoint, examples = start.resume(last, data, given)
        else:
            parent = Checkpoint.load(find_model(flags.init_from)) if flags.init_from else None
            if team.leads and flags.data is None and not Path("data", MANIFEST).exists():
                notify(preprocess.preprocess(preprocess.parse_flags([])))
            data = Data.open(team.agree(flags.data or Path("data")))  # the others wait here
            checkpoint, examples = start.begin(
                data, given, parent, expected_speed(device, dtype) * team.size
            )
        if data.corpus_has_changed():
            notify(f"The corpus has changed since {data.folder} was made; preprocess.py renews it.")
        if data.toy:
            notify(TOY_NOTICE)

        trainer = Trainer(checkpoint, examples, data.pairs("valid"), folder, device, dtype, team)
        if trainer.progress() >= 1:
            raise UserError(f"{folder} has spent its budget; to go on, give a larger total budget")
        if not team.leads:
            trainer.train(started, None)
            return None
        folder.mkdir(parents=True, exist_ok=True)
        with closing(Log(folder, trainer.at.step)) as log:
            weights = sum(tensor.numel() for tensor in checkpoint.network.parameters())
            settings = checkpoint.run["settings"]
            budget = next(f"{settings[unit]:g} {unit}" for unit in BUDGETS if settings[unit])
            log.say(f"Training {folder} for {budget} on {device} in {str(dtype)[6:]}:")
            log.say(
                f"{len(examples):,} examples ({examples.too_long} too long), {weights:,} weights"
            )
            log.say(" ".join(f"--{n} {v}" for n, v in settings.items() if v or n not in BUDGETS))
            if not trainer.train(started, log):
                log.say(
                    f'Saved. To continue, run: {sys.argv[0]} --do_train --resume --run "{folder}"'
                )
                sys.exit(130)
            speed = trainer.at.tokens / trainer.at.seconds
            log.say(f"Done in {time.monotonic() - started:.0f} s, at {speed:,.0f} target tokens/s.")
    return folder


def do_test(
    flags: argparse.Namespace, translator: Translator, path: Path, run: dict[str, Any]
) -> None:
    from enzh.clean import clean_pairs
    from enzh.corpus import read_sources
    from enzh.files import write_atomically
    from enzh.score import score

    if flags.test_file:
        name = flags.test_file.name.split(".")[0]
        sources = read_sources([flags.test_file], flags.encoding)
        pairs = [pair for source in sources for pair in clean_pairs(source.pairs) if all(pair)]
    else:
        data = Data.open(flags.data or Path(run["data"]))
        if data.fingerprint() != run["fingerprint"]:
            notify(
                f"{data.folder} is not the data of this run, which may have trained on its test."
            )
        name, pairs = "test", data.pairs("test")
    if not pairs:
        raise UserError("there are no test pairs; give --test_file, or --test to preprocess.py")
    if run["toy"]:
        notify(TOY_NOTICE)

    results = {}
    for direction in [flags.direction] if flags.direction else translator.directions:
        language, into = direction.split("-")
        texts, references = ([pair.side(side) for pair in pairs] for side in (language, into))
        translations = []
        with tqdm(total=len(texts), unit=" lines", disable=None, leave=False) as bar:
            for i in range(0, len(texts), console.CHUNK_LINES):
                chunk = texts[i : i + console.CHUNK_LINES]
                translations += translator.translate(chunk, direction, beam_size=flags.beam_size)
                bar.update(len(chunk))
        result = results[direction] = score(translations, references, into) | {"toy": run["toy"]}
        if not flags.json:
            for i in range(0, len(pairs), len(pairs) // 3 + 1):
                print(f"source     {texts[i]}\nreference  {references[i]}")
                print(f"output     {translations[i]}\n")
            label = "toy BLEU" if run["toy"] else "BLEU"
            print(f"{direction}: {label} {result['bleu']:.2f} on {len(pairs):,} sentences")
            print(f"signature: {result['signature']}")
        saved = path.with_name(f"{path.stem}.{name}.{direction}.txt")
        try:
            with write_atomically(saved) as file:
                file.write("".join(f"{line}\n" for line in translations).encode())
            notify(f"Translations are in {saved}")
        except OSError as error:  # a teacher's model may lie in a read-only folder
            notify(f"Translations were not saved: {saved}: {error.strerror}")
    if flags.json:
        print(json.dumps(results))


def do_translate(flags: argparse.Namespace, translator: Translator) -> None:
    path = Path(flags.input) if flags.input not in (None, "-") else None
    at_prompt = flags.input is None and sys.stdin.isatty()
    size = console.CHUNK_LINES if flags.input else 1  # a program on a pipe may await each answer
    chunks = console.typed_lines() if at_prompt else console.read_chunks(path, flags.encoding, size)
    n = flags.n_best or min(5, flags.beam_size)
    with (
        console.open_output(flags.output, path) as output,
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


def main(argv: Sequence[str] | None = None) -> None:
    with command_line():
        flags = parse_flags(argv)
        device = choose_device(flags.device)
        dtype = choose_dtype(flags.precision, device)
        model = flags.model or flags.run
        if flags.do_train:
            model = do_train(flags, device, dtype)
            if model is None or not (flags.do_test or flags.do_translate or flags.export):
                return

        path = find_model(model)
        checkpoint = Checkpoint.load(path)
        notify(f"Model: {path} ({' and '.join(checkpoint.directions)})")
        translator = Translator(checkpoint, device, dtype)
        wanted = directions_of(flags.direction) if flags.direction else []
        for direction in wanted:
            translator.check_direction(direction)
        flags.direction = wanted[0] if len(wanted) == 1 else None
        if flags.do_test:
            do_test(flags, translator, path, checkpoint.run)
        if flags.export:
            from enzh.export import export

            export(checkpoint, flags.export)
        if flags.do_translate:
            do_translate(flags, translator)


if __name__ == "__main__":
    main()
