"""Requests and replies in the form of OpenAI's API, and the ways in which servers differ."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from delvelab.llm.replies import chosen, read_reply
from delvelab.llm.request import Choice, Reason, Reply, Request
from delvelab.llm.truncation import cut_prompt, has_too_few_tokens

_NO_CREDIT = re.compile(
    r"(?i)insufficient[_ ](?:quota|credit|balance|funds)|billing_(?:hard_limit|not_active)"
    r"|spend(?:ing)?[_ ]limit|credit[_ ]balance|budget[_ ]exceeded"
)
_TOO_LONG = re.compile(r"(?i)context[_ ](?:length|size|window)|maximum context|too many tokens")
_FILTERED = re.compile(r"(?i)content[_ ](?:filter|policy|management)|invalid_prompt|moderation")
_UNSUPPORTED = re.compile(
    r"(?i)support|unrecogni|unknown|unexpected|extra|deprecated|no longer|cannot both"
    r"|not (?:allowed|permitted|accepted|available|enabled)|only (?:\S+ is allowed|the default)"
)
# When an error names several, as in "temperature and top_p cannot both be specified", the first
# of these is dropped, and the others only if the server objects again.
_OPTIONAL = ("min_tokens", "seed", "top_p", "temperature", "reasoning_effort")
_ANSWER_LABEL = re.compile(r"(?i)answer(?: is)?\W*(?:option|text)?\W*$")
TOP_LOGPROBS = 5  # The most that some providers give.


@dataclass
class Codec:
    """Writes and reads one server's JSON, and learns which parameters that server turns down."""

    model: str
    send_seed: bool
    reasoning_effort: str | None = None
    refused: set[str] = field(default_factory=set)

    def body(self, key: str, request: Request) -> dict[str, Any]:
        """Only what was set is sent, as models differ in the parameters that they accept."""
        rules, body = request.decoding, dict[str, Any](model=self.model)
        limit = "max_tokens"
        if isinstance(request.prompt, str):
            body["prompt"] = request.prompt
        else:
            body["messages"] = [message._asdict() for message in request.prompt]
            limit = "max_completion_tokens" if limit in self.refused else limit
        optional = {
            limit: rules.max_tokens,
            "min_tokens": rules.min_tokens,
            "temperature": rules.temperature,
            "top_p": rules.top_p,
            "seed": int(key[:7], 16) if self.send_seed else None,
            "reasoning_effort": self.reasoning_effort if "messages" in body else None,
        }
        if isinstance(request, Choice):
            optional |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        return body | {k: v for k, v in optional.items() if v is not None and k not in self.refused}

    def adapt(self, body: dict[str, Any], status: int, error: object) -> bool:
        """Learn from an error that turns down a parameter; true if the request should go again."""
        words = str(error)
        if status not in (400, 403, 422, 501) or _TOO_LONG.search(words):
            return False
        if "logprobs" in body and "logprob" in words.lower():
            self.refused |= {"logprobs", "top_logprobs"}
            return True
        named = [name for name in _OPTIONAL if name in words.lower() and name in body]
        if "max_completion_tokens" in words and {"messages", "max_tokens"} <= body.keys():
            named.insert(0, "max_tokens")
        if not named or not _UNSUPPORTED.search(words):
            return False
        self.refused.add(named[0])
        return True

    def read(self, request: Request, body: dict[str, Any], answer: Any) -> Reply:
        """Return the reply in the server's JSON answer to `body`."""
        try:
            choice, usage = answer["choices"][0], answer.get("usage") or {}
            used = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
            message = choice.get("message") or {"content": choice.get("text")}
            finish = choice.get("finish_reason") or ""
            if not finish and used[1] >= (request.decoding.max_tokens or math.inf):
                finish = "length"
            content = message.get("content") or ""
            refusal = message.get("refusal") or _chunks(content, "refusal")
            text = content if isinstance(content, str) else _chunks(content, "text")
            reply = read_reply(request, text, finish, refusal)
            if isinstance(request, Choice) and reply.text:
                reply = _with_probabilities(request, reply, choice.get("logprobs") or {})
        except (LookupError, TypeError, AttributeError, ValueError):
            return Reply(None, "gave_up", "the answer holds no completion")
        reply = replace(reply, prompt_tokens=used[0], reply_tokens=used[1])
        if has_too_few_tokens(request, reply):
            return cut_prompt(reply)
        sent = {name.replace("_completion", "") for name in body}
        ignored = {
            rule for rule, value in vars(request.decoding).items() if value is not None
        } - sent
        if reply.text and 0 < used[1] < (request.decoding.min_tokens or 0):
            ignored.add("min_tokens")  # Accepted in silence, but not applied.
        if self.send_seed and "seed" not in sent:
            ignored.add("seed")
        if self.reasoning_effort and "reasoning_effort" not in sent:
            ignored.add("reasoning_effort")
        return replace(reply, ignored=tuple(sorted(ignored)))


def _chunks(content: Any, kind: str) -> str:
    """Join the chunks of one kind, where a message's content is a list of them."""
    if isinstance(content, str):
        return ""
    chunks = [{"text": chunk} if isinstance(chunk, str) else chunk for chunk in content]
    return "".join(
        chunk[kind]
        for chunk in chunks
        if chunk.get("type", "text").removeprefix("output_") == kind and not chunk.get("thought")
    )


def _with_probabilities(choice: Choice, reply: Reply, logprobs: Any) -> Reply:
    """Add the answers' probabilities, if it is clear which of the reply's tokens is its answer."""
    tokens = logprobs.get("content") or []
    places = [at for at, token in enumerate(tokens) if token["token"].strip() == reply.text]
    if len(places) > 1:
        # Reasoning names the options too. The answer is the last one that follows "Answer:".
        leads = {at: "".join(t["token"] for t in tokens[max(0, at - 12) : at]) for at in places}
        places = [at for at in places if _ANSWER_LABEL.search(leads[at])][-1:]
    weights = dict.fromkeys(choice.answers, 0.0)
    for token in (tokens[places[0]].get("top_logprobs") or ()) if places else ():
        if (answer := token["token"].strip()) in weights and token["logprob"] is not None:
            weights[answer] += math.exp(token["logprob"])
    return chosen(choice, list(weights.values()), reply) if weights[reply.text or ""] else reply


def endpoint(request: Request) -> str:
    return "/completions" if isinstance(request.prompt, str) else "/chat/completions"


def is_out_of_credit(status: int, words: str) -> bool:
    return status == 402 or (status in (400, 403, 429) and bool(_NO_CREDIT.search(words)))


def read_failure(status: int, error: object) -> Reply:
    """Why a request failed, in the server's words."""
    reason: Reason = "rejected"
    if status in (408, 409, 429) or status >= 500:
        reason = "gave_up"
    elif _TOO_LONG.search(str(error)):
        reason = "too_long"
    elif _FILTERED.search(str(error)):
        reason = "filtered"
    words = (
        error.get("message") or error.get("detail") or error if isinstance(error, dict) else error
    )
    return Reply(None, reason, f"status {status}: {words}")
