"""Whether the texts that hold listed words win: all the words together, then each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from delvelab.analysis.preference.clustered import ALPHA, COLUMNS, Estimate, fit_clustered
from delvelab.analysis.preference.conditions import condition_codes
from delvelab.analysis.preference.controls import TEXTS, control_features, has_texts
from delvelab.analysis.preference.design import Codes, Design
from delvelab.analysis.preference.ranking import matches
from delvelab.analysis.preference.votes import answered, cluster_codes, labels, set_codes
from delvelab.errors import UserError
from delvelab.stats.corrections import benjamini_hochberg
from delvelab.tables import booleans, numbers, read_table
from delvelab.wordlists import default_words, read_words
from delvelab.words.inflection import stem_of
from delvelab.words.search import find_words

# A word that tells the texts apart in fewer item sets is not tested.
MIN_SETS = 6
MAX_WORDS = 2_000
# The columns in which `focal` and `align` say how overused a word is, the best first.
OVERUSE = {
    "overuse_pct": "Overuse by the model (%)",
    "increase_pct": "Increase in use (%)",
    "score": "Alignment score",
    "tps": "Triangulated Preference Shift",
    "las_instruct": "Lexical Alignment Score",
}


@dataclass(frozen=True)
class WordEffects:
    """Log-odds that the text with a word wins against the text without.

    `any` is for holding any of the words, `any_sets` the number of item sets in which just one
    text does, and `uncontrolled` the same estimate without the controls. `each` has a row per
    `word`: its `sets`, the fields of an `Estimate` and `q`, which are NaN if it was not tested.
    `controlled` names what was held equal, and `holding` is the share of texts with any word.
    """

    any: Estimate
    any_sets: int
    uncontrolled: Estimate
    each: pd.DataFrame
    controlled: list[str]
    holding: float


def estimate_word_effects(
    ratings: pd.DataFrame, words: Sequence[str], controls: Sequence[str] = ()
) -> WordEffects:
    """Estimate the effects of `words` from ratings that have `text_a` and `text_b`.

    Length, the systems and any further `controls` are held equal. Words match whole, in any
    letter case. `q` is Benjamini and Hochberg's, over the words that were tested.
    """
    if not has_texts(ratings):
        raise UserError(
            "Word effects need the texts. Name them with --texts, "
            "or add the columns text_a and text_b."
        )
    words = list(dict.fromkeys(word.lower() for word in words))
    if len(words) > MAX_WORDS:
        raise UserError(f"{len(words):,} words, where the limit is {MAX_WORDS:,}.")
    groups: list[Codes | None] = [None, None]
    controlled = list(dict.fromkeys(["length", *controls]))
    if "system_a" in ratings:
        votes = matches(ratings)
        ratings, y, groups = votes.ratings, votes.y, [votes.b, votes.a]
    else:
        ratings, y = answered(ratings)
    features = control_features(ratings, controlled).to_numpy()
    is_swapped = "word" in ratings and "synonym" in ratings
    (a, in_a), (b, in_b) = (_swaps if is_swapped else _holdings)(ratings, words)
    if groups[0] is not None:
        controlled.insert(0, "systems")
    elif _go_both_ways(in_b.sum(axis=1)[b] - in_a.sum(axis=1)[a]):
        groups[0] = condition_codes(ratings)[0]
        controlled.insert(0, "any general preference for text a or b")
    sets, people = set_codes(ratings), cluster_codes(ratings, "participant")

    def count_sets(predictor: NDArray[np.int8]) -> int:
        return len(pd.unique(np.flatnonzero(predictor) if sets is None else sets[predictor != 0]))

    def effect(predictor: NDArray[np.int8], *held: NDArray[np.float64]) -> Estimate:
        design = Design(groups[0], groups[1], np.column_stack([*held, predictor]))
        return fit_clustered(design, y, sets, people).test(np.eye(design.size)[-1])

    rows = []
    for word, word_in_a, word_in_b in zip(words, in_a.T, in_b.T, strict=True):
        predictor = word_in_b[b] - word_in_a[a]
        count = count_sets(predictor)
        found = asdict(effect(predictor, features)) if count >= MIN_SETS else {}
        rows.append({"word": word, "sets": count, **found})
    each = pd.DataFrame(rows, columns=["word", "sets", *COLUMNS])
    each["q"] = benjamini_hochberg(each["p"])
    each = each.sort_values(["p", "sets"], ascending=[True, False], ignore_index=True)
    any_in_a, any_in_b = in_a.max(axis=1, initial=0)[a], in_b.max(axis=1, initial=0)[b]
    predictor, holding = any_in_b - any_in_a, float(any_in_a.mean() + any_in_b.mean()) / 2
    together, uncontrolled = effect(predictor, features), effect(predictor)
    return WordEffects(together, count_sets(predictor), uncontrolled, each, controlled, holding)


def read_overuse(source: str) -> tuple[list[str], "pd.Series[float] | None"]:
    """Return the words of a list and, where it says, each one's overuse, named by its measure.

    `source` is "focal" for the 21 focal words, a word list, or an output of `focal` or `align`.
    """
    if source == "focal":
        table = default_words()
        return list(table["word"]), table.set_index("word")["increase_pct"].rename(
            "Increase in PubMed abstracts, 2020 to 2024 (%)"
        )
    path = Path(source) / "wordlist.csv" if Path(source).is_dir() else Path(source)
    words = read_words(path)
    try:
        marks = ["content", "q", "tps_low", "las_instruct_low"]
        table = read_table(path, ["word"], [*OVERUSE, *marks])
    except UserError:  # A plain list, which `read_words` has accepted.
        return words, None
    if (measure := next((name for name in OVERUSE if name in table), None)) is None:
        return words, None
    if "content" in table and f"{measure}_low" in table:
        # This is align's words.csv, which lists every word, overused or not.
        is_overused = numbers(table, f"{measure}_low") > 0
        if "q" in table:
            is_overused &= numbers(table, "q") < ALPHA
        table = table[booleans(table, "content").fillna(False) & is_overused]
        table = table.assign(word=table["word"].str.replace("_[A-Z]+$", "", regex=True))
    overuse = numbers(table, measure).astype(float).groupby(table["word"].str.lower()).max()
    if not (words := [word for word in words if word in overuse.index]):
        raise UserError(f"{path}: this lists no overused word.")
    return words, overuse.rename(OVERUSE[measure])


def _holdings(ratings: pd.DataFrame, words: list[str]) -> list[tuple[Codes, NDArray[np.int8]]]:
    """For each side, return each rating's text as a code, and which words each text holds."""
    place = {word: index for index, word in enumerate(words)}
    has_phrases = any(" " in word for word in words)

    # A search costs more the longer the list, so each distinct piece of text is searched once.
    @cache
    def found_in(piece: str) -> list[int]:
        return [place[match.word] for match in find_words(piece, words) if match.word in place]

    sides = [labels(ratings[name]) for name in TEXTS]
    texts = {text: row for row, text in enumerate({*sides[0][1], *sides[1][1]})}
    holds = np.zeros((len(texts), len(words)), np.int8)
    for text, row in texts.items():
        pieces = [text] if has_phrases else set(text.split())
        holds[row, list(chain.from_iterable(map(found_in, pieces)))] = 1
    return [(codes, holds[[texts[text] for text in side]]) for codes, side in sides]


def _swaps(ratings: pd.DataFrame, words: list[str]) -> list[tuple[Codes, NDArray[np.int8]]]:
    """Like `_holdings`, for pairs from `stimuli swap`: text a has one `word` that text b lacks.

    A form that is not listed counts as the first listed word with its stem.
    """
    codes, swapped = labels(ratings["word"])
    by_stem = {stem_of(word.split()[0]): place for place, word in reversed([*enumerate(words)])}
    holds = np.zeros((len(swapped), len(words)), np.int8)
    for row, form in enumerate(swapped):
        place = words.index(form) if form in words else by_stem.get(stem_of(form))
        if place is not None:
            holds[row, place] = 1
    return [(codes, holds), (codes, np.zeros_like(holds))]


def _go_both_ways(differences: NDArray[np.intp]) -> bool:
    """Say whether the words turn up in text a and in text b.

    A study that puts them all in one text measures their effect by the preference for that text,
    so that preference must not be controlled away.
    """
    return bool(0.1 <= (differences > 0).sum() / max((differences != 0).sum(), 1) <= 0.9)
