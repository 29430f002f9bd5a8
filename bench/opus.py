"""OPUS-MT in enzh beside transformers and CTranslate2: the same results, and the time (3 minutes).

OPUS is a folder with opus-mt-zh-en's files. If it has no weights, random ones are used.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import ctranslate2
import torch
from harness import ROOT, Bench, enzh, parser, print_table
from marian import random_model
from speed import fastest, timed
from transformers import MarianMTModel, MarianTokenizer

sys.path.insert(0, str(ROOT))
from enzh import Translator
from enzh.decoding.constraints import ban
from enzh.decoding.search import beam_search
from enzh.opus import WEIGHTS
from enzh.text.opus_pieces import OpusPieces
from enzh.text.vocabulary import BOS, EOS, SPECIALS, TAGS, UNK

SENTENCES, LENGTH, BEAM = 16, 25, 5  # random weights never stop, so all write equally much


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
        source = self.ours.pad(self.encode(sources, "zh"))
        target = self.ours.pad([[BOS, *row[:-1]] for row in self.encode(targets, "en")])
        ours = self.ours.networks[0](source, target)
        theirs = self.theirs(self.ids[source], source != 0, self.ids[target]).logits[..., self.ids]
        tokens = [EOS, UNK, *range(len(SPECIALS), len(self.ids))]
        return (ours - theirs)[..., tokens].abs().max().item()

    def our_search(self, texts: list[str], beam: int, shortlist: bool = False) -> list[list[int]]:
        self.ours.plain = not shortlist
        kept, networks = self.ours.writer("en")

        def no_end(log_probs: torch.Tensor, tokens: torch.Tensor, _: torch.Tensor) -> None:
            log_probs[:, EOS] -= 1e9 * (tokens.size(1) <= LENGTH)

        source, limits = self.ours.pad(self.encode(texts, "zh")), [LENGTH] * len(texts)
        found = beam_search(networks, source, limits, beam, [ban([0, BOS, *TAGS.values()]), no_end])
        return [self.ids[[kept[token] for token in each[0].tokens]].tolist() for each in found]

    def their_search(self, texts: list[str], beam: int) -> list[list[int]]:
        inputs = self.tokenizer(texts, return_tensors="pt", padding=True)
        limits = {"min_new_tokens": LENGTH, "max_new_tokens": LENGTH + 1, "max_length": None}
        return self.theirs.generate(**inputs, num_beams=beam, **limits)[:, 1:-1].tolist()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("opus", type=Path, metavar="OPUS")
    flags = arguments.parse_args()
    bench = Bench(flags.splits, flags.work)
    folder = bench.work / "opus"
    if not folder.exists():
        folder.mkdir()
        for file in flags.opus.iterdir():
            shutil.copyfile(file, folder / file.name)
        if not any((folder / name).exists() for name in WEIGHTS):
            random_model(folder).save_pretrained(folder)
        enzh("translate.py", "--model", folder, "--export", folder / "ct2")
    english, chinese = (bench.column("", "flores", language) for language in ("en", "zh"))
    pair, texts = Pair(folder), chinese[:SENTENCES]
    greedy = zip(pair.our_search(texts, 1), pair.their_search(texts, 1), strict=True)
    checks = {
        f"same ids, of {len(chinese):,} sources": pair.same_ids(chinese, "zh"),
        f"same ids, of {len(english):,} targets": pair.same_ids(english, "en"),
        "largest difference of a logit": f"{pair.logit_gap(texts, english[:SENTENCES]):.1e}",
        f"same greedy output, of {SENTENCES}": sum(ours == theirs for ours, theirs in greedy),
    }
    print_table(["against transformers", ""], checks.items())

    pieces = [[pair.ours.vocabulary.tokens[i] for i in row] for row in pair.encode(texts, "zh")]
    lengths = {"min_decoding_length": LENGTH, "max_decoding_length": LENGTH + 1}
    systems = {
        "enzh": partial(timed, pair.our_search, texts, BEAM, True),
        "enzh, `--plain`": partial(timed, pair.our_search, texts, BEAM),
        "transformers": partial(timed, pair.their_search, texts, BEAM),
    }
    for kind in ("float32", "int8"):
        engine = ctranslate2.Translator(
            str(folder / "ct2"), compute_type=kind, intra_threads=torch.get_num_threads()
        )
        search = partial(engine.translate_batch, pieces, beam_size=BEAM, **lengths)
        systems[f"CTranslate2, {kind}"] = partial(timed, search)
    print_table(
        ["", "seconds"], [[name, f"{s:.1f}"] for name, (_, s) in fastest(dict(systems)).items()]
    )


if __name__ == "__main__":
    main()
