"""Bringing an earlier release's checkpoint up to today's format, one version at a time."""

import hashlib
import re
from typing import Any

import torch

from enzh.text.stand_ins import SenseTable

Content = dict[str, Any]  # what torch.load returns


def from_format_1(content: Content) -> None:
    content["config"]["attention"] = "bilinear"
    content["decodings"] = {name: each.values() for name, each in content["decodings"].items()}
    content["truecaser"], content["probe"] = content["lexicon"], None
    content["lessons"] = ["name", "number"]


def from_format_2(content: Content) -> None:
    """Only a model that used the dictionary had its senses."""
    no_senses = torch.tensor(list(SenseTable().packed()), dtype=torch.uint8)
    content.setdefault("choices", no_senses)


def from_format_3(content: Content) -> None:
    """A run's parent, device and precision stood only in its command. Two keys had other names."""
    run = content["run"]
    first_command = run.get("command", "").partition(" && ")[0]
    flags = dict(re.findall(r"--(init_from|device|precision) (.*?)(?= --|$)", first_command))
    if (path := flags.pop("init_from", None)) and not run.get("parent"):
        run["parent"] = hashlib.sha256(ascii(path).encode()).hexdigest()[:16]
    content["run"] = {"code": "", "parent": "", "device": "", "precision": ""} | run | flags
    content["profile"] = content.pop("lessons")
    for direction, (length_penalty, segment_tokens, *_) in content["decodings"].items():
        content["decodings"][direction] = length_penalty, segment_tokens  # and no coverage penalty
    for optimizer in content["training"].get("optimizers", []):
        for state in optimizer["state"].values():
            if "whitener" in state:
                state["preconditioner"] = state.pop("whitener")


MIGRATIONS = [from_format_1, from_format_2, from_format_3]
