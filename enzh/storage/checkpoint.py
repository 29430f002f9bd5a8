"""A checkpoint: one file with everything needed to translate, and no code."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from enzh import load_extra
from enzh.errors import UserError, is_out_of_memory, notify
from enzh.model import NETWORKS, PAD, Config, Network, build_network, copy_of
from enzh.options import options_of
from enzh.storage.files import write_atomically
from enzh.storage.migrations import MIGRATIONS
from enzh.text.fingerprints import Seen
from enzh.text.languages import Direction
from enzh.text.profile import TextProfile
from enzh.text.stand_ins import SenseTable
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import TOKENIZERS, Vocabulary

FORMAT = 4


class Decoding(NamedTuple):
    """How a model translates best in one direction. Training fits it on the valid pairs."""

    length_penalty: float = 1.0
    segment_tokens: int = 25  # a longer sentence is translated clause by clause


@dataclass(frozen=True)
class Run:
    """Where a model came from. run.json holds the same."""

    settings: dict[str, Any]  # the value of each training flag
    data: str | None  # the data folder; the pretrained model has none
    fingerprint: str  # of its training and valid pairs
    toy: bool  # as its data is
    command: str = ""  # repeats the run
    versions: dict[str, str] = field(default_factory=dict)
    platform: str = ""
    threads: int = 0
    code: str = ""  # a fingerprint of model.py and of the code that trains it
    parent: str = ""  # a fingerprint of the --init_from model's file
    device: str = ""
    precision: str = ""
    script: str = ""  # the file that defines its network, unless that is one of enzh's


@dataclass
class Checkpoint:
    network: Network
    vocabulary: Vocabulary
    decodings: dict[Direction, Decoding]  # for each direction that the network has learned
    truecaser: Truecaser
    profile: TextProfile
    run: Run
    training: dict[str, Any] = field(default_factory=dict)  # what resuming needs; in last.pt only
    sense_table: SenseTable = field(default_factory=SenseTable)  # among the dictionary's senses
    seen: Seen | None = None  # its training sentences; formats 1 and 2 lack them
    validated: Seen | None = None  # the valid sentences, which chose it

    @property
    def directions(self) -> list[Direction]:
        return list(self.decodings)

    def save(self, path: Path, in_int8: bool = False) -> None:
        """In int8 it takes a quarter of the room, and its weights are rounded."""
        network = copy_of(self.network)
        weights: dict[str, Any] = self.network.state_dict()
        if in_int8:
            weights = to_int8(network.state_dict())
            network.load_state_dict(from_int8(weights))
        content = {
            "enzh_format": FORMAT,
            "config": asdict(self.network.config),
            "weights": weights,
            "probe": probe(network),
            "tokenizer": self.vocabulary.kind,
            "vocabulary": as_tensor(self.vocabulary.content),
            "decodings": {str(direction): tuple(d) for direction, d in self.decodings.items()},
            "truecaser": " ".join(self.truecaser.forms),
            "profile": self.profile.names(),
            "choices": as_tensor(self.sense_table.packed()),
            "run": asdict(self.run),
            "training": self.training,
        }
        for name, seen in {"seen": self.seen, "validated": self.validated}.items():
            if seen:
                content[name] = asdict(seen) | {"packed": as_tensor(seen.packed)}
        buffer = io.BytesIO()  # torch's own writer would hide a full disk behind another error
        torch.save(content, buffer)
        with write_atomically(path) as file:
            file.write(buffer.getbuffer())

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_content(path)
        with report_damage(path):
            stored = content["config"], content["weights"], content["probe"]
            kind = content["tokenizer"]
            tokenizer = load_extra("opus").OpusPieces if kind == "opus" else TOKENIZERS[kind]
            tokens = tokenizer(as_bytes(content["vocabulary"]))
            decodings = {Direction(k): Decoding(*v) for k, v in content["decodings"].items()}
            truecaser, run = Truecaser(content["truecaser"].split()), Run(**content["run"])
            profile, training = TextProfile.of(content["profile"]), content["training"]
            sense_table = SenseTable.unpack(as_bytes(content["choices"]))
            seen = {
                name: Seen(**content[name] | {"packed": as_bytes(content[name]["packed"])})
                for name in content.keys() & {"seen", "validated"}
            }
        if run.script and content["config"]["arch"] not in NETWORKS:
            raise UserError(f"{path} needs {run.script}; run that file in place of translate.py")
        network = restore_network(path, *stored)  # outside the `with`: it runs the user's model.py
        return cls(
            network, tokens, decodings, truecaser, profile, run, training, sense_table, **seen
        )


def as_tensor(content: bytes) -> Tensor:
    """Bytes themselves would be stored as text, which is larger and slower to read."""
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def as_bytes(tensor: Tensor) -> bytes:
    return tensor.numpy().tobytes()


def to_int8(weights: dict[str, Tensor]) -> dict[str, Any]:
    """Store each matrix as whole numbers from -127 to 127, and a scale for each row."""
    stored: dict[int, Any] = {}  # by address, so that a tied matrix is stored once
    for tensor in weights.values():
        if tensor.dim() == 2:
            scales = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored[tensor.data_ptr()] = ((tensor / scales).round().to(torch.int8), scales)
    return {name: stored.get(tensor.data_ptr(), tensor) for name, tensor in weights.items()}


def from_int8(stored: dict[str, Any]) -> dict[str, Tensor]:
    matrices = {id(each): each for each in stored.values() if isinstance(each, tuple)}
    widened = {key: numbers * scales for key, (numbers, scales) in matrices.items()}
    return {name: widened.get(id(each), each) for name, each in stored.items()}


@contextmanager
def report_damage(path: Path, expected: str = "enzh checkpoint") -> Iterator[None]:
    """Turn any error in reading a file into one that names the file as damaged."""
    try:
        yield
    except Exception as error:  # torch has no one error for a file that it cannot read
        if isinstance(error, UserError) or is_out_of_memory(error):
            raise
        raise UserError(f"{path} is damaged, or is no {expected}") from None


def read_content(path: Path) -> dict[str, Any]:
    """Return what `save` wrote, upgraded to today's format."""
    with path.open("rb") as file, report_damage(path):
        if zipfile.ZipFile(file).testzip():  # torch writes checksums, but never reads them
            raise ValueError("wrong checksum")
        file.seek(0)
        content = torch.load(file, map_location="cpu", weights_only=True)
        if content["enzh_format"] > FORMAT:
            raise UserError(f"{path} was written by a newer enzh; upgrade to read it")
        for migrate in MIGRATIONS[content["enzh_format"] - 1 :]:
            migrate(content)
        content["weights"] = from_int8(content["weights"])
        return content


