"""A GPU that is the CPU: it tags the storages that would lie on it, and refuses what CUDA would.

This finds a tensor on the wrong device. It says nothing of CUDA's kernels, numbers or speed.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
PROPERTIES = {"device": GPU, "is_cuda": True, "is_cpu": False}
# These take their second argument on the CPU, and some answer with a second tensor there.
CPU_SECOND = {"_pack_padded_sequence", "_pad_packed_sequence"}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def place(result, on_gpu):
    for tensor in tensors(result) if on_gpu else ():
        tensor.untyped_storage().is_on_gpu = True
    return result


def is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value in ("cpu", "cuda"))


class PretendGPU(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        inputs = tensors((args, kwargs))
        on_gpu = any(map(is_on_gpu, inputs))
        if name == "__get__" and on_gpu and function.__self__.__name__ in PROPERTIES:
            return PROPERTIES[function.__self__.__name__]
        if name == "pin_memory":
            return args[0]
        if name in ("numpy", "__array__") and on_gpu:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in ("_parse_to", "device", "__set__", "_has_compatible_shallow_copy_type", "copy_"):
            return function(*args, **kwargs)
        wanted = [each for each in tree_leaves((args, kwargs)) if is_device(each)]
        if wanted or name == "cpu":
            to_gpu = bool(wanted) and torch.device(wanted[0]).type == "cuda"
            args, kwargs = tree_map(lambda x: CPU if is_device(x) else x, (args, kwargs))
            result = function(*args, **kwargs)
            return place(result.clone() if inputs and on_gpu != to_gpu else result, to_gpu)

        if name in CPU_SECOND or (name == "gru" and args[1].dtype == torch.int64):
            if is_on_gpu(inputs.pop(1)):
                raise RuntimeError(f"{name} takes its lengths on the CPU")
        elif name in ("__getitem__", "__setitem__") and is_on_gpu(args[0]):
            inputs = tensors((args[0], args[2:]))  # an index may come from the CPU
        if on_gpu and not all(is_on_gpu(each) or each.dim() == 0 for each in inputs):
            raise RuntimeError(f"{name} found at least two devices, cuda:0 and cpu")
        result = function(*args, **kwargs)
        place(result[0] if name in CPU_SECOND else result, on_gpu)
        return result
