"""Language models: one way to call them, and the texts that they are asked to write."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from delvelab.llm.abstracts import SUMMARY_PROMPTS, estimate_summaries, summarize
    from delvelab.llm.estimates import Estimate, print_estimates
    from delvelab.llm.model import Model, open_model
    from delvelab.llm.prompts import Prompts, fill, read_prompts
    from delvelab.llm.request import Decoding, Message, Reply, Request, chat
    from delvelab.llm.settings import Settings

__all__ = [
    "SUMMARY_PROMPTS",
    "Decoding",
    "Estimate",
    "Message",
    "Model",
    "Prompts",
    "Reply",
    "Request",
    "Settings",
    "chat",
    "estimate_summaries",
    "fill",
    "open_model",
    "print_estimates",
    "read_prompts",
    "summarize",
]
__getattr__ = exports(
    __name__,
    {
        "abstracts": "SUMMARY_PROMPTS estimate_summaries summarize",
        "estimates": "Estimate print_estimates",
        "model": "Model open_model",
        "prompts": "Prompts fill read_prompts",
        "request": "Decoding Message Reply Request chat",
        "settings": "Settings",
    },
)
