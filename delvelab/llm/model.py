"""One way to call a model, whichever back end runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import click
import orjson

from delvelab.cli.console import progress
from delvelab.errors import UserError
from delvelab.files.store import Store, key_of
from delvelab.llm.backend import Backend
from delvelab.llm.estimates import CHARS_PER_TOKEN, Estimate
from delvelab.llm.reasoning import without_reasoning
from delvelab.llm.replies import is_wasted, read_answer
from delvelab.llm.request import UNANSWERED, Choice, Reply, Request
from delvelab.llm.settings import ModelSettings, split_spec
from delvelab.llm.truncation import has_too_few_tokens, is_cut_prompt

MAX_WASTED = 5


class Model:
    """A language model and the store of its replies. Get one from `open_model`."""

    def __init__(self, spec: str, backend: Backend, store: Store, settings: ModelSettings) -> None:
        self.spec, self.backend, self.settings = spec, backend, settings
        self._store = store
        self._ignored: set[str] = set()

    def complete(self, requests: Sequence[Request], description: str = "Writing") -> list[Reply]:
        """A reply for each request, in order, asking only for those that are not stored.

        Pass as many requests at once as you can: they run concurrently or in batches.
        """
        keys = self._keys(requests)
        replies = self._find(keys, requests)
        missing = {
            k: request for k, request in zip(keys, requests, strict=True) if k not in replies
        }

        wasted: list[Reply] = []
        stored = len(replies)

        def save(arrived: Mapping[str, Reply]) -> None:
            answered = {k: reply for k, reply in arrived.items() if reply.reason not in UNANSWERED}
            self._store.put({key: orjson.dumps(reply) for key, reply in answered.items()})
            replies.update(arrived)
            wasted.extend(filter(is_wasted, arrived.values()))
            done = len(replies) - stored
            if len(wasted) >= max(MAX_WASTED, done / 2) and done < len(missing):
                raise UserError(self._why_stopped(wasted, done))

        if missing:
            with progress(description, len(missing)) as advance:
                self.backend.run(missing, save, advance)
        if new := {rule for reply in replies.values() for rule in reply.ignored} - self._ignored:
            self._ignored |= new
            rules = ", ".join(sorted(new))
            click.echo(f"Warning: the server of {self.spec} does not apply {rules}.", err=True)
        return [replies[key] for key in keys]

    def stored(self, requests: Sequence[Request]) -> list[Reply | None]:
        """Each request's stored reply, or None, without calling the model."""
        keys = self._keys(requests)
        return list(map(self._find(keys, requests).get, keys))

    def estimate(self, requests: Sequence[Request]) -> Estimate:
        """What `complete` would cost, without calling the model."""
        distinct = dict(zip(self._keys(requests), requests, strict=True))
        stored = self._find(list(distinct), list(distinct.values()))
        missing = [request for key, request in distinct.items() if key not in stored]
        return Estimate(
            len(missing),
            len(stored),
            round(sum(map(_prompt_tokens, missing))),
            sum(min(r.expected_tokens, r.decoding.max_tokens or 10**9) for r in missing),
        )

    def record(self) -> dict[str, Any]:
        """The model, its revision or server, and the rules it ignored, for an output's record."""
        ignored = {"decoding_rules_not_applied": sorted(self._ignored)}
        return {"model": self.spec, **self.backend.identity, "seed": self.settings.seed, **ignored}

    def _keys(self, requests: Sequence[Request]) -> list[str]:
        model = key_of(self.backend.identity, self.settings.seed)
        return [key_of(model, request) for request in requests]

    def _find(self, keys: Sequence[str], requests: Sequence[Request]) -> dict[str, Reply]:
        stored = self._store.get(keys)
        asked = dict(zip(keys, requests, strict=True))
        replies = {key: _stored_reply(asked[key], value) for key, value in stored.items()}
        # A cut prompt is sent again, since the server's context may have been raised. Releases up
        # to 0.2.0 stored the reply to one as if it were sound.
        return {
            key: reply
            for key, reply in replies.items()
            if not (is_cut_prompt(reply) or has_too_few_tokens(asked[key], reply))
        }

    def _why_stopped(self, wasted: Sequence[Reply], done: int) -> str:
        start = f"Stopped, because {len(wasted)} of {self.spec}'s first {done} replies"
        if wasted[-1].reason == "unfinished":
            return (
                f"{start} ended for a reason that does not show a complete text "
                f"({wasted[-1].detail[:200]}). Check the server's settings."
            )
        return (
            f"{start} spent the whole token limit on reasoning and hold no text. Choose a model "
            "that does not reason, turn a server's reasoning down with --reasoning-effort none "
            "(or minimal), or raise --max-tokens to some thousands."
        )


def open_model(spec: str, settings: ModelSettings | None = None) -> Model:
    """Open `hf:NAME_OR_FOLDER` or `openai:NAME`. Nothing is loaded or sent until it is needed."""
    settings = settings or ModelSettings()
    kind, name = split_spec(spec)
    store = Store(settings.store)
    if kind == "hf":
        from delvelab.llm.local.backend import LocalBackend

        return Model(spec, LocalBackend(name, settings), store, settings)
    from delvelab.llm.openai.backend import ServerBackend

    return Model(spec, ServerBackend(name, settings, store), store, settings)


def _stored_reply(request: Request, value: bytes) -> Reply:
    reply = Reply(**orjson.loads(value))
    reply = replace(reply, ignored=tuple(reply.ignored), probabilities=tuple(reply.probabilities))
    # Releases up to 0.2.0 could read fewer forms of answer, and kept the text of the others.
    if reply.reason == "unreadable" and isinstance(request, Choice):
        read = read_answer(request, reply.detail)
        return replace(reply, text=read.text, reason=read.reason, detail=read.detail)
    if reply.text is None or isinstance(request.prompt, str):
        return reply
    # Release 0.1.0 stored most model families' thoughts as part of the text.
    text = without_reasoning(reply.text)
    return replace(reply, text=text or None, reason=None if text else "empty")


def _prompt_tokens(request: Request) -> float:
    if isinstance(request.prompt, str):
        return len(request.prompt) / CHARS_PER_TOKEN
    return sum(len(message.content) / CHARS_PER_TOKEN + 5 for message in request.prompt)
