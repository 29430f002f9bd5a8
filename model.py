"""The two networks: a BiGRU Seq2Seq with bilinear attention, and a Transformer.

Shapes: B sentences, S source positions, T target positions, C hidden size, H heads, V tokens.
In a beam search the decoder has N = B * K rows: K hypotheses for each sentence, side by side.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, ClassVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from enzh import recurrence

PAD = 0  # the token that fills up a batch
MAX_POSITIONS = 2048
POSITIONS = ("sinusoids", "distance")
# On a GPU. Not cuDNN's, which would stop to make a plan for each new shape.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def auto(fallback: Any) -> Any:
    """Mark a setting that training chooses from the data and the budget (training/defaults.py).

    The fallback serves only where that rule says nothing. To fix a value, write it without `auto`.
    """
    return field(default=fallback, metadata={"auto": True})


@dataclass(frozen=True)
class Config:
    """Each field is also a flag. Its help, then its range or its choices, may follow its type."""

    vocab_size: int
    arch: Annotated[str, "the network", NETWORKS] = auto("gru")
    width: Annotated[int, "hidden size, of embeddings and states", 2, 4096] = auto(144)
    encoder_layers: Annotated[int, "depth of the encoder", 1, 48] = auto(1)
    decoder_layers: Annotated[int, "depth of the decoder", 1, 48] = auto(1)
    dropout: Annotated[float, "share of activations zeroed", 0, 0.9] = auto(0.0)
    feed_forward: Annotated[int, "the Transformer's feed-forward size", 1, 16384] = auto(768)
    heads: Annotated[int, "the Transformer's attention heads", 1, 64] = 4
    norm: Annotated[str, "where the Transformer normalises", ("pre", "post")] = "pre"
    activation: Annotated[str, "in the Transformer's feed-forward", ("relu", "swish")] = "relu"
    positions: Annotated[str, "the Transformer's; distance is ALiBi", POSITIONS] = auto("sinusoids")
    sinusoids: Annotated[str, "their order in a vector", ("alternate", "halves")] = "alternate"
    project_target: Annotated[bool, "a matrix after the target embedding"] = auto(False)
    identity_start: Annotated[bool, "source attention starts as the identity"] = auto(False)
    bias: Annotated[bool, "in the output layer and the projections"] = auto(False)
    attention: Annotated[str, "how the GRU looks at the source", ATTENTIONS] = "bilinear"
    embeddings: Annotated[str, "one table, or three", ("tied", "untied")] = "tied"


@dataclass
class State:
    """What the decoder knows: the encoded source, and what it has written so far."""

    padding: Tensor  # (B, S), true where the source is padding
    source: list[Tensor]  # each (B, ...): a sentence's hypotheses share one copy
    target: list[Tensor]  # each (N, ...): recurrent states, or cached keys and values
    position: int = 0
    alignments: list[Tensor] | None = None  # if a list, each layer adds its attention (B, H, T, S)
    # A network may put losses of its own here, by name: (B, T), or one number. Training adds them.
    losses: dict[str, Tensor] = field(default_factory=dict)
    shortlist: list[Tensor] | None = None  # the output layer's rows, if a search wants only some

    def reorder(self, hypotheses: Tensor, sentences: Tensor | None = None) -> None:
        """Continue from these hypotheses, and of the sentences keep only these."""
        self.target = [x.index_select(0, hypotheses) for x in self.target]
        if sentences is not None:
            self.padding = self.padding[sentences]
            self.source = [x.index_select(0, sentences) for x in self.source]


@cache
def dropout_mask(rate: float, dtype: torch.dtype) -> Tensor:
    """Return a long row of zeros and of 1 / (1 - rate), in random order."""
    noise = torch.rand(2**22, generator=torch.Generator().manual_seed(0))
    return ((noise >= rate) / (1 - rate)).to(dtype)


class Dropout(nn.Dropout):
    """A CPU draws random numbers slowly, so use a random slice of one long mask, drawn once."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        if not x.is_cpu or x.numel() > 2**21:
            return super().forward(x)
        start = int(torch.randint(2**21, ()))
        return x * dropout_mask(self.p, x.dtype)[start : start + x.numel()].view(x.shape)


