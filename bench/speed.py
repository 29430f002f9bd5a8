"""This checkout's speed beside another's, and its decoding beside CTranslate2 (under an hour)."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import sentencepiece as spm
import torch
from harness import ROOT, Bench, Result, enzh, parser, print_table

sys.path.insert(0, str(ROOT))
from enzh import Translator
from enzh.text.languages import Direction

RUNS = [("cmn", 2), ("cmn", 10), ("iwslt14", 10)]


def training_speed(bench: Bench, checkout: Path) -> int:
    """Of the pretrained model's shape: target tokens a second over steps 21 to 40."""
    with tempfile.TemporaryDirectory() as folder:
        # Enough pairs that the defaults are those of a long run, and one to validate on.
        corpus, valid = bench.splits / "iwslt14" / "train.tsv", Path(folder, "valid.tsv")
        valid.write_text("We drink tea.\t我们喝茶。\n", "utf-8")
        enzh("preprocess.py", "--corpus", corpus, "--valid", valid, "--data", folder)
        flags = ["--init_from", "pretrained", "--data", folder, "--run", f"{folder}/run"]
        flags += ["--device", "cpu", "--steps", "40", "--batch_tokens", "1500", "--dropout", "0.1"]
        enzh("translate.py", "--do_train", *flags, checkout=checkout)
        log = Path(folder, "run", "train.log").read_text("utf-8")
    return int(re.findall(r"loss .*, ([\d,]+) tokens/s", log)[-1].replace(",", ""))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def fastest(systems: dict[str, Callable[[], tuple[Any, float]]]) -> dict[str, tuple[Any, float]]:
    """Each system's output and its best seconds of three, taken in turns."""
    rounds = [{name: run() for name, run in systems.items()} for _ in range(3)]
    return {name: min((each[name] for each in rounds), key=lambda r: r[1]) for name in systems}


def decoding(bench: Bench) -> Result:
    """Seconds for the 1,000 cmn test sentences with the model loaded, and their BLEU."""
    texts, folder = bench.column("cmn", "test", "en"), bench.work / "ct2"
    if not folder.exists():
        enzh("translate.py", "--model", "pretrained", "--export", folder)
    pieces = spm.SentencePieceProcessor(str(folder / "subwords.model"))
    engine = ctranslate2.Translator(
        str(folder), compute_type="int8", intra_threads=torch.get_num_threads()
    )
    full, plain = (Translator.load("pretrained", "cpu", plain=each) for each in (False, True))
    penalty = full.decodings[Direction.EN_ZH].length_penalty

    def with_ctranslate2() -> list[str]:
        sources = [[*tokens, "<2zh>"] for tokens in pieces.encode(texts, out_type=str)]
        found = engine.translate_batch(
            sources, beam_size=5, max_batch_size=64, length_penalty=penalty
        )
        return [pieces.decode(result.hypotheses[0]) for result in found]

    results = fastest(
        {
            "enzh": partial(timed, full.translate, texts),
            "enzh, `--plain`": partial(timed, plain.translate, texts),
            "CTranslate2, int8": partial(timed, with_ctranslate2),
        }
    )
    return {
        name: [round(seconds, 1), bench.bleu(output, "cmn", "test")]
        for name, (output, seconds) in results.items()
    }


def start_up(checkouts: list[Path]) -> Result:
    flags = ["--do_translate", "--model", "pretrained"]
    commands = {each.name: [str(each / "translate.py"), *flags] for each in checkouts}
    commands["`import torch`"] = ["-c", "import torch"]
    call = partial(subprocess.run, input=b"Hello.\n", capture_output=True, check=True)
    systems = {name: partial(timed, call, [sys.executable, *c]) for name, c in commands.items()}
    return {name: round(seconds, 1) for name, (_, seconds) in fastest(dict(systems)).items()}


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("other", type=Path, help="another checkout, such as the last release")
    flags = arguments.parse_args()
    bench, checkouts = Bench(flags.splits, flags.work), [flags.other.resolve(), ROOT]
    names = [checkout.name for checkout in checkouts]
    speeds = bench.once("shape", lambda: {c.name: training_speed(bench, c) for c in checkouts})
    print_table(["pretrained shape", "target tokens/s"], speeds.items())
    timings = bench.once("decoding", partial(decoding, bench))
    print_table(["system", "seconds", "BLEU"], [[name, *row] for name, row in timings.items()])
    print_table(["start", "seconds"], bench.once("start-up", partial(start_up, checkouts)).items())
    rows = [[*run, *(bench.train(*run, checkout=c)["test"] for c in checkouts)] for run in RUNS]
    print_table(["test BLEU", "minutes", *names], rows)
