"""Which sentences a model was trained on, in a form that is small and holds none of their text."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from enzh.text.languages import Pair

NOT_A_LETTER = re.compile(r"\W+")
BITS = 36  # beside 500,000 sentences, one new sentence in 140,000 is taken for one of them


def sentence_keys(pair: Pair) -> list[str]:
    """Two sentences count as the same if they differ only in case, spaces or punctuation."""
    return [NOT_A_LETTER.sub("", text).casefold() or text for text in pair]


def fingerprint(text: str) -> int:
    """Return a number below 2 ** BITS that looks random, and is the same on every machine."""
    digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
    return int.from_bytes(digest) % 2**BITS


def fingerprints_of(pairs: Iterable[Pair]) -> np.ndarray:
    """Return an array (pairs, 2): the fingerprints of the English and of the Chinese."""
    keys = (key for pair in pairs for key in sentence_keys(pair))
    return np.fromiter(map(fingerprint, keys), np.int64).reshape(-1, 2)


def pack(fingerprints: np.ndarray) -> bytes:
    """Sorted, they have small gaps, whose high bytes are zeros and compress well side by side."""
    gaps = np.diff(np.unique(fingerprints), prepend=0).astype("<i8")
    return zlib.compress(gaps.view(np.uint8).reshape(-1, 8).T.tobytes())


def unpack(packed: bytes) -> np.ndarray:
    columns = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(8, -1)
    return columns.T.copy().view("<i8").cumsum()


@dataclass(frozen=True)
class Seen:
    """The sentences that a model and its ancestors have trained on. The default knows of none."""

    packed: bytes = zlib.compress(b"")
    is_complete: bool = False  # whether it has trained on nothing else
    lost_data: tuple[str, ...] = ()  # data folders whose pairs of that time are unknown

    @classmethod
    def of(cls, pairs: Iterable[Pair]) -> "Seen":
        return cls(pack(fingerprints_of(pairs)), is_complete=True)

    def plus(self, other: "Seen") -> "Seen":
        both = np.concatenate([unpack(self.packed), unpack(other.packed)])
        is_complete = self.is_complete and other.is_complete
        return Seen(pack(both), is_complete, self.lost_data + other.lost_data)

    def are_new(self, pairs: Sequence[Pair]) -> list[bool]:
        """Return for each pair whether neither of its sentences has been trained on."""
        is_seen = np.isin(fingerprints_of(pairs), unpack(self.packed))
        return [not (english or chinese) for english, chinese in is_seen]
