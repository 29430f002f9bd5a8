"""Put an enzh Transformer into an Eole model of its size, so that both decode the same outputs.

Start it with the Python of Eole's environment: CHECKPOINT EOLE_MODEL NEW_MODEL ENGLISH_LINES
"""

import json
import re
import shutil
import sys
from pathlib import Path

import sentencepiece as spm
import torch
from safetensors.torch import load_file, save_file

NAMES = {  # theirs: ours
    "src_emb.embeddings": "output",
    r"coder\.layer_norm": "coder_norm",
    r"transformer_layers\.": "",
    "self_attn": "attention",
    "context_attn": "source_attention",
    "linear_query": "query",
    "linear_(keys|values)": "key_value",
    "final_linear": "out",
    "mlp.gate_up_proj": "feed_forward.up",
    "mlp.down_proj": "feed_forward.down",
    "input_layernorm": "residuals.0.norm",
    "precontext_layernorm": "residuals.1.norm",
    r"(encoder.\d+).post_attention_layernorm": r"\1.residuals.1.norm",
    "post_attention_layernorm": "residuals.2.norm",
}

path, template, model, lines = map(Path, sys.argv[1:])
checkpoint = torch.load(path, weights_only=True)
pieces = spm.SentencePieceProcessor(model_proto=checkpoint["vocabulary"].numpy().tobytes())
tokens = ["<blank>", "<s>", "</s>", *pieces.id_to_piece(list(range(3, len(pieces))))]

weights = load_file(template / "model.00.safetensors")
for theirs in weights:
    ours = theirs
    for pattern, replacement in NAMES.items():
        ours = re.sub(pattern, replacement, ours)
    if ours != theirs and "layer_scalar" not in theirs:
        tensor = checkpoint["weights"][ours]
        weights[theirs] = tensor.chunk(2)["values" in theirs] if "key_value" in ours else tensor
weights["generator.bias"] = torch.zeros(len(tokens))

model.mkdir(exist_ok=True)
save_file(
    {name: tensor.clone() for name, tensor in weights.items()}, model / "model.00.safetensors"
)
shutil.copy(template / "config.json", model)
vocabulary = json.loads((template / "vocab.json").read_bytes()) | {"src": tokens, "tgt": tokens}
(model / "vocab.json").write_text(json.dumps(vocabulary))
sources = pieces.encode(lines.read_text("utf-8").splitlines(), out_type=str)
(model.parent / "ported.en").write_text("".join(f"{' '.join(s)} <2zh>\n" for s in sources), "utf-8")
