"""A prompt or a text that is a list of chat messages. Tables hold such a one as JSON."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson


class Message(NamedTuple):
    """One turn of a conversation. The usual roles are system, user and assistant."""

    role: str
    content: str


def messages_of(text: str) -> list[Message] | None:
    """Return the turns of a JSON list of messages, or None for any other text.

    A message has a `role` and its `content`, which is a string or a list of parts with `text`.
    """
    if not (text.startswith("[") and '"role"' in text):
        return None
    try:
        return [Message(str(m["role"]), _content(m["content"])) for m in orjson.loads(text)] or None
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def conversation_text(messages: Iterable[Message]) -> str:
    """Return the text that `messages_of` reads back as these turns."""
    return orjson.dumps([message._asdict() for message in messages]).decode()


def _content(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content)
