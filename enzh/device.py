"""Choosing the device and the number type."""

import os

import torch
from torch import nn

from enzh.errors import UserError

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}
PRECISION_NAMES = {dtype: name for name, dtype in PRECISIONS.items()}


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"device {name!r} is unknown; give auto, cpu or cuda")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UserError("PyTorch finds no GPU; use --device cpu, or install its CUDA build")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))  # torchrun sets it


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` takes a 16-bit type only where hardware computes in it: emulation is far slower."""
    if precision in PRECISIONS:
        return PRECISIONS[precision]
    if precision != "auto":
        raise UserError(f"precision {precision!r} is unknown; give auto, fp32 or bf16")
    if device.type == "cuda":
        capability = torch.cuda.get_device_capability(device)[0]
        if capability < 7:
            return torch.float32
        return torch.float16 if capability == 7 else torch.bfloat16
    native = torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get(
        "avx512_bf16"
    )
    return torch.bfloat16 if native else torch.float32


def computes_in_fp16(network: nn.Module, dtype: torch.dtype) -> bool:
    """Under autocast, cuDNN's recurrent layers take fp16 even when asked for bf16."""
    layers = (layer for layer in network.modules() if isinstance(layer, nn.RNNBase))
    is_cudnn = any(next(layer.parameters()).is_cuda for layer in layers)
    return dtype == torch.float16 or (is_cudnn and dtype == torch.bfloat16)
