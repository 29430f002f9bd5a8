"""For the OPUS-MT benchmark and tests: a model of the published form, random or trained."""

import random
from pathlib import Path

import torch
from transformers import MarianConfig, MarianMTModel, MarianTokenizer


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


def trained_model(
    folder: Path, pairs: list[tuple[str, str]], steps: int, batch_size: int, rate: float
) -> tuple[MarianMTModel, MarianTokenizer]:
    """Train the folder's network on (source, target) pairs, with nothing but transformers."""
    torch.manual_seed(0)
    config = MarianConfig.from_pretrained(folder, dropout=0.0, init_std=0.1)
    model, tokenizer = MarianMTModel(config).train(), MarianTokenizer.from_pretrained(folder)
    optimizer, rng = torch.optim.AdamW(model.parameters(), rate), random.Random(0)
    for step in range(steps):
        sources, targets = zip(*rng.sample(pairs, batch_size), strict=True)
        batch = tokenizer(sources, text_target=targets, return_tensors="pt", padding=True)
        batch["labels"][batch["labels"] == config.pad_token_id] = -100
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1 - step / steps)
        optimizer.step()
        optimizer.zero_grad()
    return model.eval(), tokenizer
