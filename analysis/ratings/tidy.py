"""Check a table of ratings in our columns, and give each column its type."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from delvelab.analysis.ratings.cells import (
    Column,
    as_keywords,
    as_labels,
    codes_of,
    faults,
    parsed,
    used,
    with_shared_labels,
)
from delvelab.analysis.ratings.choices import condition_order, derive
from delvelab.analysis.ratings.columns import (
    AMOUNTS,
    IDS,
    KEYWORDS,
    LABELS,
    POOLED,
    SCORES,
    SYSTEMS,
    TEXTS,
)
from delvelab.analysis.ratings.identity import identified
from delvelab.analysis.ratings.typed import Ratings
from delvelab.errors import UserError, raise_if_problems
from delvelab.study.roles import DISTRACTOR, RATED
from delvelab.tables import booleans, durations, numbers
from delvelab.words.names import near_duplicate_names

MAX_RATINGS = 5_000_000
MAX_LEVELS = {"condition": 100, "criterion": 20, "arm": 20}
_PARSERS: dict[str, Callable[[pd.DataFrame, str], Column]] = {
    **dict.fromkeys(AMOUNTS, partial(numbers, whole=True)),
    **dict.fromkeys(SCORES, numbers),
    "passed": booleans,
    "rt_ms": durations,
}


def tidy_trials(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return the answered trials with typed columns, or raise one error that lists the faults.

    Practice is left out. `role`, `condition`, `y`, `rating` and `critical` are always there, and
    any other of our columns only if it holds something.
    """
    if len(table) > MAX_RATINGS:
        raise UserError(f"{source}: {len(table):,} ratings, where the limit is {MAX_RATINGS:,}.")
    tidy = _typed(table if table.index.is_unique else table.reset_index(drop=True))
    if "choice" not in tidy:
        raise UserError(f"{source}: there are no ratings yet.")
    if "role" not in tidy and "passed" in tidy:
        # A check of no known kind counts as calibration: never modelled, and excluding nobody.
        roles = derive(tidy, source)["role"].astype("str")
        is_check = tidy["passed"].notna() & roles.isin(RATED)
        tidy["role"] = as_labels(roles.mask(is_check, "calibration"))
    raise_if_problems(source, _faults(tidy))
    tidy = derive(tidy, source)
    critical = tidy["critical"] == 1
    if not critical.all():
        # Distractors are one baseline, whatever their conditions are called.
        conditions = tidy["condition"].astype("str")
        tidy["condition"] = as_labels(conditions.where(critical, tidy["role"].astype("str")))
    for name, limit in MAX_LEVELS.items():
        if name in tidy and (count := used(tidy[name][critical]).sum()) > limit:
            raise UserError(f"{source}: {count:,} values of {name}, where the limit is {limit}.")
    if any(name in tidy for name in SYSTEMS):
        raise_if_problems(
            source, [f"the column {name} is empty" for name in SYSTEMS if name not in tidy]
        )
        raise_if_problems(
            source, [line for name in SYSTEMS for line in _empty(tidy[name][critical])]
        )
    is_answered = tidy["y"].notna() & (tidy["role"] != "practice")
    if not is_answered.any():
        raise UserError(f"{source}: there are no ratings yet.")
    if is_answered.all():
        return tidy
    # Numbered anew, the rest are exactly as they would be in a file of their own.
    tidy = tidy[is_answered]
    return tidy.assign(
        **{name: as_labels(tidy[name].astype("str")) for name in IDS if name in tidy}
    )


def as_ratings(
    tables: Sequence[pd.DataFrame], names: Sequence[str], *, is_designed: bool = False
) -> Ratings:
    """Join tidy trials into ratings, and settle their items, their clusters and their design.

    `is_designed` says that a study of ours fixed which text of each item is a.
    """
    files = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    table = tables[0].copy(deep=False)
    if len(tables) > 1:
        table = pd.concat(tables, ignore_index=True).assign(**{POOLED: np.take(names, files)})
        if "run" in table:
            table["run"] = table["run"].astype("str").fillna("real")
    # The file's name and separator were for its reader.
    table.attrs = {}
    for name in table.columns.intersection([*LABELS, *KEYWORDS, POOLED]):
        if table[name].dtype != "category" or table[name].hasnans or not used(table[name]).all():
            table[name] = as_labels(table[name])
    for one, other in (pair for pair in (SYSTEMS, TEXTS) if pair[0] in table):
        table[one], table[other] = with_shared_labels([table[one], table[other]])
    conditions = table["condition"].cat
    table["condition"] = conditions.set_categories(
        sorted(conditions.categories, key=condition_order)
    )
    name, has_ids, table = ", ".join(names), "item" in table, identified(table, files)

    if "system_a" in table:
        critical = table["critical"].to_numpy() == 1
        sides = (codes_of(table, side)[critical] for side in SYSTEMS)
        keep_places = all((codes == codes[:1]).all() for codes in sides)
        return Ratings(table, name, "systems", keep_places, has_ids)
    ratings = Ratings(table, name, "conditions", True, has_ids)
    if not is_designed and (ratings.in_both_orders & (table["critical"] == 1)).any():
        return Ratings(table, name, "conditions", False, has_ids)
    return ratings


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    typed = table.copy(deep=False)
    for name in [name for name in (*LABELS, *KEYWORDS, *_PARSERS) if name in table]:
        if name in _PARSERS:
            typed[name] = parsed(table, name, _PARSERS[name])
            is_blank = typed[name].isna().all()
        else:
            typed[name] = (as_labels if name in LABELS else as_keywords)(table[name])
            is_blank = (typed[name].cat.categories == "").all()
        if is_blank:
            del typed[name]
    if sum(name in typed for name in TEXTS) == 1:
        # One side's texts are all empty, or were not given.
        is_empty = all(name in table for name in TEXTS)
        sides = {name: as_labels(table[name]) for name in TEXTS if is_empty}
        return typed.drop(columns=list(TEXTS), errors="ignore").assign(**sides)
    return typed


def _empty(cells: Column) -> list[str]:
    is_empty = np.asarray(cells.cat.categories == "")
    return faults(cells[cells == ""], f"{cells.name} is empty") if is_empty.any() else []


def _faults(table: pd.DataFrame) -> list[str]:
    """What the models could take, but would misread. `derive` checks `choice` and `role`."""
    needed = ("participant", "item", "role", "criterion")
    found = [line for name in needed if name in table for line in _empty(table[name])]
    for names in (SYSTEMS, ["criterion"], ["arm"]):
        found += near_duplicate_names(
            c for name in names if name in table for c in table[name].cat.categories
        )
    if "left" in table:
        sides = table["left"]
        found += faults(sides[~sides.isin(["a", "b", ""])], "left {!r} is not a or b")
    if "role" in table and "condition" in table:
        misnamed = (table["role"] == "critical") & (as_keywords(table["condition"]) == DISTRACTOR)
        found += faults(table["condition"][misnamed], "a critical item is in the condition {}")
    for name in [name for name in AMOUNTS if name in table]:
        wrong = table[name][(table[name] < 0) | np.isinf(table[name])]
        found += faults(wrong, f"{name} is {{:g}}, but must be finite and not negative")
    if "strength" in table:
        strength, is_tie = table["strength"], table["choice"] == "tie"
        fits = (is_tie & ~(strength > 0)) | (~is_tie & strength.isin([1, 2, 3]))
        wrong = strength[~fits & (table["choice"] != "")].astype("str").fillna("empty")
        found += faults(wrong, "strength is {}, but must be 0 for a tie and else 1, 2 or 3")
    return found