@torch.no_grad()
def probe(network: Network) -> Tensor:
    """Return a few logits for a fixed input. An edit to what it computes changes them."""
    tokens = 1 + torch.arange(80).view(2, 40) * 37 % (network.config.vocab_size - 1)
    source = tokens.flip(1)
    source[1, 30:] = PAD
    return network(source, tokens, positions=torch.arange(0, 80, 3))[:, :8].clone()


class WithoutRandomStart(TorchFunctionMode):
    """Skips the drawing of first weights, which is half of the time that loading takes."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (nn.init.normal_, nn.init.kaiming_uniform_):
            return kwargs["tensor"]
        return function(*args, **(kwargs or {}))


def restore_network(
    path: Path, config: dict[str, Any], weights: dict[str, Tensor], probed: Tensor | None
) -> Network:
    """Build today's network for stored weights. A setting that they lack takes its default."""

    def refuse(names: list[str]) -> None:
        if names:
            listed = ", ".join(names[:6])
            if len(names) > 6:
                listed += f" and {len(names) - 6} more"
            raise UserError(
                f"{path} does not fit today's model.py, which differs in {listed}; "
                "go back to the model.py that made it, or train again"
            )

    config_type, build = Config, build_network
    if "frozen_depth" in config:  # it was trained with --encoder
        extra = load_extra("encoder_network")
        config_type, build = extra.BertTransformerConfig, extra.BertTransformer
    options = options_of(config_type)
    settings = {name: value for name, value in config.items() if name != "vocab_size"}
    refuse(
        [f"{n} {v!r}" for n, v in settings.items() if not (n in options and options[n].allows(v))]
    )
    with WithoutRandomStart():
        network = build(config_type(**config)).eval()
    ours = {name: tensor.shape for name, tensor in network.state_dict().items()}
    theirs = {name: tensor.shape for name, tensor in weights.items()}
    refuse([name for name in ours | theirs if ours.get(name) != theirs.get(name)])
    network.load_state_dict(weights)
    # Another CPU rounds differently, by far less than this.
    if probed is not None and not torch.allclose(probe(network), probed, rtol=1e-3, atol=1e-3):
        notify(f"An edit to model.py has changed what {path} computes since it was trained.")
    return network