class Network(nn.Module, ABC):
    """What the training loop and the beam search see of either network."""

    family: ClassVar[str] = "gru"  # or "transformer": whose sizes and dropout training gives it
    unused_settings: ClassVar[tuple[str, ...]] = ()  # fields of Config; their flags get a notice

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.source_embedding = nn.Embedding(config.vocab_size, config.width)
        self.target_embedding = nn.Embedding(config.vocab_size, config.width)
        self.output = nn.Linear(config.width, config.vocab_size, bias=config.bias)
        self.dropout = Dropout(config.dropout)
        for table in (self.source_embedding, self.target_embedding, self.output):
            nn.init.normal_(table.weight, std=0.5 * config.width**-0.5)
        if config.embeddings == "tied":
            self.source_embedding.weight = self.target_embedding.weight = self.output.weight

    def embed(self, table: nn.Embedding, tokens: Tensor) -> Tensor:
        x = table(tokens) * math.sqrt(self.config.width)
        # Starting in bf16 keeps every layer in it, which saves a CPU two conversions at each.
        return x.to(torch.get_autocast_dtype("cpu")) if torch.is_autocast_enabled("cpu") else x

    @abstractmethod
    def encode(self, source: Tensor, lengths: Tensor | None = None) -> State:
        """Read source (B, S). Its lengths, on the CPU and longest first, save a wait for a GPU."""

    @abstractmethod
    def decode(self, target: Tensor, state: State) -> Tensor:
        """Read the next target tokens (N, T), advance the state, and return features (N, T, C)."""

    def step(self, tokens: Tensor, state: State) -> Tensor:
        """Read one token (N,) and return the logits (N, V) of the next."""
        features = self.decode(tokens[:, None], state)[:, 0]
        return F.linear(features, *state.shortlist) if state.shortlist else self.output(features)

    def align(self, source: Tensor, target: Tensor) -> Tensor:
        """Return the attention on the source: (layers, B, H, T, S)."""
        state = self.encode(source)
        state.alignments = []
        self.decode(target, state)
        if not state.alignments:  # a network without attention looks everywhere alike
            everywhere = (source != PAD) / (source != PAD).sum(1, keepdim=True)
            return everywhere[None, :, None, None].expand(-1, -1, -1, target.size(1), -1)
        return torch.stack(state.alignments).float()

    def forward(
        self,
        source: Tensor,
        target: Tensor,
        lengths: Tensor | None = None,
        positions: Tensor | None = None,
        tokens: Tensor | None = None,
        losses: dict[str, Tensor] | None = None,
    ) -> Tensor:
        """Return logits (B, T, V), or only those for some flattened positions and some tokens.

        The network's own losses, if it has any, are put into `losses`.
        """
        state = self.encode(source, lengths)
        features = self.decode(target, state)
        if losses is not None:
            losses.update(state.losses)
        if positions is not None:  # the output layer costs the most: spend none of it on padding
            features = features.flatten(0, 1).index_select(0, positions)
        if tokens is None:
            return self.output(features)
        rows = (each.index_select(0, tokens) for each in self.output.parameters())
        return F.linear(features, *rows)


# Seq2Seq: Luong, Pham and Manning (2015). Bilinear attention is what they call "general".


