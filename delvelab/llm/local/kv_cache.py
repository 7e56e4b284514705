"""A key-value cache that is never copied as it grows, and the reading of prompts into it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicCache, DynamicLayer

from delvelab.llm.local.checkpoint import for_device

PREFILL_TOKENS = {"cpu": 768, "other": 8192}


class PreallocatedLayer(DynamicLayer):
    """One layer's keys and values, written in place into room reserved for the whole batch.

    transformers' own layers either copy everything at each token or attend to the empty room.
    On a CPU, a step for 128 rows of 400 tokens takes a third of the time that it does with theirs.
    """

    def __init__(self, like: Any, rows: int, filled: int, room: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.stores: list[Tensor] = [
            states.new_empty(rows, states.shape[1], room, states.shape[3])
            for states in (like.keys, like.values)
        ]
        self.rows, self.filled, self.is_initialized = rows, filled, True

    def place(self, rows: slice, read: Any, sources: Tensor) -> None:
        """Take these rows' prompts from a layer that has read them, padding on the left."""
        for store, states in zip(self.stores, (read.keys, read.values), strict=True):
            start = self.filled - states.shape[2]
            store[rows, :, :start] = 0
            store[rows, :, start : self.filled] = states[sources]

    def update(self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any) -> Any:
        start, self.filled = self.filled, self.filled + key_states.shape[2]
        for store, states in zip(self.stores, (key_states, value_states), strict=True):
            store[: self.rows, :, start : self.filled] = states
        return tuple(store[: self.rows, :, : self.filled] for store in self.stores)

    def get_seq_length(self) -> int:
        return self.filled

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.rows = len(beam_idx)
        moved = (beam_idx != torch.arange(self.rows, device=beam_idx.device)).nonzero()[:, 0]
        for store in self.stores:
            store[moved, :, : self.filled] = store[beam_idx[moved], :, : self.filled]


def prefill(network: Any, prompts: Sequence[list[int]], more: int) -> tuple[Tensor, Cache]:
    """Read prompts, longest first: each one's next logits, and a cache with room for `more`."""
    budget = for_device(PREFILL_TOKENS, network.device)
    longest, logits, start = len(prompts[0]), [], 0
    layers: list[PreallocatedLayer] = []
    while start < len(prompts):
        # A few at a time need little padding or memory, and variants of one prompt read it once.
        distinct: dict[tuple[int, ...], int] = {}
        sources = []
        for prompt in map(tuple, prompts[start:]):
            if prompt not in distinct and len(distinct) * len(prompts[start]) >= budget:
                break
            sources.append(distinct.setdefault(prompt, len(distinct)))
        read, chosen = DynamicCache(), torch.tensor(sources, device=network.device)
        logits.append(next_logits(network, list(distinct), read)[chosen])
        if not layers:
            layers = [
                PreallocatedLayer(like, len(prompts), longest, longest + more)
                for like in read.layers
            ]
        for layer, source in zip(layers, read.layers, strict=True):
            layer.place(slice(start, start + len(sources)), source, chosen)
        start += len(sources)
    return torch.cat(logits), Cache(layers=list(layers))


def left_padded(prompts: Sequence[Sequence[int]], device: Any, more: int = 0) -> Tensor:
    """Prompts ending in the same column, with -1 before them and in `more` columns after."""
    width = max(map(len, prompts))
    rows = [[-1] * (width - len(prompt)) + [*prompt] + [-1] * more for prompt in prompts]
    return torch.tensor(rows, device=device)


def next_logits(network: Any, prompts: Sequence[Sequence[int]], cache: Cache | None) -> Tensor:
    """Read a batch of prompts, into `cache` if there is one, and return the logits that follow."""
    tokens = left_padded(prompts, network.device)
    mask = tokens >= 0
    logits: Tensor = network(
        input_ids=tokens.clamp(min=0),
        attention_mask=mask,
        position_ids=(mask.cumsum(1) - 1).clamp(min=0),
        cache=cache,
        use_cache=cache is not None,
        logits_to_keep=1,
    ).logits
    return logits[:, -1]
