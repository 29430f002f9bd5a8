"""A checkpoint: one file with everything needed to translate, and no code."""

import io
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch

from enzh.errors import UserError, is_out_of_memory
from enzh.lexicon import Lexicon
from enzh.model import Config, Network, build_network
from enzh.vocabulary import TOKENIZERS, Vocabulary
from enzh.writing import write_atomically

FORMAT = 1


class Decoding(NamedTuple):
    """How a model translates best in one direction. Training fits it on the valid pairs."""

    length_penalty: float = 1.0
    piece_tokens: int = 25  # a longer sentence is translated clause by clause


@dataclass
class Checkpoint:
    network: Network
    vocabulary: Vocabulary
    decodings: dict[str, Decoding]  # for each direction that the network has learned
    lexicon: Lexicon = field(default_factory=Lexicon)
    run: dict[str, Any] = field(default_factory=dict)  # its settings and data
    training: dict[str, Any] = field(default_factory=dict)  # what resuming needs; in last.pt only

    @property
    def directions(self) -> list[str]:
        return list(self.decodings)

    def save(self, path: Path) -> None:
        content = {
            "enzh_format": FORMAT,
            "config": asdict(self.network.config),
            "weights": self.network.state_dict(),
            "tokenizer": self.vocabulary.kind,
            "vocabulary": torch.frombuffer(bytearray(self.vocabulary.content), dtype=torch.uint8),
            "decodings": {way: each._asdict() for way, each in self.decodings.items()},
            "lexicon": " ".join(self.lexicon.forms),
            "run": self.run,
            "training": self.training,
        }
        buffer = io.BytesIO()  # torch's own writer would hide a full disk behind another error
        torch.save(content, buffer)
        with write_atomically(path) as file:
            file.write(buffer.getbuffer())

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file:
            try:
                if zipfile.ZipFile(file).testzip():  # torch writes checksums, but never reads them
                    raise ValueError("wrong checksum")
                file.seek(0)
                content = torch.load(file, map_location="cpu", weights_only=True)
                if content["enzh_format"] > FORMAT:
                    raise UserError(f"{path} was written by a newer enzh; upgrade to read it")
                return cls.unpack(content)
            except Exception as error:  # torch has no one error for a file that it cannot read
                if isinstance(error, UserError) or is_out_of_memory(error):
                    raise
                raise UserError(f"{path} is damaged, or is no enzh checkpoint") from None

    @classmethod
    def unpack(cls, content: dict[str, Any]) -> Self:
        network = build_network(Config(**content["config"]))
        network.load_state_dict(content["weights"])
        vocabulary = TOKENIZERS[content["tokenizer"]](content["vocabulary"].numpy().tobytes())
        decodings = {way: Decoding(**each) for way, each in content["decodings"].items()}
        lexicon = Lexicon(content["lexicon"].split())
        return cls(network, vocabulary, decodings, lexicon, content["run"], content["training"])
