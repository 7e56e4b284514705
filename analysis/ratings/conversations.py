"""The texts in LMArena's and MT-Bench's files, which hold whole conversations."""

from typing import Any

import orjson
import pandas as pd

from delvelab.errors import UserError

CONVERSATIONS = ("conversation_a", "conversation_b")
RESPONSES = ("response_a", "response_b")


def with_conversations(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Replace two columns of conversations by `prompt`, `text_a`, `text_b` and `exchanges`.

    A text is all of a system's replies, and the prompt is the user's first message. MT-Bench
    stores both turns with the vote on each, so a `turn` column says where to stop.
    """
    names = next((n for n in (CONVERSATIONS, RESPONSES) if all(c in table for c in n)), None)
    if names is None or "text_a" in table:
        return table
    turns = pd.to_numeric(table["turn"], errors="coerce") if "turn" in table else None
    rows = []
    for place, (row, *cells) in enumerate(table[list(names)].itertuples()):
        stop = int(turns.iloc[place]) if turns is not None and turns.iloc[place] >= 1 else None
        if names == RESPONSES:
            asked = _strings(table["prompt"].iloc[place]) if "prompt" in table else []
            one, other = map(_strings, cells)
        else:
            try:
                asked, one = _messages(cells[0])
                other = _messages(cells[1])[1]
            except (KeyError, TypeError, ValueError) as error:
                raise UserError(
                    f"{source}, row {row}: a conversation must "
                    "be a JSON list of messages, each with a role and content. Use the JSONL or "
                    "Parquet form of the data, or remove the conversations."
                ) from error
        texts = ["\n\n".join(replies[:stop]) for replies in (one, other)]
        rows.append(("".join(asked[:1]), *texts, len(one[:stop])))
    found = pd.DataFrame(rows, table.index, ["prompt", "text_a", "text_b", "exchanges"])
    return table.drop(columns=list(names)).assign(**{str(name): found[name] for name in found})


def _messages(cell: Any) -> tuple[list[str], list[str]]:
    """What the user said, and what the assistant said."""
    messages = orjson.loads(cell or "[]") if isinstance(cell, str) else cell

    def said_by(role: str) -> list[str]:
        return [_content(message["content"]) for message in messages if message["role"] == role]

    return said_by("user"), said_by("assistant")


def _content(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part.get("text") or "" for part in map(dict, content))


def _strings(cell: Any) -> list[str]:
    """A JSON list with one string per exchange, or else one plain text."""
    try:
        parts = orjson.loads(cell) if isinstance(cell, str) else list(cell)
    except (TypeError, ValueError):
        parts = None
    if isinstance(parts, list) and all(part is None or isinstance(part, str) for part in parts):
        return [part or "" for part in parts]
    return [cell if isinstance(cell, str) else ""]
