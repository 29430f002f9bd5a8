"""Writing a Transformer as a CTranslate2 model, for serving it without PyTorch."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import nn

from enzh.checkpoint import Checkpoint
from enzh.errors import UserError, notify
from enzh.model import Transformer
from enzh.text.vocabulary import BOS, EOS, UNK

try:
    from ctranslate2.specs import Activation, TransformerSpec
except ImportError:
    raise UserError("--export needs CTranslate2; run: pip install ctranslate2") from None


def array(*tensors: torch.Tensor) -> np.ndarray:
    return torch.cat(tensors).detach().numpy()


def copy_norm(spec: Any, norm: Any) -> None:
    spec.gamma, spec.beta = array(norm.weight), array(norm.bias)


def copy_linear(spec: Any, *layers: nn.Linear) -> None:
    spec.weight = array(*(layer.weight for layer in layers))
    if layers[0].bias is not None:
        spec.bias = array(*(layer.bias for layer in layers))


def copy_layer(spec: Any, layer: Any) -> None:
    attention = layer.attention  # CTranslate2 keeps a self-attention's three projections as one
    copy_linear(spec.self_attention.linear[0], attention.query, attention.key_value)
    copy_linear(spec.self_attention.linear[1], attention.out)
    copy_norm(spec.self_attention.layer_norm, layer.residuals[0].norm)
    if attention := getattr(layer, "source_attention", None):
        projections = [attention.query, attention.key_value, attention.out]
        for linear, projection in zip(spec.attention.linear, projections, strict=True):
            copy_linear(linear, projection)
        copy_norm(spec.attention.layer_norm, layer.residuals[1].norm)
    copy_linear(spec.ffn.linear_0, layer.feed_forward.up)
    copy_linear(spec.ffn.linear_1, layer.feed_forward.down)
    copy_norm(spec.ffn.layer_norm, layer.residuals[-1].norm)


def specification(network: Transformer, tokens: list[str]) -> Any:
    config = network.config
    layers = (config.encoder_layers, config.decoder_layers)
    spec = TransformerSpec.from_config(
        layers,
        config.heads,
        pre_norm=config.norm == "pre",
        activation=Activation[config.activation.upper()],
    )
    spec.encoder.embeddings[0].weight = array(network.source_embedding.weight)
    spec.decoder.embeddings.weight = array(network.target_embedding.weight)
    copy_linear(spec.decoder.projection, network.output)
    for theirs, ours, norm in [
        (spec.encoder, network.encoder, network.encoder_norm),
        (spec.decoder, network.decoder, network.decoder_norm),
    ]:
        theirs.position_encodings.encodings = array(network.positions)
        for layer_spec, layer in zip(theirs.layer, ours, strict=True):
            copy_layer(layer_spec, layer)
        if config.norm == "pre":
            copy_norm(theirs.layer_norm, norm)

    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = tokens[BOS]
    spec.config.eos_token, spec.config.unk_token = tokens[EOS], tokens[UNK]
    spec.validate()
    spec.optimize()  # stores a tied table once
    return spec


def exportable(checkpoint: Checkpoint, folder: Path) -> Transformer:
    if not isinstance(checkpoint.network, Transformer):
        raise UserError("CTranslate2 runs no GRU; train a model with --arch transformer")
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty; give --export a new folder")
    return checkpoint.network


def export(checkpoint: Checkpoint, folder: Path) -> None:
    vocabulary = checkpoint.vocabulary
    spec = specification(exportable(checkpoint, folder), vocabulary.tokens)
    penalties = {direction: each.length_penalty for direction, each in checkpoint.decodings.items()}
    about = {"format": 1, "length_penalties": penalties}
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as partial:  # a full disk leaves the folder empty
        spec.save(partial)
        for name, content in vocabulary.files().items():
            Path(partial, name).write_bytes(content)
        Path(partial, "enzh.json").write_text(json.dumps(about), "utf-8")
        for file in sorted(Path(partial).iterdir()):
            file.rename(folder / file.name)
    notify(f"The CTranslate2 model is in {folder}")
