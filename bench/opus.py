"""OPUS-MT in enzh beside transformers: the same tokens, logits and translations (10 minutes).

OPUS is a folder with opus-mt-zh-en's files. Without its weights, logits are compared on random ones
of the published shape, and translations on a small network that is first trained.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import torch
from harness import ROOT, Bench, parser, print_table, timed
from marian import random_model, trained_model
from transformers import MarianMTModel, MarianTokenizer

from enzh.storage.models import HUB_WEIGHTS

sys.path.insert(0, str(ROOT))
from enzh import Translator
from enzh.core.tokens import BOS, EOS, SPECIALS, TAGS, UNK
from enzh.extras.opus import OpusPieces
from enzh.text.languages import Direction

BEAM = 6  # as its config says
SMALL = {"d_model": 64, "encoder_layers": 1, "decoder_layers": 1}
SMALL |= {f"{side}_ffn_dim": 128 for side in ("encoder", "decoder")}
SMALL |= {f"{side}_attention_heads": 4 for side in ("encoder", "decoder")}
# Model-written. Their English needs tokens that target.spm lacks, or repeats itself.
PREFIXES = {
    "在新疆，": "In Xinjiang, ",
    "女王说：": "The Queen said: ",
    "在咖啡馆，": "At the café, ",
    "问答：": "Q & A: ",
    "五欧元，": "€5, ",
    "零度，": "0°, ",
    "不不不，": "No, no, no, no, no, ",
    "": "",
}


class Pair:
    """The same model, in enzh and in transformers."""

    def __init__(self, folder: Path) -> None:
        self.ours = Translator.load(folder, "cpu", "fp32", plain=True)
        self.theirs = MarianMTModel.from_pretrained(folder).eval()
        self.tokenizer = MarianTokenizer.from_pretrained(folder)
        assert isinstance(self.ours.vocabulary, OpusPieces)
        self.ids = torch.tensor(self.ours.vocabulary.their_ids)

    def encode(self, texts: list[str], language: str) -> list[list[int]]:
        return [[*ids, TAGS["en"]] for ids in self.ours.vocabulary.encode(texts, language)]

    def same_ids(self, texts: list[str], language: str) -> int:
        theirs = self.tokenizer(**{"text" if language == "zh" else "text_target": texts}).input_ids
        ours = [self.ids[row].tolist() for row in self.encode(texts, language)]
        return sum(a == b for a, b in zip(ours, theirs, strict=True))

    @torch.inference_mode()
    def logit_gap(self, sources: list[str], targets: list[str]) -> float:
        source = self.ours.ensemble.pad(self.encode(sources, "zh"))
        target = self.ours.ensemble.pad([[BOS, *row[:-1]] for row in self.encode(targets, "en")])
        ours = self.ours.ensemble.networks[0](source, target)
        theirs = self.theirs(self.ids[source], source != 0, self.ids[target]).logits[..., self.ids]
        tokens = [EOS, UNK, *range(len(SPECIALS), len(self.ids))]
        return (ours - theirs)[..., tokens].abs().max().item()


def copy_of(source: Path, folder: Path) -> Path:
    folder.mkdir()
    for file in source.iterdir():
        shutil.copyfile(file, folder / file.name)
    return folder


def sentences(bench: Bench, split: str) -> list[tuple[str, str]]:
    """Return short Chinese sentences and their English, each pair behind one of the prefixes."""
    columns = (bench.column("cmn", split, language) for language in ("zh", "en"))
    short = [(zh, en) for zh, en in zip(*columns, strict=True) if len(zh) < 7]
    prefixes = list(PREFIXES.items()) * len(short)
    return [(a + zh, b + en) for (a, b), (zh, en) in zip(prefixes, short, strict=False)]


def train_small(bench: Bench, opus: Path, folder: Path) -> None:
    config = json.loads((copy_of(opus, folder) / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | SMALL))
    model, _ = trained_model(folder, sentences(bench, "train"), 450, batch_size=16, rate=0.002)
    model.save_pretrained(folder)


def compare_translations(folder: Path, texts: list[str]) -> dict[str, object]:
    ours, pair = Translator.load(folder, "cpu", "fp32"), Pair(folder)
    # Only single sentences that our normalising leaves as they are: the rest is text handling.
    texts = [t for t in texts if [s.text for s in ours.prepare(t, Direction.ZH_EN, 200)] == [t]]

    def with_transformers() -> list[str]:
        inputs = pair.tokenizer(texts, return_tensors="pt", padding=True)
        ids = pair.theirs.generate(**inputs, num_beams=BEAM, max_length=512)
        return list(pair.tokenizer.batch_decode(ids, skip_special_tokens=True))

    theirs, their_seconds = timed(with_transformers)
    output, our_seconds = timed(partial(ours.translate, beam_size=BEAM), texts)
    for a, b in zip(output, theirs, strict=True):
        if a != b:
            print(f"enzh: {a}\ntransformers: {b}\n")
    return {
        "sentences": len(texts),
        "with X, Q, é, &, € or °": sum(not set("XQé&€°").isdisjoint(text) for text in output),
        "that repeat three tokens": sum("no, no, no" in text for text in output),
        "the same as in transformers": sum(a == b for a, b in zip(output, theirs, strict=True)),
        "seconds, enzh and transformers": f"{our_seconds:.1f} and {their_seconds:.1f}",
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("opus", type=Path, metavar="OPUS")
    flags = arguments.parse_args()
    bench = Bench(flags.splits, flags.work)
    whole = trained = flags.opus
    if not any((flags.opus / name).exists() for name in HUB_WEIGHTS):
        whole, trained = bench.work / "opus-random", bench.work / "opus-small"
        if not whole.exists():
            random_model(copy_of(flags.opus, whole)).save_pretrained(whole)
        if not trained.exists():
            train_small(bench, flags.opus, trained)
    english, chinese = (bench.column("", "flores", language) for language in ("en", "zh"))
    pair = Pair(whole)
    checks = {
        f"same ids, of {len(chinese):,} sources": pair.same_ids(chinese, "zh"),
        f"same ids, of {len(english):,} targets": pair.same_ids(english, "en"),
        "largest difference of a logit": f"{pair.logit_gap(chinese[:16], english[:16]):.1e}",
    }
    print_table(["against transformers", ""], checks.items())
    texts = [source for source, _ in sentences(bench, "test")[:200]]
    print_table(["translations", ""], compare_translations(trained, texts).items())


if __name__ == "__main__":
    main()
