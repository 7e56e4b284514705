"""Which candidates stand after review: rejections applied, and every text checked again."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stimuli.candidates import Candidates
from stimuli.rules import Rules, is_delve_initial
from stimuli.sheets import find_sheets, read_sheets

STATUSES = ("kept", "rejected", "faulty", "unreviewed")


@dataclass(frozen=True)
class Review:
    """The candidates with reviewers' edits in place.

    `pairs` gains `condition`, `edited`, `note`, `faults`, `place` (the sheet and row) and `status`:
    `kept`, `rejected`, `faulty`, or `unreviewed` for a pair that is newer than the `sheets`.
    `strays` are marked rows whose pair is no longer a candidate.
    """

    pairs: pd.DataFrame
    rules: Rules
    sheets: list[Path]
    strays: list[str]

    @property
    def faults(self) -> list[str]:
        """What must be mended or rejected before a bank can be selected."""
        faulty = self.pairs.loc[self.pairs["status"] == "faulty", ["place", "item", "faults"]]
        return [f"{p}{p and ': '}item {item}: {faults}" for p, item, faults in faulty.to_numpy()]


def read_review(candidates: Candidates, folder: Path | str | None = None) -> Review:
    """Apply the review sheets in a folder, if there are any, and check every pair."""
    rules = candidates.rules
    sheets = find_sheets(Path(folder)) if folder else []
    pairs, strays = read_sheets(candidates.pairs, sheets)
    texts = list(zip(pairs["role"], pairs["text_a"], pairs["text_b"], strict=True))
    faults = pd.Series([rules.pair_faults(*pair) for pair in texts], pairs.index, object)
    if candidates.weights and (edited := pairs["edited"] & ~pairs["rejected"]).any():
        for side in "ab":
            scored = candidates.weights.score(list(pairs.loc[edited, f"text_{side}"]))
            pairs.loc[edited, f"score_{side}"] = scored["score"].to_numpy()
            pairs.loc[edited, f"heaviest_{side}"] = scored["heaviest"].to_numpy()
        undone = edited & (pairs["role"] == "critical") & (pairs["score_a"] <= pairs["score_b"])
        for at in pairs.index[undone]:
            faults[at].append("text_a no longer scores higher than text_b")
    pairs["faults"] = ["; ".join(found) for found in faults]
    pairs["condition"] = [_condition(rules, role, text_a) for role, text_a, _ in texts]
    pairs["status"] = "kept"
    pairs.loc[~pairs["listed"] & bool(sheets), "status"] = "unreviewed"
    pairs.loc[pairs["faults"] != "", "status"] = "faulty"
    pairs.loc[pairs["rejected"], "status"] = "rejected"
    return Review(pairs.drop(columns="rejected"), rules, sheets, strays)


def _condition(rules: Rules, role: str, text_a: str) -> str:
    if role == "critical" and rules.splits_on_delve:
        return "delve_initial" if is_delve_initial(text_a) else "other"
    return role
