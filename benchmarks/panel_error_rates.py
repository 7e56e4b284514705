"""False positives of a panel that returns each week, by how its raters are clustered."""

import random

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.harness import Bench
from delvelab.analysis.preference import ModelMatrix, fit_clustered
from delvelab.study.assignment import Assignment, Tally, counters
from delvelab.study.outputs import Output
from delvelab.study.settings import StudySettings

RUNS, RUNS_PER_PLAN = 2000, 100
RATERS, WEEKS, PROMPTS_A_WEEK, BLOCK, ITEM_SD = 5, 6, 40, 10, 0.7
# The sd of the raters' tastes, and the ratings per item.
DESIGNS = [(1.0, 5), (1.0, 3), (1.0, 1), (0.3, 5), (0.3, 3)]
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def plan(ratings_per_item: int, rng: random.Random) -> pd.DataFrame:
    """Return who rates which prompt in which week. Each week adds prompts for two systems."""
    trials = {"critical": BLOCK} | dict.fromkeys(
        ["distractor", "practice", "calibration", "attention", "language"], 0
    )
    settings = StudySettings(recruitment="panel", ratings_per_item=ratings_per_item, trials=trials)
    tally, rows = Tally(), []
    for week in range(WEEKS):
        prompts = range((week + 1) * PROMPTS_A_WEEK)
        outputs = [Output(system, str(n), "", system) for n in prompts for system in "ab"]
        assignment, working = Assignment(settings, [], outputs), rng.sample(range(RATERS), RATERS)
        while working:
            rater = working.pop(0)
            block = assignment.draw(tally, rng, history=str(rater)).trials
            for trial in block:
                tally.add(counters(trial.item, "") + counters(trial.item, str(rater)))
                rows.append((week, rater, int(trial.item.item_set)))
            if block:
                working.append(rater)
    return pd.DataFrame(rows, columns=["week", "rater", "prompt"])


def answers(
    rows: pd.DataFrame, taste_sd: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return choices between equally good systems, and the log-odds of the panel's own share."""
    _, rater, prompt = rows.to_numpy().T
    tastes = rng.normal(0, taste_sd, RATERS)
    appeals = rng.normal(0, ITEM_SD, prompt.max() + 1)[prompt] + tastes[rater]
    # Each rater's share over endless prompts. All five count alike, whatever work they got.
    shares = expit(tastes[:, None] + ITEM_SD * NODES) @ NODE_WEIGHTS / NODE_WEIGHTS.sum()
    return rng.random(len(rows)) < expit(appeals), logit(shares.mean())


def errors(rows: pd.DataFrame, taste_sd: float, rng: np.random.Generator) -> list[bool]:
    """Simulate one panel, and say for each column whether its interval misses."""
    week, rater, prompt = rows.to_numpy().T
    (y, own), matrix = answers(rows, taste_sd, rng), ModelMatrix(np.zeros(len(rows), int))
    anew = pd.factorize(week * RATERS + rater)[0]
    cases = [(rater, 0), (anew, 0), (None, own), (None, 0)]
    found = [(fit_clustered(matrix, y, prompt, who).test([1]), truth) for who, truth in cases]
    return [not test.low <= truth <= test.high for test, truth in found]


def error_rates(taste_sd: float, ratings_per_item: int, runs: int) -> np.ndarray:
    rng, missed = np.random.default_rng(1), []
    for run in range(runs):
        if run % RUNS_PER_PLAN == 0:
            rows = plan(ratings_per_item, random.Random(run))
        missed.append(errors(rows, taste_sd, rng))
    return np.mean(missed, axis=0)


def run(bench: Bench, runs: int = RUNS) -> None:
    lines = [
        "| sd of tastes | ratings per item | one cluster each | anew each week "
        "| these raters, against their own share | these raters, against 50% |",
        "|---|---|---|---|---|---|",
    ]
    for design in DESIGNS:
        rates = [f"{rate:.1%}" for rate in error_rates(*design, runs)]
        lines.append(f"| {' | '.join([*map(str, design), *rates])} |")
    bench.note(f"Errors at 5%, in {runs:,} simulated panels of {RATERS} over {WEEKS} weeks.")
    bench.note("\n".join(lines))
