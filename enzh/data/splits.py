"""Merging sources into train, valid and test splits that share no sentence."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from enzh.data.cleaning import clean_pairs, is_mismatched
from enzh.data.corpus import Source
from enzh.text.languages import Pair

HELD_OUT = {"test": 1000, "valid": 500}  # pairs from each source, and at most 5% of it
NOT_A_LETTER = re.compile(r"\W+")


@dataclass
class Tally:
    """What became of one source's pairs."""

    name: str
    read: int
    weight: float = 1
    kept: Counter[str] = field(default_factory=Counter)  # by split
    dropped: Counter[str] = field(default_factory=Counter)  # by reason

    def __str__(self) -> str:
        kept, dropped = (
            ", ".join(f"{count:,} {label}" for label, count in counts.items() if count) or "none"
            for counts in (self.kept, self.dropped)
        )
        weight = f"; weight {self.weight:g}" * (self.weight != 1)
        return f"{self.name}: read {self.read:,}; kept {kept}; dropped {dropped}{weight}"


def sentences(pair: Pair) -> list[str]:
    """Two sentences count as the same if they differ only in case, spaces or punctuation."""
    return [NOT_A_LETTER.sub("", text).casefold() or text for text in pair]


def usable_pairs(source: Source, is_benchmark: bool) -> tuple[list[Pair], Tally]:
    """Clean a source. A benchmark keeps its odd pairs: dropping them would flatter the score."""
    tally = Tally(source.name, len(source.pairs) + source.unaligned, source.weight)
    tally.dropped["unaligned"] = source.unaligned
    pairs = []
    for pair in clean_pairs(source.pairs):
        if not all(pair):
            tally.dropped["empty"] += 1
        elif pair.is_too_long():
            tally.dropped["too long"] += 1
        elif not is_benchmark and is_mismatched(pair):
            tally.dropped["mismatched"] += 1
        else:
            pairs.append(pair)
    return pairs, tally


def linked_groups(pairs: list[Pair]) -> list[list[Pair]]:
    """Group the pairs that share a sentence, directly or through others (union-find)."""
    parent = list(range(len(pairs)))

    def root(i: int) -> int:
        while parent[i] != i:
            parent[i] = parent[parent[i]]
            i = parent[i]
        return i

    first_seen: dict[str, int] = {}
    for i, pair in enumerate(pairs):
        for sentence in sentences(pair):
            parent[root(i)] = root(first_seen.setdefault(sentence, i))
    groups = defaultdict(list)
    for i, pair in enumerate(pairs):
        groups[root(i)].append(pair)
    return list(groups.values())


def hold_out(pairs: list[Pair], splits: list[str], seed: int) -> dict[str, list[Pair]]:
    """Move whole groups from the training pairs into each of `splits`."""
    if not splits:
        return {"train": pairs}
    groups = linked_groups(pairs)
    random.Random(seed).shuffle(groups)
    wanted = {split: min(HELD_OUT[split], round(len(pairs) / 20)) for split in splits}
    parts: dict[str, list[Pair]] = defaultdict(list)
    for group in groups:
        for split in splits:
            if len(parts[split]) + len(group) <= wanted[split]:
                parts[split] += group
                break
    held = {pair for part in parts.values() for pair in part}
    return parts | {"train": [pair for pair in pairs if pair not in held]}


def weighted(weights: Iterable[tuple[Pair, float]], seed: int) -> list[Pair]:
    """With a weight of 2.3, each pair comes twice, and three in ten a third time."""
    rng = random.Random(seed)
    return [pair for pair, weight in weights for _ in range(int(weight + rng.random()))]


def make_splits(
    corpus: Iterable[Source],
    given: dict[str, list[Source]],
    seed: int,
    limit: int | None = None,
    max_test: int | None = None,
) -> tuple[dict[str, list[Pair]], list[Tally]]:
    """`given` holds the sources of each role: valid, test, exclude and train_only."""
    parts: dict[str, list[tuple[list[Pair], Tally]]] = defaultdict(list)
    tallies = []
    corpus = list(corpus)
    named = {(source.folder, source.split) for source in corpus}
    roles = [(source, role) for role, sources in given.items() for source in sources]
    for source in corpus:
        replaced = source.split is not None and given.get(source.split)
        roles.append((source, "exclude" if replaced else source.split or "train"))
    roles.sort(key=lambda each: each[1] == "train_only")  # a real pair comes before its copy
    for source, role in roles:
        pairs, tally = usable_pairs(source, is_benchmark=not role.startswith("train"))
        source.pairs = []  # the raw text is no longer needed, and may be gigabytes
        tallies.append(tally)
        missing = [
            split
            for split in HELD_OUT
            if not given.get(split) and not (source.split and (source.folder, split) in named)
        ]
        whole = {role.removesuffix("_only"): pairs}
        divided = hold_out(pairs, missing, seed) if role == "train" else whole
        for split, part in divided.items():
            parts[split].append((part, tally))

    # Each split in turn claims its sentences, and later ones may not use them.
    claimed: set[str] = set()
    splits = {}
    for split in ("test", "valid", "exclude", "train"):
        kept: dict[Pair, Tally] = {}
        for pairs, tally in parts[split]:
            for pair in pairs:
                if pair in kept:
                    tally.dropped["duplicate"] += 1
                elif split != "exclude" and not claimed.isdisjoint(sentences(pair)):
                    tally.dropped["sharing a held-out sentence"] += 1
                else:
                    kept[pair] = tally
        if split != "train":
            claimed.update(sentence for pair in kept for sentence in sentences(pair))
        cap, flag = {"train": (limit, "limit"), "test": (max_test, "max_test")}.get(split, (0, ""))
        if cap and len(kept) > cap:  # test pairs beyond it stay out of training all the same
            for pair in random.Random(seed).sample(list(kept), len(kept) - cap):
                kept.pop(pair).dropped[f"over --{flag}"] += 1
        for tally in kept.values():
            if split == "exclude":
                tally.dropped["excluded"] += 1
            else:
                tally.kept[split] += 1
        weights = ((pair, tally.weight) for pair, tally in kept.items())
        splits[split] = weighted(weights, seed) if split == "train" else list(kept)
    return {split: splits[split] for split in ("train", "valid", "test")}, tallies
