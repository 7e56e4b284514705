"""The power that `power` promises, beside that of studies simulated through the real app."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import tomlkit

from benchmarks.harness import Bench
from delvelab import analysis, experiment
from delvelab.analysis.power import Design, Preference, read_design, simulate_power
from delvelab.analysis.preference.means import fit_means
from delvelab.analysis.preference.ranking import fit_ranking
from delvelab.stats.intervals import wilson
from delvelab.workers import cores, process_map

EXAMPLES = Path(__file__).parents[1] / "examples"
STUDIES, PEOPLE, RATERS = 200, 20, 5
# Of 20 people, 2 are inattentive and 2 rush, and all four are excluded. A panel is careful.
SQUARE = {"items": EXAMPLES / "latin-square/items.csv", "trials": {"critical": 12, "distractor": 0}}
SYSTEMS = {"texts": EXAMPLES / "four-systems/outputs.csv"}
ARMS = {"arm": [{"name": "x"}, {"name": "y"}]}
GAPS = {"chatty": 7.68, "terse": -7.68, "careless": -5, "thorough": 5}
PANEL = {"recruitment": "panel", "ratings_per_item": 3, "focus": ["chatty"]}
SPOTTING = {"texts": EXAMPLES / "who-wrote-it/outputs.csv", "trials": {"critical": 7}}
RANKS = {"criterion": [{"name": "overall", "question": "Which place?", "kind": "rank"}]}
SCORES = {
    "criterion": [{"name": "good", "question": "How good?", "kind": "score", "range": [1, 5]}]
}

# For each kind: the arguments of init, settings, the test, its effect and how `simulate` plants it.
KINDS = {
    "the paper's": ({}, {}, "primary", 18, {}),
    "ties and strengths": ({}, {"points": 5, "baseline": "chance"}, "primary", 14, {}),
    "item sets": (SQUARE, {}, "primary", 11, {}),
    "conditions": (SQUARE, {}, "conditions", 24, {"hedged": 12, "boosted": -12}),
    "arms": (SQUARE, ARMS, "arms", 22, {"x": 11, "y": -11}),
    "systems": (SYSTEMS, {}, "systems", 15, GAPS),
    "ranks of three": (SYSTEMS | {"texts_per_trial": 3}, RANKS, "systems", 15, GAPS),
    "scores of one text": (SYSTEMS | {"texts_per_trial": 1}, SCORES, "systems", 15, GAPS),
    "accuracy, with ties": (SPOTTING, {"points": 3}, "primary", 11, {}),
    "accuracy between arms": (SPOTTING, ARMS, "arms", 24, {"x": 12, "y": -12}),
    "a panel": (SYSTEMS, PANEL, "systems", 28, GAPS | {"chatty": 15.32, "terse": -15.32}),
}


def run(bench: Bench) -> None:
    rows = ["| design | promised | through the app (95% interval) |", "|---|---|---|"]
    for kind, (arguments, settings, test, effect, effects) in KINDS.items():
        folder = bench.scratch / "study"
        shutil.rmtree(folder, ignore_errors=True)
        experiment.init_study(folder, **arguments)
        toml = folder / "study.toml"
        toml.write_text(
            tomlkit.dumps(tomlkit.parse(toml.read_text("utf-8")).unwrap() | settings), "utf-8"
        )
        design = read_design(folder)
        design = replace(design, participants=RATERS if design.is_panel else PEOPLE, test=test)
        promised = simulate_power(design, Preference(effect), 2000)
        planted = Preference(0 if effects else effect, effects=effects)
        with process_map(cores()) as each:
            jobs = [(folder, planted, design, seed) for seed in range(STUDIES)]
            p, widths = np.array(list(each(_study, jobs))).T
        found = int((p < 0.05).sum())
        low, high = wilson(found, STUDIES)
        rows.append(
            f"| {kind} | {promised.power:.0%} | {found / STUDIES:.0%} ({low:.0%} to {high:.0%}) |"
        )
        if kind == "systems":
            rows.append(
                f"| width of a score's interval | {promised.width:.2f} | {np.median(widths):.2f} |"
            )
        print(rows[-1], flush=True)
    bench.note("\n".join(rows))


def _study(job: tuple[Path, Preference, Design, int]) -> tuple[float, float]:
    """Return the p that `analyze` reports for one simulated study, and its scores' median width."""
    folder, preference, design, seed = job
    test, careless = design.test, design.exclusion_rate / 2
    export = experiment.simulate_study(
        folder, design.participants, preference, inattentive=careless, rushing=careless, seed=seed
    )
    results = analysis.analyze(
        export.scores if len(export.scores) else export.ratings, settings=export.settings
    )
    if results.ratings.kind == "accuracy":
        found = results.arms["difference"].p if test == "arms" else results.accuracy["p"]
        return found, np.nan
    if test == "systems":
        ranking = (fit_means if results.ratings.kind == "score" else fit_ranking)(results.ratings)
        differences, scores = ranking.differences, ranking.table
        is_pair = differences[["higher", "lower"]].isin(["chatty", "terse"]).all(axis=1)
        return differences["p"][is_pair].item(), (scores["high"] - scores["low"]).median()
    if test == "conditions":
        names = results.comparisons[["condition", "against"]]
        is_pair = names.isin(["hedged", "boosted"]).all(axis=1)
        return results.comparisons["p"][is_pair].item(), np.nan
    return results.arms["difference"].p if test == "arms" else results.primary.p, np.nan
