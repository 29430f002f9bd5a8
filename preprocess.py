"""Merge English-Chinese corpora, clean them, split them and build a vocabulary.

Reads cmn.txt or its zip, TSV, CSV, aligned files such as train.en and train.zh, WIT3's
train.tags and XML files, and any of these gzipped.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from enzh.cli.flags import Parser, between, encoding_name
from enzh.cli.process import command_line
from enzh.data.cleaning import clean_pairs
from enzh.data.corpus import default_corpus, read_sources
from enzh.data.dataset import check_writable, write_data
from enzh.data.download import URLS, download
from enzh.data.splits import make_splits
from enzh.errors import UserError, notify
from enzh.text.vocabulary import TOKENIZERS


def parse_flags(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(__doc__)
    flag = parser.add_argument
    for name, meaning in {
        "corpus": "files, zips or folders to read (default: corpus/, or else the sample)",
        "valid": "use these pairs as the valid split",
        "test": "use these pairs as the test split",
        "exclude": "keep these pairs' sentences out of training",
        "oversample": "write the training pairs that are also here --copies times",
    }.items():
        flag(f"--{name}", type=Path, nargs="+", action="extend", metavar="PATH", help=meaning)
    flag("--copies", type=between(2, 100), default=3, metavar="N", help="(default: 3)")
    flag("--data", type=Path, default="data", metavar="DIR", help="where to write (default: data)")
    flag("--download", choices=URLS, nargs="+", action="extend", help="first fetch into corpus/")
    flag("--tokenizer", choices=TOKENIZERS, default="subword", help="(default: subword)")
    flag("--vocab_size", type=between(10, 200_000), metavar="N",
         help="(default: up to 6000 subwords, or 30000 words)")  # fmt: skip
    flag("--limit", type=between(1, 10**9), metavar="N", help="keep at most N training pairs")
    flag("--encoding", type=encoding_name, default="utf-8", metavar="NAME", help="(default: utf-8)")
    flag("--seed", type=between(0, 2**31), default=1, metavar="N", help="of splits (default: 1)")
    return parser.parse_args(argv)


def preprocess(flags: argparse.Namespace) -> str:
    """Write the data folder, and return the report."""
    check_writable(flags.data, flags.tokenizer)
    downloads = [download(name, Path("corpus")) for name in flags.download or []]
    named = flags.corpus and flags.corpus + downloads

    corpus = list(read_sources(named or default_corpus(), flags.encoding))
    given = {
        role: list(read_sources(paths, flags.encoding))
        for role in ("valid", "test", "exclude")
        if (paths := getattr(flags, role))
    }

    splits, tallies = make_splits(corpus, given, flags.seed, flags.limit)
    report = "\n".join(map(str, tallies))
    if not splits["train"]:
        notify(report)
        raise UserError("no training pairs are left; add a corpus that is no valid or test set")

    if flags.oversample:
        sources = read_sources(flags.oversample, flags.encoding)
        favoured = {pair for source in sources for pair in clean_pairs(source.pairs)}
        extra = [pair for pair in splits["train"] if pair in favoured]
        splits["train"] += extra * (flags.copies - 1)
        report += f"\n{len(extra):,} training pairs are written {flags.copies} times"

    vocabulary = TOKENIZERS[flags.tokenizer].build(splits["train"], flags.vocab_size)
    write_data(flags.data, splits, vocabulary, named)
    sizes = ", ".join(f"{len(pairs):,} {split}" for split, pairs in splits.items())
    return f"{report}\n{flags.data}: {sizes} pairs; {len(vocabulary):,} {vocabulary.kind} tokens"


def main(argv: Sequence[str] | None = None) -> None:
    with command_line():
        print(preprocess(parse_flags(argv)))


if __name__ == "__main__":
    main()
