"""For the OPUS-MT benchmark and tests: a model of the published form, with random weights."""

from pathlib import Path

import torch
from transformers import MarianConfig, MarianMTModel


def random_model(folder: Path, seed: int = 0) -> MarianMTModel:
    """For the folder's config.json. Biases of 0, as in a new model, would hide a wrong mapping."""
    torch.manual_seed(seed)
    model = MarianMTModel(MarianConfig.from_pretrained(folder)).eval()
    with torch.no_grad():
        for name, weights in model.named_parameters():
            if "embed_positions" not in name:
                weights += (0.1 if weights.dim() == 1 else 0.02) * torch.randn_like(weights)
        model.final_logits_bias.normal_(std=0.1)
        model.model.shared.weight[model.config.pad_token_id] = 0  # as in the published ones
    return model
