"""How the two texts of a pair differ in everything that a reader might judge instead."""

import re
import unicodedata
from decimal import Decimal

import pandas as pd

from delvelab.stimuli.rules import Rules, length
from delvelab.words.sentences import sentences

MEASURES = ["words", "characters", "words_per_sentence", "grade", "focal_words", "lone_numbers"]
# "One" is left out, as it is more often a pronoun than a count.
_SPELT = "two three four five six seven eight nine ten eleven twelve"
_VALUES = {word: str(value) for value, word in enumerate(_SPELT.split(), 2)}
# The digits in a name, as in STAT3 or COVID-19, are no figure.
_NUMBER = re.compile(
    r"(?<![\w.])(?<![^\W\d]-)(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)"
    rf"|\b(?:{'|'.join(_VALUES)})\b"
)
_LETTER = re.compile(r"[^\W_]")


def numbers_in(text: str) -> set[str]:
    """The figures that a text states, spelt alike: 1,000 as 1000, 0.50 as 0.5 and three as 3."""
    found = _NUMBER.findall(unicodedata.normalize("NFC", text).lower())
    plain = (
        re.sub(r"(?<!\b0),(?=\d{3}\b)", "", _VALUES.get(n, n)).replace(",", ".") for n in found
    )
    return {f"{Decimal(number).normalize():f}" for number in plain}


def measure(text: str, rules: Rules) -> dict[str, float]:
    """A text's length, its Coleman-Liau reading grade, and its occurrences of focal words."""
    words, stops = length(text) or 1, len(sentences(text)) or 1
    letters = len(_LETTER.findall(text))
    return {
        "words": length(text),
        "characters": len(text),
        "words_per_sentence": round(words / stops, 2),
        "grade": round(5.88 * letters / words - 29.6 * stops / words - 15.8, 2),
        "focal_words": len(rules.find_focal(text)),
    }


def balance_table(pairs: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """One row per pair: each measure as `NAME_a` and `NAME_b`, and the numbers only in a or b."""
    rows = []
    for pair in pairs.to_dict("records"):
        row = {"item": pair["item"], "condition": pair["condition"]}
        stated = {side: numbers_in(pair[f"text_{side}"]) for side in "ab"}
        for side, other in ("ab", "ba"):
            alone = sorted(stated[side] - stated[other], key=float)
            values = measure(pair[f"text_{side}"], rules) | {"lone_numbers": len(alone)}
            row |= {f"{name}_{side}": value for name, value in values.items()}
            row[f"only_in_{side}"] = "; ".join(alone)
            if rules.method == "matched":
                row[f"score_{side}"] = pair[f"score_{side}"]
        rows.append(row)
    names = [*(["score"] if rules.method == "matched" else []), *MEASURES, "only_in"]
    sides = [f"{name}_{side}" for name in names for side in "ab"]
    return pd.DataFrame(rows, columns=["item", "condition", *sides])


def balance_summary(balance: pd.DataFrame) -> pd.DataFrame:
    """Per condition and measure: the means of a and b, and the mean, sd and largest gap."""
    rows = []
    for condition, pairs in balance.groupby("condition", sort=False):
        # Matched pairs differ in score, and hold none of the words that were to be avoided.
        left_out = "focal_words" if "score_a" in pairs else "score"
        for name in (name for name in ("score", *MEASURES) if name != left_out):
            a, b = pairs[f"{name}_a"], pairs[f"{name}_b"]
            gaps = a - b
            figures = [a.mean(), b.mean(), gaps.mean(), gaps.std(), gaps.abs().max()]
            rows.append([condition, len(pairs), name, *figures])
    columns = ["condition", "pairs", "measure", "a", "b", "difference", "sd", "largest"]
    return pd.DataFrame(rows, columns=columns)
