"""enzh beside Eole, JoeyNMT and CTranslate2 on the cmn splits (about an hour).

Installs each peer in an environment of its own, and draws docs/bleu-by-minutes.png.
"""

import re
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ctranslate2
import peers
import sentencepiece as spm
from harness import ROOT, Bench, Result, enzh, parser, print_table
from matplotlib.figure import Figure

sys.path.insert(0, str(ROOT))
from enzh import Translator  # noqa: E402
from enzh.text.languages import Direction  # noqa: E402

PACKAGES = {
    "eole": ["eole==0.6.4", "aiohttp"],
    "joey": ["joeynmt==2.3.0", "importlib_metadata", "sentencepiece==0.2.0"],
}
MINUTES = (0.25, 0.5, 1, 2, 10)
# The Transformer of Eole's "transformer" setting, for comparing speeds.
SAME_SIZE = (
    "--arch transformer --width 256 --encoder_layers 3 --decoder_layers 2 --feed_forward 768 "
    "--dropout 0.1 --batch_tokens 2000"
)


def python_of(bench: Bench, peer: str) -> Path:
    python = bench.work / f"venv-{peer}" / "bin" / "python"
    if not python.exists():
        venv.create(python.parent.parent, with_pip=True)
        for packages in ([f"torch=={version('torch').split('+')[0]}"], PACKAGES[peer]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def eole(bench: Bench, setting: str, minutes: float) -> Result:
    """Like enzh, it gets the length penalty that is best on valid."""
    python = python_of(bench, "eole")
    model, speed = peers.train_eole(python, bench.work / "peers", setting, minutes)

    def bleu(split: str, penalty: float) -> float:
        return bench.bleu(peers.translate_eole(python, model, split, penalty)[0], "cmn", split)

    valid, penalty = max((bleu("valid", penalty), penalty) for penalty in (0.7, 1.0, 1.5))
    return {"run": str(model), "speed": f"{speed:,}", "valid": valid, "test": bleu("test", penalty)}


def joey(bench: Bench, minutes: float) -> Result:
    python = python_of(bench, "joey")
    outputs = peers.translate_joey(python, peers.train_joey(python, bench.work / "peers", minutes))
    return {split: bench.bleu(lines, "cmn", split) for split, lines in outputs.items()}


def training_speed(data: Path) -> int:
    """Target tokens a second over steps 21 to 60."""
    with tempfile.TemporaryDirectory() as run:
        flags = ["--data", data, "--run", run, "--device", "cpu", "--steps", 60]
        enzh("translate.py", "--do_train", *flags, *SAME_SIZE.split())
        log = Path(run, "train.log").read_text("utf-8")
    _, *speeds = re.findall(r"loss .*, ([\d,]+) tokens/s", log)
    return sum(int(speed.replace(",", "")) for speed in speeds) // 2


def training_speeds(bench: Bench) -> Result:
    """In turns, since a shared machine's speed drifts."""
    python, folder = python_of(bench, "eole"), bench.work / "peers"
    speeds: Result = {"enzh": [], "Eole": []}
    for minutes in (0.4, 0.41):  # a second model, not the first one's remembered speed
        speeds["enzh"].append(training_speed(bench.data("cmn")))
        speeds["Eole"].append(peers.train_eole(python, folder, "transformer", minutes)[1])
    return speeds


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def fastest(systems: dict[str, Callable[[], tuple[Any, float]]]) -> dict[str, tuple[Any, float]]:
    """Each system's output and its best seconds of three, taken in turns."""
    rounds = [{name: run() for name, run in systems.items()} for _ in range(3)]
    return {name: min((each[name] for each in rounds), key=lambda r: r[1]) for name in systems}


def decoding(bench: Bench, ours: Path, theirs: Path) -> Result:
    """Seconds for the 1,000 test sentences with the model loaded, and their BLEU."""
    texts = bench.column("cmn", "test", "en")
    if not (ours / "ct2").exists():
        enzh("translate.py", "--model", ours, "--export", ours / "ct2")
    pieces = spm.SentencePieceProcessor(str(ours / "ct2" / "subwords.model"))
    engine = ctranslate2.Translator(str(ours / "ct2"), compute_type="int8", intra_threads=2)
    auto, fp32 = (Translator.load(ours, "cpu", precision) for precision in ("auto", "fp32"))

    penalty = auto.decodings[Direction.EN_ZH].length_penalty

    def with_ctranslate2() -> list[str]:
        sources = [[*tokens, "<2zh>"] for tokens in pieces.encode(texts, out_type=str)]
        found = engine.translate_batch(
            sources, beam_size=5, max_batch_size=64, length_penalty=penalty
        )
        return [pieces.decode(result.hypotheses[0]) for result in found]

    python = python_of(bench, "eole")
    ported = peers.port_to_eole(python, ours, theirs)
    results = fastest(
        {
            "enzh": partial(timed, auto.translate, texts),
            "enzh, `--precision fp32`": partial(timed, fp32.translate, texts),
            "CTranslate2, int8": partial(timed, with_ctranslate2),
            "Eole": partial(peers.translate_eole, python, ported, "ported", penalty),
        }
    )
    return {
        name: [round(seconds, 1), bench.bleu(output, "cmn", "test")]
        for name, (output, seconds) in results.items()
    }


def start_up(run: Path) -> Result:
    commands = {
        "`import torch`": ["-c", "import torch"],
        "first translation": [str(ROOT / "translate.py"), "--do_translate", "--model", str(run)],
    }
    call = partial(subprocess.run, input=b"Hello.\n", capture_output=True, check=True)
    systems = {name: partial(timed, call, [sys.executable, *c]) for name, c in commands.items()}
    return {name: round(seconds, 1) for name, (_, seconds) in fastest(dict(systems)).items()}


def plot(curves: dict[str, dict[float, Result]], path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, results in curves.items():
        axes.plot(list(results), [result["test"] for result in results.values()], "o-", label=name)
    axes.set(xscale="log", ylim=0, xlabel="minutes of training on two cores", ylabel="test BLEU")
    axes.set_xticks(MINUTES, [f"{minutes:g}" for minutes in MINUTES])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    peers.prepare(bench.splits / "cmn", bench.work / "peers")

    eoles = {s: bench.once(f"eole-{s}-2", partial(eole, bench, s, 2)) for s in peers.EOLE_SETTINGS}
    best = max(eoles, key=lambda setting: eoles[setting]["valid"])
    curves: dict[str, dict[float, Result]] = {
        "enzh": {minutes: bench.train("cmn", minutes) for minutes in MINUTES},
        f"Eole, {best}": {
            2: eoles[best],
            10: bench.once(f"eole-{best}-10", partial(eole, bench, best, 10)),
        },
        "JoeyNMT": {10: bench.once("joey-10", partial(joey, bench, 10))},
    }
    plot(curves, ROOT / "docs" / "bleu-by-minutes.png")

    same_size = bench.train("cmn", 2, SAME_SIZE)
    runs = [
        (name, minutes, r) for name, results in curves.items() for minutes, r in results.items()
    ]
    runs += [(f"Eole, {setting}", 2, r) for setting, r in eoles.items() if setting != best]
    runs += [("enzh, `--seed 2`", 10, bench.train("cmn", 10, "--seed 2"))]
    runs += [("enzh, the size of Eole's transformer", 2, same_size)]
    rows = [[name, minutes, r["valid"], r["test"], r.get("speed", "")] for name, minutes, r in runs]
    print_table(["system", "minutes", "valid BLEU", "test BLEU", "target tokens/s"], rows)

    speeds = bench.once("training-speeds", partial(training_speeds, bench))
    print_table(["target tokens/s", "round 1", "round 2"], [[n, *s] for n, s in speeds.items()])

    ours, theirs = Path(same_size["run"]), Path(eoles["transformer"]["run"])
    timings = bench.once("decoding", partial(decoding, bench, ours, theirs))
    print_table(["system", "seconds", "test BLEU"], [[name, *row] for name, row in timings.items()])
    print_table(["process", "seconds"], bench.once("start-up", partial(start_up, ours)).items())
