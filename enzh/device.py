"""Choosing the device and the number type."""

import os

import torch
from torch import nn

from enzh.errors import UserError, notify

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}
PRECISION_NAMES = {dtype: name for name, dtype in PRECISIONS.items()}


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"device {name!r} is unknown; give auto, cpu or cuda")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UserError("PyTorch finds no GPU; use --device cpu, or install its CUDA build")
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # torchrun sets it
    if processes > 1 and processes > (gpus := torch.cuda.device_count()):
        raise UserError(
            f"{processes} processes need a GPU each, and there are {gpus}; "
            "lower --nproc_per_node, or give --device cpu"
        )
    gpu = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    try:
        torch.ones(1, device=gpu).sum().item()  # a build has no code for cards older than its own
    except RuntimeError as error:
        cause = f"This PyTorch cannot use the GPU ({str(error).splitlines()[0]})"
        if name == "cuda" or processes > 1:  # one process on a CPU could not join the others
            raise UserError(f"{cause}; use --device cpu, or install a build that can") from None
        notify(f"{cause}, so the CPU works in its place.")
        return torch.device("cpu")
    return gpu


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Return the number type. `auto` takes 16 bits only where the hardware computes in them."""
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


def uses_cudnn(network: nn.Module, device: torch.device) -> bool:
    return device.type == "cuda" and any(isinstance(m, nn.RNNBase) for m in network.modules())


def computes_in_fp16(network: nn.Module, device: torch.device, dtype: torch.dtype) -> bool:
    """Whether fp16 is at work. cuDNN's recurrent layers take it even when asked for bf16."""
    return dtype == torch.float16 or (dtype == torch.bfloat16 and uses_cudnn(network, device))


def decoding_dtype(network: nn.Module, device: torch.device, dtype: torch.dtype) -> torch.dtype:
    """Return the type to translate in. cuDNN would copy a GRU's bf16 weights at every step."""
    return torch.float32 if dtype == torch.bfloat16 and uses_cudnn(network, device) else dtype
