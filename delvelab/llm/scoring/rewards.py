"""A reward model's score for each of many texts, from the store or else from the model."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from delvelab.cli.console import progress
from delvelab.errors import UserError
from delvelab.files.store import Store, key_of
from delvelab.llm.local.chat import encode_chat
from delvelab.llm.local.checkpoint import Checkpoint, choose_device, context_length, for_device
from delvelab.llm.request import Message
from delvelab.llm.settings import ModelSettings

TEXTS_AT_ONCE = 1024
# Tokens in one pass. A CPU gains nothing from more, and loses by the padding.
POSITIONS = {"cpu": 512, "other": 8192}
# Relative positions set no limit, but attention needs memory in the square of the length.
MAX_RELATIVE_TOKENS = 4096


class Text(NamedTuple):
    """A text, and the prompt that it answers ("" for none)."""

    prompt: str
    text: str


def reward_keys(
    checkpoint: Checkpoint, texts: Sequence[Text], settings: ModelSettings
) -> dict[Text, str]:
    """Return the key under which each distinct text's reward is stored."""
    dtype = settings.dtype or "float32"
    return {text: key_of("reward", checkpoint.revision, dtype, text) for text in texts}


def score_rewards(
    checkpoint: Checkpoint, texts: Sequence[Text], settings: ModelSettings
) -> dict[Text, float | None]:
    """Return each distinct text's reward, or None if it is longer than the model can read."""
    store, keys = Store(settings.store), reward_keys(checkpoint, texts, settings)
    stored = store.get(keys.values())
    if checkpoint.architecture.startswith("deberta"):
        # Release 0.2.0 stored every text past `max_position_embeddings` as too long.
        stored = {key: value for key, value in stored.items() if orjson.loads(value) is not None}
    missing = [text for text, key in keys.items() if key not in stored]
    missing.sort(key=lambda text: (-len(text.prompt + text.text), text))

    def save(rewards: dict[Text, float | None]) -> None:
        values = {keys[text]: orjson.dumps(reward) for text, reward in rewards.items()}
        store.put(values)
        stored.update(values)
        advance(len(values))

    if missing:
        tokenizer = checkpoint.tokenizer()
        device = choose_device(settings.device)
        network = checkpoint.reward_network(device, settings.dtype or "float32")
        context = _readable_tokens(network, tokenizer)
        # The model finds a row's end by its padding token, so both must know the same one.
        padding = network.config.get_text_config().pad_token_id
        can_pad = padding is not None and padding == tokenizer.pad_token_id
        positions = for_device(POSITIONS, device) if can_pad else 0
        with progress(f"Scoring texts with {checkpoint.name}", len(missing)) as advance:
            for start in range(0, len(missing), TEXTS_AT_ONCE):
                inputs = {t: _encode(tokenizer, t) for t in missing[start : start + TEXTS_AT_ONCE]}
                lengths = {text: len(row["input_ids"]) for text, row in inputs.items()}
                save({text: None for text in inputs if lengths[text] > context})
                waiting = [text for text in inputs if lengths[text] <= context]
                waiting.sort(key=lambda text: -lengths[text])
                while waiting:
                    size = max(1, positions // max(1, lengths[waiting[0]]))
                    batch = waiting[: min(size, settings.batch_size or size)]
                    rewards = _score_batch(network, tokenizer, [inputs[text] for text in batch])
                    save(dict(zip(batch, rewards, strict=True)))
                    del waiting[: len(batch)]
    return {text: orjson.loads(stored[key]) for text, key in keys.items()}


def _readable_tokens(network: Any, tokenizer: Any) -> int:
    """DeBERTa without absolute positions reads past the lengths that its files name."""
    named = int(min(context_length(network), tokenizer.model_max_length))
    has_absolute_positions = getattr(network.config, "position_biased_input", True)
    return named if has_absolute_positions else max(named, MAX_RELATIVE_TOKENS)


def _encode(tokenizer: Any, text: Text) -> dict[str, list[int]]:
    """A chat where the model has a template, and otherwise a pair of sentences or one alone."""
    if tokenizer.chat_template:
        chat = [Message("user", text.prompt), Message("assistant", text.text)]
        tokens = encode_chat(tokenizer, chat)
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens)}
    return dict(tokenizer(*filter(None, text), split_special_tokens=True, verbose=False))


def _score_batch(network: Any, tokenizer: Any, rows: list[dict[str, list[int]]]) -> list[float]:
    import torch

    batch = tokenizer.pad(rows, padding=len(rows) > 1, padding_side="right", return_tensors="pt")
    with torch.inference_mode():
        logits = network(**batch.to(network.device)).logits.float()
    # With two labels, the reward is the log-odds of the second.
    rewards: list[float] = (logits.diff() if logits.shape[1] == 2 else logits)[:, 0].tolist()
    if not all(map(math.isfinite, rewards)):
        raise UserError(f"hf:{network.name_or_path} gives no finite scores in {network.dtype}.")
    return rewards
