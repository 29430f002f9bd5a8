"""What the benchmarks share: running enzh as a user would, one scorer, and remembered results."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import sacrebleu

ROOT = Path(__file__).resolve().parent.parent
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IN_TED = ("extra/ted.tsv.gz", "cmn/cmn-eng.zip")  # in corpus/, beside the splits
Result = dict[str, Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("splits", type=Path, help="holds cmn/ and iwslt14/, each with three .tsv")
    flags.add_argument("--work", type=Path, default=ROOT / "runs" / "bench", help="scratch folder")
    return flags


def enzh(script: str, *flags: object) -> str:
    command = [sys.executable, str(ROOT / script), *map(str, flags)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def prepare(corpora: list[Path], splits: Path, data: Path) -> None:
    """Prepare these corpora, with the valid and test pairs of `splits`."""
    held_out = ["--valid", splits / "valid.tsv", "--test", splits / "test.tsv"]
    enzh("preprocess.py", "--corpus", *corpora, *held_out, "--data", data)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def measure(script: str, *flags: object, stop_after: float = 3600, gigabytes: int = 0) -> list[Any]:
    """Return a script's seconds, peak resident gigabytes and exit code, under a cap if given."""
    cap = ["prlimit", f"--data={gigabytes * 10**9}"] if gigabytes else []
    command = [*cap, sys.executable, str(ROOT / script), *map(str, flags)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    timer = threading.Timer(stop_after, process.terminate)
    timer.start()
    _, status, usage = os.wait4(process.pid, 0)
    timer.cancel()
    seconds, peak = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
    return [round(seconds, 1), round(peak, 2), os.waitstatus_to_exitcode(status)]


def bleu(translations: list[str], references: list[str], language: str) -> float:
    """Every system is scored here, against the untouched references."""
    tokenize = "zh" if language == "zh" else "13a"
    return round(sacrebleu.corpus_bleu(translations, [references], tokenize=tokenize).score, 1)


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print()


class Bench:
    def __init__(self, splits: Path, work: Path) -> None:
        self.splits, self.work = splits.resolve(), work.resolve()
        self.work.mkdir(parents=True, exist_ok=True)

    def once(self, name: str, work: Callable[[], Result]) -> Result:
        """Benchmarks take hours, so results are kept: a second call does only what is missing."""
        path = self.work / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(work()))
        return json.loads(path.read_text())

    def folder(self, corpus: str) -> Path:
        """Return where a corpus's three .tsv are. `ted` is merged from three others, once."""
        if corpus != "ted":
            return self.splits / corpus
        folder, data, iwslt = self.work / "ted", self.work / "merged", self.splits / "iwslt14"
        if not (folder / "train.tsv").exists():
            corpora = [self.splits.parent / "corpus" / name for name in IN_TED]
            prepare([*corpora, iwslt / "train.tsv"], iwslt, data)
            shutil.copytree(iwslt, folder, ignore=shutil.ignore_patterns("train.tsv"))
            lines = (data / "train.txt").read_bytes().splitlines(keepends=True)
            random.Random(0).shuffle(lines)  # a peer reads them in order
            (folder / "train.tsv").write_bytes(b"".join(lines))
        return folder

    def column(self, corpus: str, split: str, language: str) -> list[str]:
        lines = (self.folder(corpus) / f"{split}.tsv").read_text("utf-8").splitlines()
        return [line.split("\t")[language == "zh"] for line in lines]

    def bleu(self, translations: list[str], corpus: str, split: str, language: str = "zh") -> float:
        return bleu(translations, self.column(corpus, split, language), language)

    def data(self, corpus: str) -> Path:
        folder, splits = self.work / f"data-{corpus}", self.folder(corpus)
        if not folder.exists():
            prepare([splits / "train.tsv"], splits, folder)
            # A large corpus's tokens are kept. So no timed run makes them, as no peer's does.
            one_step = ["--run", f"{folder}-first", "--steps", 1]
            enzh("translate.py", "--do_train", "--data", folder, *one_step)
        return folder

    def score(self, run: Path, corpus: str, split: str, flags: str) -> float:
        source, (language, into) = (
            run / f"{split}.txt",
            ("zh", "en") if "zh-en" in flags else ("en", "zh"),
        )
        source.write_text("\n".join(self.column(corpus, split, language)), "utf-8")
        reading = ["--model", run, "--device", "cpu", "--input", source]
        reading += ["--plain"] if "--plain" in flags else []
        output = enzh("translate.py", "--do_translate", *reading)
        return self.bleu(output.splitlines(), corpus, split, into)

    def train(self, corpus: str, minutes: float, flags: str = "") -> Result:
        """Train on the CPU for so long with these flags, then translate valid and test."""
        words = [corpus, f"{minutes:g}min", *re.findall(r"\w[\w.-]*", flags)]
        run = self.work / "-".join(words)

        def train_and_score() -> Result:
            shutil.rmtree(run, ignore_errors=True)  # what an interrupted benchmark left
            settings = ["--data", self.data(corpus), "--run", run, "--minutes", minutes]
            settings += flags.split()
            enzh("translate.py", "--do_train", "--device", "cpu", *settings)
            log = (run / "train.log").read_text("utf-8")
            [speed] = re.findall(r"Done in \d+ s, at ([\d,]+)", log)
            scores = {s: self.score(run, corpus, s, flags) for s in ("valid", "test")}
            return {"run": str(run), "speed": speed, **scores}

        return self.once(run.name, train_and_score)
