"""Write, check and select the pairs of texts that a study shows."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from stimuli.bank import Bank, select_bank
    from stimuli.candidates import Candidates, read_candidates, write_candidates
    from stimuli.cleaning import clean
    from stimuli.forced import FORCED_PROMPTS, Forcing, build_pairs, estimate_build
    from stimuli.matched import match_pairs
    from stimuli.reviewing import write_review
    from stimuli.rules import Rules, is_delve_initial
    from stimuli.sources import Vocabulary, draw_sources, read_vocabulary
    from stimuli.variants import MATCHED_PROMPTS, estimate_variants, read_variants, write_variants
    from stimuli.verdicts import Review, read_review
    from stimuli.weights import Weights, read_weights

__all__ = [
    "FORCED_PROMPTS",
    "MATCHED_PROMPTS",
    "Bank",
    "Candidates",
    "Forcing",
    "Review",
    "Rules",
    "Vocabulary",
    "Weights",
    "build_pairs",
    "clean",
    "draw_sources",
    "estimate_build",
    "estimate_variants",
    "is_delve_initial",
    "match_pairs",
    "read_candidates",
    "read_review",
    "read_variants",
    "read_vocabulary",
    "read_weights",
    "select_bank",
    "write_candidates",
    "write_review",
    "write_variants",
]
__getattr__ = exports(
    __name__,
    {
        "bank": "Bank select_bank",
        "candidates": "Candidates read_candidates write_candidates",
        "cleaning": "clean",
        "forced": "FORCED_PROMPTS Forcing build_pairs estimate_build",
        "matched": "match_pairs",
        "reviewing": "write_review",
        "rules": "Rules is_delve_initial",
        "sources": "Vocabulary draw_sources read_vocabulary",
        "variants": "MATCHED_PROMPTS estimate_variants read_variants write_variants",
        "verdicts": "Review read_review",
        "weights": "Weights read_weights",
    },
)
