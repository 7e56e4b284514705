"""Lexical Alignment Scores and the Triangulated Preference Shift: overused words, uncurated."""

from typing import TYPE_CHECKING

from delvelab.lazy import exports

if TYPE_CHECKING:
    from delvelab.alignment.cleaning import clean
    from delvelab.alignment.conllu import read_conllu, write_conllu
    from delvelab.alignment.estimation import Alignment, align, score_words
    from delvelab.alignment.formulas import las, prevalence, tps
    from delvelab.alignment.rewriting import model_cleaner
    from delvelab.alignment.saving import save
    from delvelab.alignment.settings import Settings
    from delvelab.alignment.streams import Preparation, find_streams
    from delvelab.alignment.validation import Validation
    from delvelab.alignment.weighing import Scored, score_texts

__all__ = [
    "Alignment",
    "Preparation",
    "Scored",
    "Settings",
    "Validation",
    "align",
    "clean",
    "find_streams",
    "las",
    "model_cleaner",
    "prevalence",
    "read_conllu",
    "save",
    "score_texts",
    "score_words",
    "tps",
    "write_conllu",
]
__getattr__ = exports(
    __name__,
    {
        "cleaning": "clean",
        "conllu": "read_conllu write_conllu",
        "estimation": "Alignment align score_words",
        "formulas": "las prevalence tps",
        "rewriting": "model_cleaner",
        "saving": "save",
        "settings": "Settings",
        "streams": "Preparation find_streams",
        "validation": "Validation",
        "weighing": "Scored score_texts",
    },
)
