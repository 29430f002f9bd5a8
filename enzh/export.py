"""Writing a Transformer as a CTranslate2 model, for serving it without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from enzh.checkpoint import Checkpoint
from enzh.errors import UserError
from enzh.model import BOS, EOS, UNK, Transformer


def array(*tensors: torch.Tensor) -> np.ndarray:
    return torch.cat(tensors).detach().numpy()


def copy_norm(spec: Any, norm: Any) -> None:
    spec.gamma, spec.beta = array(norm.weight), array(norm.bias)


def copy_layer(spec: Any, layer: Any) -> None:
    attention = layer.attention  # CTranslate2 keeps a self-attention's three projections as one
    spec.self_attention.linear[0].weight = array(attention.query.weight, attention.key_value.weight)
    spec.self_attention.linear[1].weight = array(attention.out.weight)
    copy_norm(spec.self_attention.layer_norm, layer.residuals[0].norm)
    if attention := getattr(layer, "source_attention", None):
        projections: list[nn.Linear] = [attention.query, attention.key_value, attention.out]
        for linear, projection in zip(spec.attention.linear, projections, strict=True):
            linear.weight = array(projection.weight)
        copy_norm(spec.attention.layer_norm, layer.residuals[1].norm)
    spec.ffn.linear_0.weight = array(layer.feed_forward.up.weight)
    spec.ffn.linear_1.weight = array(layer.feed_forward.down.weight)
    copy_norm(spec.ffn.layer_norm, layer.residuals[-1].norm)


def export(checkpoint: Checkpoint, folder: Path) -> None:
    network, vocabulary = checkpoint.network, checkpoint.vocabulary
    if not isinstance(network, Transformer):
        raise UserError("CTranslate2 runs no GRU; train a model with --arch transformer")
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty; give --export a new folder")
    try:
        from ctranslate2.specs import TransformerSpec
    except ImportError:
        raise UserError("--export needs CTranslate2; run: pip install ctranslate2") from None

    config = network.config
    layers = (config.encoder_layers, config.decoder_layers)
    spec = TransformerSpec.from_config(layers, config.heads, pre_norm=config.norm == "pre")
    spec.encoder.embeddings[0].weight = array(network.source_embedding.weight)
    spec.decoder.embeddings.weight = array(network.target_embedding.weight)
    spec.decoder.projection.weight = array(network.output.weight)
    for theirs, ours, norm in [
        (spec.encoder, network.encoder, network.encoder_norm),
        (spec.decoder, network.decoder, network.decoder_norm),
    ]:
        theirs.position_encodings.encodings = array(network.positions)
        for layer_spec, layer in zip(theirs.layer, ours, strict=True):
            copy_layer(layer_spec, layer)
        if config.norm == "pre":
            copy_norm(theirs.layer_norm, norm)

    tokens = vocabulary.tokens
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = tokens[BOS]
    spec.config.eos_token, spec.config.unk_token = tokens[EOS], tokens[UNK]
    spec.validate()
    spec.optimize()  # stores a tied table once
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))
    (folder / vocabulary.file_name).write_bytes(vocabulary.content)
    penalties = {way: each.length_penalty for way, each in checkpoint.decodings.items()}
    about = {"format": 1, "length_penalties": penalties}
    (folder / "enzh.json").write_text(json.dumps(about), "utf-8")