class Attention(nn.Module):
    """Weighs the encoder's states h for each decoder state s. Its kinds differ in the score."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.key: nn.Module = nn.Identity()  # what `encode` makes of h, once for all steps

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Score queries (B, T, C) against keys (B, S, C), giving (B, T, S). Here: s · h / √C."""
        return queries @ keys.mT / math.sqrt(keys.size(-1))

    def forward(self, queries: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        scores = self.score(queries, keys)
        scores = scores.masked_fill(padding[:, None], -math.inf)  # not in place: keep the result
        return scores.softmax(-1)


class BilinearAttention(Attention):
    """s · W h / √C"""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.key = nn.Linear(config.width, config.width, bias=False)


class AdditiveAttention(Attention):
    """v · tanh(U s + W h), after Bahdanau, Cho and Bengio (2015)."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.key = nn.Linear(config.width, config.width)
        self.query = nn.Linear(config.width, config.width, bias=False)
        self.v = nn.Parameter(torch.randn(config.width) * config.width**-0.5)

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        pairs = self.query(queries)[:, :, None] + keys[:, None]  # (B, T, S, C)
        return pairs.tanh() @ self.v


class NoAttention(Attention):
    """All weights are 0, so the decoder knows the source from its first state alone."""

    def forward(self, queries: Tensor, keys: Tensor, padding: Tensor) -> Tensor:
        return queries.new_zeros(len(keys), queries.size(1), keys.size(1))


ATTENTIONS = {
    "bilinear": BilinearAttention,
    "dot": Attention,
    "additive": AdditiveAttention,
    "none": NoAttention,
}


def run_encoder(
    gru: nn.GRU, x: Tensor, padding: Tensor, lengths: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Return the states (B, S, 2C) for x (B, S, C), and each layer's and direction's last."""
    if recurrence.suits(gru, x):  # the same as below, but faster
        return recurrence.fast_gru(gru, x, padding=padding)
    is_sorted = lengths is not None
    if lengths is None:
        lengths = (~padding).sum(1).cpu()  # packing takes its lengths on the CPU
    # Packed, the backward GRU starts at each sentence's last word, not at its padding.
    packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=is_sorted)
    packed, final = gru(packed)
    states, _ = pad_packed_sequence(packed, batch_first=True, total_length=x.size(1))
    return states, final


def run_decoder(gru: nn.GRU, x: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
    """Return the states (N, T, C) for x (N, T, C), and each layer's last."""
    return recurrence.fast_gru(gru, x, start) if recurrence.suits(gru, x) else gru(x, start)


class Seq2Seq(Network):
    family = "gru"
    unused_settings = (
        *("feed_forward", "heads", "norm", "activation"),
        *("positions", "sinusoids", "project_target", "identity_start"),
    )

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width = config.width
        self.encoder = nn.GRU(
            width, width, config.encoder_layers, batch_first=True, bidirectional=True
        )
        self.encoder_norm = nn.LayerNorm(width)
        self.bridge = nn.Linear(2 * width, config.decoder_layers * width)
        self.decoder = nn.GRU(width, width, config.decoder_layers, batch_first=True)
        self.attention = ATTENTIONS[config.attention](config)
        self.combine = nn.Linear(2 * width, width)
        self.decoder_norm = nn.LayerNorm(width)

    def encode(self, source: Tensor, lengths: Tensor | None = None) -> State:
        padding = source == PAD
        x = self.dropout(self.embed(self.source_embedding, source))  # (B, S, C)
        states, final = run_encoder(self.encoder, x, padding, lengths)  # final: (2 * layers, B, C)
        rightward, leftward = states.chunk(2, dim=-1)
        memory = self.dropout(self.encoder_norm(rightward + leftward + x))  # (B, S, C)
        start = self.bridge(torch.cat([final[-2], final[-1]], dim=-1)).tanh()
        start = start.view(len(source), -1, self.config.width)  # (B, layers, C)
        return State(padding, [self.attention.key(memory), memory], [start])

    def weigh_source(self, states: Tensor, state: State) -> Tensor:
        """Return the attention (B, K * T, S) of the decoder's states (N, T, C)."""
        keys = state.source[0]
        queries = states.reshape(len(keys), -1, self.config.width)  # (B, K * T, C)
        return self.attention(queries, keys, state.padding)

    def decode(self, target: Tensor, state: State) -> Tensor:
        x = self.dropout(self.embed(self.target_embedding, target))  # (N, T, C)
        states, hidden = run_decoder(self.decoder, x, state.target[0].transpose(0, 1).contiguous())
        state.target[0] = hidden.transpose(0, 1)
        weights = self.weigh_source(states, state)  # (B, K * T, S)
        if state.alignments is not None:
            state.alignments.append(weights[:, None])  # one head
        memory = state.source[1]
        context = (weights @ memory).view(states.shape)  # (N, T, C)
        combined = self.combine(self.dropout(torch.cat([states, context], dim=-1))).tanh()
        return self.dropout(self.decoder_norm(combined))


# Transformer: Vaswani et al. (2017).


def sinusoids(length: int, width: int, order: str = "alternate") -> Tensor:
    """The position table (length, C): sines and cosines by turns, or first all the sines."""
    angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=1 if order == "halves" else 2).flatten(1)


