"""Where a power analysis gets its assumptions: a pilot study, or else published data."""

from collections import Counter
from dataclasses import dataclass, replace
from math import tanh
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from delvelab.analysis.power.design import Design, read_design
from delvelab.analysis.power.spreads import estimate_spreads
from delvelab.errors import UserError
from delvelab.study.files import SETTINGS
from delvelab.study.simulated import MAX_SD, Preference
from delvelab.tables import read_table, read_text

_COLUMNS = ["participant", "item", "role", "condition", "choice"]


@dataclass(frozen=True)
class Pilot:
    """The pilot's preference, its design with its exclusion rate, cautions, and its median time."""

    preference: Preference
    design: Design
    notes: tuple[str, ...]
    minutes: float | None = None


def usual_preference(design: Design) -> Preference:
    """Return what to assume without a pilot.

    Systems' outputs differ far more than matched abstracts do. Their spreads are what
    `estimate_spreads` finds in the crowd's votes of LLMFAO (Ustalov 2023).
    """
    return Preference(item_sd=0.7, taste_sd=1.0) if design.systems else Preference()


def read_pilot(path: Path | str) -> Pilot:
    """Read what `analyze` wrote (results.json or its folder), or analyse an export or ratings."""
    path = Path(path)
    file = path / "results.json" if path.is_dir() else path
    if file.suffix.lower() != ".json" or not file.is_file():
        from delvelab.analysis.pipeline import analyze

        results = analyze(path)
        first = next(iter(results.criteria.values()), results)
        return _pilot(results.to_dict(), first.kept, path)
    try:
        content = orjson.loads(read_text(file))
        # With several criteria, the first one's results stand for the study.
        folders = "criterion1", next(iter(content.get("criteria", [""])))
        found = [f for name in folders if (f := file.parent / name / "analysed.csv").exists()]
        return _pilot(content, read_table(found[0], _COLUMNS) if found else None, path)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UserError(
            f"{file}: this is not a results.json as `delvelab analyze` writes it ({error!r})."
        ) from error


def _pilot(results: dict[str, Any], ratings: pd.DataFrame | None, path: Path) -> Pilot:
    if not results["ratings_kept"]:
        raise UserError(f"{path}: the pilot has no ratings left after its exclusions.")
    preference, notes = _preference(results, ratings, path)
    if results["notice"]:
        notes.append(f"The pilot holds {results['run']} runs, which are not real people's.")

    design = read_design(path) if (path / SETTINGS).is_file() else _design_seen(results, ratings)
    kept, too_fast = results["ratings_kept"], results["exclusions"]["too_fast"]
    admitted = results["participants_kept"] + too_fast["participants"]
    share = admitted / results["before_exclusions"]["participants"]
    share *= kept / (kept + too_fast["ratings"])
    design = replace(design, exclusion_rate=1 - share)
    return Pilot(preference, design, tuple(notes), results.get("median_minutes"))


def _preference(
    results: dict[str, Any], ratings: pd.DataFrame | None, path: Path
) -> tuple[Preference, list[str]]:
    random = (results["logistic"] or {}).get("random", [])
    sds = {row["group"]: float(row["sd"]) for row in random}
    has_ties = ratings is not None and bool((ratings["choice"] == "tie").any())
    is_main_model = len(random) == 2 and set(sds) == {"item", "participant"}
    if has_ties or not is_main_model or max(sds.values()) > MAX_SD:
        if ratings is None:
            raise UserError(f"{path}: power needs the analysed.csv that `analyze` wrote beside it.")
        sds = dict(zip(["item", "participant"], estimate_spreads(ratings), strict=True))
    preference = Preference(item_sd=sds["item"], taste_sd=sds["participant"])
    if ratings is not None and has_ties:
        ties = float((ratings["choice"] == "tie").mean())
        preference = replace(preference, tie_rate=min(ties, 0.95))

    notes = []
    if primary := results["primary"]:
        effect, low, high = (_points(primary[name]) for name in ("estimate", "high", "low"))
        preference = replace(preference, effect=effect)
        notes.append(
            f"The pilot's effect is {effect:.1f} points (95% interval {low:.1f} to {high:.1f}). "
            "It is safer to plan for the smallest effect that would matter."
        )
    notes += [
        f"The pilot's spread by {group} was estimated as 0, as often happens in a small study. "
        "A larger spread would lower the power."
        for group, sd in sds.items()
        if not sd
    ]
    return preference, notes


def _points(log_odds_of_b: float) -> float:
    return -50 * tanh(log_odds_of_b / 2)


def _design_seen(results: dict[str, Any], ratings: pd.DataFrame | None) -> Design:
    """Return the items that were rated, and the trials that participants had on average."""
    people = results["participants_kept"] * len(results.get("criteria", [""]))
    trials = max(1, round(results["critical_ratings"] / people))
    points = 3 if ratings is not None and (ratings["choice"] == "tie").any() else 2
    if results.get("ranking") and ratings is not None:
        prompts = min(ratings.get("item_set", ratings["item"]).nunique(), 1000)
        systems = len(results["ranking"])
        shape = (prompts,), 0, min(trials, prompts), 0
        return Design(*shape, points=points, systems=systems, test="systems")
    items = results["items"]
    conditions = Counter(item["condition"] for item in items if item["role"] == "critical")
    return Design(
        conditions=tuple(conditions.values()),
        distractors=len(items) - conditions.total(),
        critical_trials=min(trials, conditions.total()),
        distractor_trials=round(results["distractor_ratings"] / people),
        points=points,
    )
