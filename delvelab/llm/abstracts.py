"""The AI corpus of Juzek and Ward (2025, section 2): a summary, then an abstract from it."""

from collections.abc import Sequence

from delvelab.llm.estimates import CHARS_PER_TOKEN, Estimate
from delvelab.llm.model import Model
from delvelab.llm.prompts import Prompts, fill
from delvelab.llm.request import Decoding, Reply, Request, chat

# The wording is the paper's.
SUMMARY_PROMPTS = {
    "system": "",
    "summary": "The following is an abstract of an article. "
    "Summarize it in a couple of sentences.\n\n{text}",
}
SUMMARY_TOKENS = 100


def summarize(
    texts: Sequence[str],
    model: Model,
    prompts: Prompts = SUMMARY_PROMPTS,
    decoding: Decoding | None = None,
) -> list[Reply]:
    """Each text in a couple of sentences, by the prompts `system` and `summary`."""
    return model.complete(_summary_requests(texts, prompts, decoding), "Summarising")


def estimate_summaries(
    texts: Sequence[str],
    model: Model,
    prompts: Prompts = SUMMARY_PROMPTS,
    decoding: Decoding | None = None,
) -> tuple[Estimate, list[Reply]]:
    """What `summarize` would cost, and replies from which to estimate the step after it.

    They are the stored summaries, and in place of the others the start of each text.
    """
    requests = _summary_requests(texts, prompts, decoding)
    length = round(SUMMARY_TOKENS * CHARS_PER_TOKEN)
    stored = zip(model.stored(requests), texts, strict=True)
    return model.estimate(requests), [reply or Reply(text[:length]) for reply, text in stored]


def _summary_requests(
    texts: Sequence[str], prompts: Prompts, decoding: Decoding | None
) -> list[Request]:
    return [
        Request(
            chat(fill(prompts["summary"], text=text), prompts["system"]),
            decoding or Decoding(),
            expected_tokens=SUMMARY_TOKENS,
        )
        for text in texts
    ]