def alibi(offsets: Tensor, heads: int, is_encoder: bool) -> Tensor:
    """Return what each head (H, ...) adds to a key's score, for keys at these offsets from a query.

    This is ALiBi (Press et al., 2022): far keys get less weight, by a slope of each head's own. An
    encoder's heads come in pairs, of which one prefers the next token and one the previous.
    """
    head = torch.arange(heads, device=offsets.device).view(-1, *[1] * offsets.dim())
    if not is_encoder:
        return -(0.5**head) * offsets.abs()
    preferred = 1 - 2 * (head % 2)
    return -(0.25 ** (head // 2)) * (offsets - preferred).abs()


def weigh(queries: Tensor, keys: Tensor, mask: Tensor | None) -> Tensor:
    """Scaled dot-product attention over (B, H, length, C / H). The mask is added to the scores."""
    scores = queries @ keys.mT / math.sqrt(keys.size(-1))  # (B, H, queries, keys)
    if mask is not None:
        scores = scores + mask.to(scores.dtype)
    return scores.softmax(-1)


def as_mask(is_hidden: Tensor) -> Tensor:
    """Return -inf where a key is to get no weight, and 0 elsewhere."""
    return torch.where(is_hidden, -math.inf, 0.0)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    # The fused kernel. A CPU trains faster with plain products.
    if queries.is_cuda or (queries.dtype == torch.float32 and not queries.requires_grad):
        mask = None if mask is None else mask.to(queries.dtype)
        with sdpa_kernel(ATTENTION_KERNELS):
            return F.scaled_dot_product_attention(queries, keys, values, mask)
    return weigh(queries, keys, mask) @ values


class MultiHeadAttention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.query = nn.Linear(config.width, config.width, bias=config.bias)
        self.key_value = nn.Linear(config.width, 2 * config.width, bias=config.bias)
        self.out = nn.Linear(config.width, config.width, bias=config.bias)
        nn.init.zeros_(self.out.weight)  # each block starts as the identity, in either norm

    def start_as_identity(self) -> None:
        """Pass on what is attended to, so that a source word can at once favour its translation."""
        _, value_weight = self.key_value.weight.data.chunk(2)
        nn.init.eye_(value_weight)
        nn.init.eye_(self.out.weight)

    def project_keys_values(self, x: Tensor) -> Tensor:
        """Project x (B, S, C) to its keys and values, (B, 2, H, S, C / H)."""
        return self.key_value(x).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(
        self, x: Tensor, memory: Tensor, mask: Tensor | None, record: list[Tensor] | None = None
    ) -> Tensor:
        keys, values = memory.unbind(1)
        # Hypotheses that share a source become further queries of it: (B, H, K * T, C / H).
        queries = self.query(x).view(len(keys), -1, self.heads, keys.size(-1)).transpose(1, 2)
        if record is not None:
            record.append(weigh(queries, keys, mask))
        return self.out(attend(queries, keys, values, mask).transpose(1, 2).reshape(x.shape))


class FeedForward(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.up = nn.Linear(config.width, config.feed_forward, bias=config.bias)
        self.down = nn.Linear(config.feed_forward, config.width, bias=config.bias)
        self.activation = F.silu if config.activation == "swish" else F.relu
        nn.init.zeros_(self.down.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(self.activation(self.up(x)))


class Residual(nn.Module):
    """Adds a sublayer's output to its input, normalising before the one or after the sum."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pre_norm = config.norm == "pre"
        self.norm = nn.LayerNorm(config.width)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.pre_norm:
            return x + self.dropout(sublayer(self.norm(x)))
        return self.norm(x + self.dropout(sublayer(x)))


class EncoderLayer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(config)
        self.feed_forward = FeedForward(config)
        self.residuals = nn.ModuleList(Residual(config) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        def attend_to_source(x: Tensor) -> Tensor:
            return self.attention(x, self.attention.project_keys_values(x), mask)

        x = self.residuals[0](x, attend_to_source)
        return self.residuals[1](x, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(config)
        self.feed_forward = FeedForward(config)
        self.source_attention = MultiHeadAttention(config)
        if config.identity_start:
            self.source_attention.start_as_identity()
        self.residuals = nn.ModuleList(Residual(config) for _ in range(3))

    def forward(self, x: Tensor, state: State, depth: int, mask: Tensor) -> Tensor:
        def attend_to_target(x: Tensor) -> Tensor:
            memory = self.attention.project_keys_values(x)
            if state.position > 0:  # earlier positions' keys and values come from the cache
                memory = torch.cat([state.target[depth], memory], dim=3)
                state.target[depth] = memory
            else:
                state.target.append(memory)
            return self.attention(x, memory, mask)

        def attend_to_source(x: Tensor) -> Tensor:
            padding = as_mask(state.padding[:, None, None])
            return self.source_attention(x, state.source[depth], padding, state.alignments)

        x = self.residuals[0](x, attend_to_target)
        x = self.residuals[1](x, attend_to_source)
        return self.residuals[2](x, self.feed_forward)


class Transformer(Network):
    family = "transformer"
    unused_settings = ("attention",)
    positions: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        table = sinusoids(MAX_POSITIONS, config.width, config.sinusoids)
        self.register_buffer("positions", table, persistent=False)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        final_norm = nn.LayerNorm if config.norm == "pre" else nn.Identity
        self.encoder_norm, self.decoder_norm = final_norm(config.width), final_norm(config.width)
        # With one table, the token just read would else be the likeliest to be written next.
        self.target_projection: nn.Module = nn.Identity()
        if config.project_target:
            self.target_projection = nn.Linear(config.width, config.width, bias=False)

    def add_positions(self, x: Tensor, start: int) -> Tensor:
        if self.config.positions == "sinusoids":
            x = x + self.positions[start : start + x.size(1)].to(x.dtype)
        return self.dropout(x)

    def encode(self, source: Tensor, lengths: Tensor | None = None) -> State:
        padding = source == PAD
        x = self.add_positions(self.embed(self.source_embedding, source), 0)  # (B, S, C)
        mask = as_mask(padding[:, None, None])  # (B, 1, 1, S)
        if self.config.positions == "distance":
            index = torch.arange(source.size(1), device=x.device)
            mask = mask + alibi(index - index[:, None], self.config.heads, is_encoder=True)
        for layer in self.encoder:
            x = layer(x, mask)
        x = self.encoder_norm(x)
        layers = cast(list[DecoderLayer], self.decoder)
        memories = [layer.source_attention.project_keys_values(x).contiguous() for layer in layers]
        return State(padding, memories, [])

    def decode(self, target: Tensor, state: State) -> Tensor:
        start, end = state.position, state.position + target.size(1)
        x = self.target_projection(self.embed(self.target_embedding, target))
        x = self.add_positions(x, start)  # (N, T, C)
        # Padding comes last, so hiding the future hides it too.
        index = torch.arange(end, device=x.device)
        offsets = index - index[start:, None]  # (T, start + T): of each key from each query
        mask = as_mask(offsets > 0)
        if self.config.positions == "distance":
            mask = mask + alibi(offsets, self.config.heads, is_encoder=False)
        for depth, layer in enumerate(self.decoder):
            x = layer(x, state, depth, mask)
        state.position = end
        return self.decoder_norm(x)


NETWORKS: dict[str, type[Network]] = {
    "gru": Seq2Seq,
    "transformer": Transformer,
}


def build_network(config: Config) -> Network:
    return NETWORKS[config.arch](config)


def copy_of(network: Network) -> Network:
    """Return a network with the same parameters, on the CPU and not training.

    `copy.deepcopy` would fail on a network that has kept a tensor from its last step.
    """
    copy = type(network)(network.config)
    copy.load_state_dict(network.state_dict())
    return copy.eval()
