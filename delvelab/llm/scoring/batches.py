"""A network's entropy and surprisal at every token of many texts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from delvelab.llm.local.checkpoint import for_device, is_verified

# Positions in one pass. Only their logits exist at a time, however many or long the texts are.
POSITIONS = {"cpu": 512, "other": 2048}
# Rows of logits to reduce at once: on a CPU, few enough to stay in its cache.
ROWS = {"cpu": 4, "other": 512}

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Window:
    """Tokens `start` to `end` of a text, of which those from `fresh` on are scored here."""

    text: int
    start: int
    fresh: int
    end: int


def windows(text: int, length: int, context: int) -> Iterator[Window]:
    """Cover every position once, those past the first window with half a context before them."""
    fresh = 0
    while fresh < length:
        end = min(length, fresh + (context - context // 2 if fresh else context))
        yield Window(text, max(0, end - context), fresh, end)
        fresh = end


def score(
    network: Any,
    texts: Sequence[Sequence[int]],
    context: int,
    batch_size: int | None,
    save: Callable[[int, Values, Values], None],
) -> None:
    """Call `save(text's place, entropies, surprisals)` as each text is finished.

    Entropy i is that of the prediction after token i. Surprisal i is that of token i, and NaN
    for the first, which nothing predicts.
    """
    budget = for_device(POSITIONS, network.device)
    pieces = [w for place, text in enumerate(texts) for w in windows(place, len(text), context)]
    pieces.sort(key=lambda window: window.start - window.end)
    batches = []
    while pieces:
        size = min(batch_size or budget, max(1, budget // (pieces[0].end - pieces[0].start)))
        batches.append(pieces[:size])
        del pieces[:size]
    begun: dict[int, Values] = {}
    left = [len(text) for text in texts]
    for batch in batches:
        for window, row in zip(batch, _score_batch(network, texts, batch, budget), strict=True):
            values = begun.setdefault(window.text, np.empty((2, len(texts[window.text])), "f4"))
            fresh = slice(window.fresh - window.start, window.end - window.start)
            values[:, window.fresh : window.end] = row[:, fresh]
            left[window.text] -= window.end - window.fresh
            if not left[window.text]:
                entropies, ahead = begun.pop(window.text)
                save(window.text, entropies, np.insert(ahead[:-1], 0, np.nan))


@torch.inference_mode()
def _score_batch(
    network: Any, texts: Sequence[Sequence[int]], batch: Sequence[Window], budget: int
) -> Values:
    """By window, measure and position: the entropy, and the surprisal of the next token."""
    width = batch[0].end - batch[0].start
    # Padding on the right needs no mask, as no token sees those after it.
    rows = [texts[window.text][window.start : window.end + 1] for window in batch]
    padded = [[*row, *[0] * (width + 1 - len(row))] for row in rows]
    tokens = torch.tensor(padded, device=network.device)
    if width <= budget or not is_verified(network):
        logits = network(input_ids=tokens[:, :-1], use_cache=False).logits
        return _reduce(logits, tokens[:, 1:]).cpu().numpy()
    cache, parts = None, []
    for start in range(0, width, budget):
        end = min(width, start + budget)
        output = network(input_ids=tokens[:, start:end], cache=cache, use_cache=True)
        cache = output.cache
        parts.append(_reduce(output.logits, tokens[:, start + 1 : end + 1]))
        del output
    return torch.cat(parts, 2).cpu().numpy()


def _reduce(logits: Tensor, following: Tensor) -> Tensor:
    size = for_device(ROWS, logits.device)
    parts = []
    for rows, tokens in zip(
        logits.flatten(0, 1).split(size), following.flatten().split(size), strict=True
    ):
        # The floor keeps a token that the model rules out from giving 0 times infinity.
        logs = rows.float().log_softmax(1).clamp_(min=-1e4)
        entropy = -logs.exp().mul_(logs).sum(1)
        parts.append(torch.stack([entropy, -logs.gather(1, tokens[:, None])[:, 0]]))
    return torch.cat(parts, 1).view(2, *following.shape).transpose(0, 1)
