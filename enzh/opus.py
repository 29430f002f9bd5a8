"""Helsinki-NLP's OPUS-MT models (Tiedemann and Thottingal, 2020), read into our own Transformer."""

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from enzh import hub
from enzh.checkpoint import Checkpoint, Decoding, Run, blaming
from enzh.errors import UserError
from enzh.model import PAD, Config, build_network
from enzh.text.opus_pieces import FILES, LANGUAGES, OpusPieces
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import BOS, TAGS

NAMES = ("Helsinki-NLP/opus-mt-en-zh", "Helsinki-NLP/opus-mt-zh-en")
SMALL_FILES = ("config.json", *FILES)
NEEDED: dict[str, Sequence[object]] = {
    "model_type": ["marian"],
    "activation_function": ["swish", "silu"],
    "scale_embedding": [True],
}
NEVER = -100.0  # the output bias of a special token that the network has not learned to avoid
# Our own rates suit a small network. These are the usual ones for a large one.
FINE_TUNING = {
    "optimizer": "adamw",
    "learning_rate": 5e-5,
    "weight_decay": 0.0,
    "adam_epsilon": 1e-8,
    "dropout": 0.1,
    "batch_tokens": 1000,
    "sampled_softmax": 0,
}


def download(name: str) -> Path:
    """Return the model's folder in the hub's cache."""
    for file in SMALL_FILES:
        hub.download(name, file)
    return hub.download(name, *hub.WEIGHTS).parent


def weights_file(folder: Path) -> Path:
    read_config(folder)  # another architecture has other files, and should be named as such
    for name in FILES:
        hub.find_file(folder, name)
    return hub.find_file(folder, *hub.WEIGHTS)


def read_config(folder: Path) -> dict[str, Any]:
    return hub.read_config(hub.find_file(folder, "config.json"), "OPUS-MT model", NEEDED)


def read_vocabulary(folder: Path) -> OpusPieces:
    files = {name: (folder / name).read_bytes() for name in FILES}
    with blaming(folder, "OPUS-MT tokeniser"):
        about = json.loads(files["tokenizer_config.json"])
        pair = [about.get("source_lang"), about.get("target_lang")]
        if set(map(LANGUAGES.get, pair)) != {"en", "zh"}:
            raise UserError(f"{folder} translates {pair[0]} to {pair[1]}, not English and Chinese")
        return OpusPieces.of(files)


def rename(theirs: dict[str, Tensor], config: Config, ids: list[int]) -> dict[str, Tensor]:
    """Return their weights under our names. `ids` holds their id for each of our tokens."""
    table = theirs["model.shared.weight"][ids]
    ours = {f"{name}.weight": table for name in ("source_embedding", "target_embedding", "output")}
    ours["output.bias"] = theirs["final_logits_bias"][0, ids]
    ours["output.bias"][[PAD, BOS, *TAGS.values()]] = NEVER
    for side, depth in [("encoder", config.encoder_layers), ("decoder", config.decoder_layers)]:
        attentions = [("attention", "self_attn")]
        if side == "decoder":
            attentions.append(("source_attention", "encoder_attn"))
        parts = {"feed_forward.up": ["fc1"], "feed_forward.down": ["fc2"]}
        parts[f"residuals.{len(attentions)}.norm"] = ["final_layer_norm"]
        for i, (our, their) in enumerate(attentions):
            parts[f"{our}.query"] = [f"{their}.q_proj"]
            parts[f"{our}.key_value"] = [f"{their}.k_proj", f"{their}.v_proj"]
            parts[f"{our}.out"] = [f"{their}.out_proj"]
            parts[f"residuals.{i}.norm"] = [f"{their}_layer_norm"]
        for layer, our, kind in product(range(min(depth, len(theirs))), parts, ("weight", "bias")):
            names = [f"model.{side}.layers.{layer}.{their}.{kind}" for their in parts[our]]
            ours[f"{side}.{layer}.{our}.{kind}"] = torch.cat([theirs[name] for name in names])
    return ours


def load(path: Path) -> Checkpoint:
    """Load a model from its file of weights. Its other files lie beside that."""
    about, vocabulary = read_config(path.parent), read_vocabulary(path.parent)
    with blaming(path, "OPUS-MT model that fits its config.json and vocab.json"):
        weights = hub.read_weights(path)
        feed_forward, width = weights["model.encoder.layers.0.fc1.weight"].shape
        [heads] = {about["encoder_attention_heads"], about["decoder_attention_heads"]}
        layers = about["encoder_layers"], about["decoder_layers"]
        config = Config(
            len(vocabulary), "transformer", width, *layers, feed_forward=feed_forward, heads=heads,
            norm="post", activation="swish", sinusoids="halves", bias=True,
        )  # fmt: skip
        renamed = rename(weights, config, vocabulary.their_ids)
        network = build_network(config).eval()
        network.load_state_dict(renamed)
    decodings = {vocabulary.direction: Decoding(segment_tokens=200)}
    return Checkpoint(network, vocabulary, decodings, Truecaser(), [], Run({}, None, "", False))
