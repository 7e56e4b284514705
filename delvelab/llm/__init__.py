"""Language models: one way to call them, and the texts that they are asked to write."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from delvelab.llm.abstracts import (
        ABSTRACT_PROMPTS,
        SUMMARY_PROMPTS,
        estimate_abstracts,
        estimate_summaries,
        generate_abstracts,
        summarize,
    )
    from delvelab.llm.continuations import (
        CONTINUATION_PROMPTS,
        estimate_continuations,
        generate_continuations,
        split_texts,
    )
    from delvelab.llm.estimates import Estimate, print_estimates
    from delvelab.llm.families import Family, read_families
    from delvelab.llm.generation import Generation
    from delvelab.llm.model import Model, open_model
    from delvelab.llm.prompts import Prompts, fill, read_prompts
    from delvelab.llm.request import Decoding, Message, Reply, Request, chat
    from delvelab.llm.settings import Settings

__all__ = [
    "ABSTRACT_PROMPTS",
    "CONTINUATION_PROMPTS",
    "SUMMARY_PROMPTS",
    "Decoding",
    "Estimate",
    "Family",
    "Generation",
    "Message",
    "Model",
    "Prompts",
    "Reply",
    "Request",
    "Settings",
    "chat",
    "estimate_abstracts",
    "estimate_continuations",
    "estimate_summaries",
    "fill",
    "generate_abstracts",
    "generate_continuations",
    "open_model",
    "print_estimates",
    "read_families",
    "read_prompts",
    "split_texts",
    "summarize",
]
__getattr__ = exports(
    __name__,
    {
        "abstracts": "ABSTRACT_PROMPTS SUMMARY_PROMPTS estimate_abstracts estimate_summaries "
        ""
        "generate_abstracts summarize",
        "continuations": "CONTINUATION_PROMPTS estimate_continuations generate_continuations "
        "split_texts",
        "estimates": "Estimate print_estimates",
        "families": "Family read_families",
        "generation": "Generation",
        "model": "Model open_model",
        "prompts": "Prompts fill read_prompts",
        "request": "Decoding Message Reply Request chat",
        "settings": "Settings",
    },
)
