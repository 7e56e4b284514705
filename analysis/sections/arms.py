"""Whether the arms of a between-participant study differ, and differ by condition or system."""

from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from delvelab.analysis.preference import JointTest, control_features, fit_ratings
from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.preference.design import Design
from delvelab.analysis.sections.base import Block, Data, Section, records
from delvelab.analysis.sections.primary.estimates import TEST_HEADERS, Means, cells_of
from delvelab.display.numbers import decimal, listed, p_cell, p_text, percent, span
from delvelab.display.tables import Table
from delvelab.stats.corrections import holm
from delvelab.words.ordering import natural_key

ORDER = 40
MAX_CELLS = 600


def applies(data: Data) -> bool:
    ratings = data.ratings
    return "arm" in ratings and ratings["arm"][ratings["critical"] == 1].nunique() > 1


def build(data: Data) -> Section:
    ratings = data.ratings[data.ratings["critical"] == 1]
    arms = sorted(ratings["arm"].unique(), key=natural_key)
    return (_by_condition if data.by_condition else _by_system)(data, ratings, arms)


def _by_condition(data: Data, ratings: pd.DataFrame, arms: list[str]) -> Section:
    """Arms are compared on the conditions that all of them have, if there are any."""
    conditions = sorted(ratings["condition"].unique(), key=natural_key)
    shape = (len(arms), len(conditions))
    cell = _codes(ratings["arm"], arms) * shape[1] + _codes(ratings["condition"], conditions)
    counts = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)
    features = control_features(ratings, data.options.controls)
    fit = fit_ratings(ratings, Design(cell, covariates=features, levels=counts.size), ratings["y"])
    unit, shared = np.eye(counts.size).reshape(*shape, -1), counts.all(axis=0)
    used = (counts > 0) & (shared if shared.any() else True)
    means = np.array([unit[at][used[at]].mean(axis=0) for at in range(len(arms))])

    difference = fit.joint_test(means[1:] - means[0])
    interaction = None
    if shared.sum() > 1:
        within = unit[:, shared][:, 1:] - unit[:, shared][:, :1]
        interaction = fit.joint_test((within[1:] - within[0]).reshape(-1, counts.size))
    pairs = list(combinations(range(len(arms)), 2))
    tests = fit.tests([means[one] - means[other] for one, other in pairs])
    names = pd.DataFrame([(arms[a], arms[b]) for a, b in pairs], columns=["arm", "against"])
    comparisons = names.join(tests).assign(p_holm=holm(tests["p"]))
    people = ratings.groupby("arm", observed=True)["participant"].nunique()
    overall = pd.DataFrame({"arm": arms, "participants": people[arms].to_numpy()})
    overall = overall.assign(ratings=(counts * used).sum(axis=1)).join(_shares(fit.tests(means)))
    cells = pd.MultiIndex.from_product([arms, conditions], names=["arm", "condition"])
    each = cells.to_frame(index=False).assign(ratings=counts.ravel())
    each = each.join(_shares(fit.tests(np.eye(counts.size))))[counts.ravel() > 0]

    tables = [
        Table(
            "arms",
            "Choices of text a on critical items, by arm",
            ["Arm", "Participants", "Ratings", "Estimated", "95% CI"],
            [
                [a.arm, f"{a.participants:,}", f"{a.ratings:,}", *_cells(a)]
                for a in records(overall)
            ],
        ),
        _tests_table({"Arm": difference, "Arm by condition": interaction}),
        Table(
            "arm-comparisons",
            "Differences between arms (log-odds of choosing text b)",
            ["Arm", "Against", *TEST_HEADERS, "p (Holm)"],
            [[t.arm, t.against, *cells_of(t), p_cell(t.p_holm)] for t in records(comparisons)],
            labels=2,
        ),
        Table(
            "arm-conditions",
            "Choices of text a by arm and condition",
            ["Arm", "Condition", "Ratings", "Estimated", "95% CI"],
            [[c.arm, c.condition, f"{c.ratings:,}", *_cells(c)] for c in records(each)]
            * (len(conditions) > 1),
            labels=2,
        ),
    ]
    basis = "the conditions that all arms share" if shared.any() else "each arm's own conditions"
    found = {"difference": difference, "interaction": interaction}
    frames = {"shares": overall, "comparisons": comparisons, "conditions": each}
    blocks: list[Block] = [f"An arm's share is the mean of {basis}.", *tables]
    return Section(
        "Arms",
        blocks,
        terminal=tables[:2],
        json={
            "arms": {name: test and asdict(test) for name, test in found.items()}
            | {name: frame.to_dict("records") for name, frame in frames.items()}
        },
        values={"arms": found | frames, "arm_fit": Means(fit, dict(zip(arms, means, strict=True)))},
        headline=_headline(overall, difference, interaction),
        methods=(
            f"Arms were compared on the mean of {basis}"
            f"{', and their interaction with condition was tested,' if interaction else ''} by F "
            "tests with the same clustered variance."
        ),
    )


def _by_system(data: Data, ratings: pd.DataFrame, arms: list[str]) -> Section:
    systems = list({*ratings["system_a"].unique(), *ratings["system_b"].unique()})
    size = len(arms) * len(systems)
    if size > MAX_CELLS:
        return Section("Arms", [f"Arms are compared for at most {MAX_CELLS} arms × systems."])
    start = _codes(ratings["arm"], arms) * len(systems)
    one, other = (start + _codes(ratings[n], sorted(systems)) for n in ("system_a", "system_b"))
    features = control_features(ratings, data.options.controls)
    fit = fit_ratings(ratings, Design(other, one, features, size), ratings["y"])
    unit = np.eye(size).reshape(len(arms), len(systems), size)
    within = unit[:, 1:] - unit[:, :1]
    test = fit.joint_test((within[1:] - within[0]).reshape(-1, size))
    tables = [_tests_table({"Arm by system": test})]
    verdict = "differed" if test.p < ALPHA else "did not differ reliably"
    return Section(
        "Arms",
        tables,
        terminal=tables,
        json={"arms": {"difference": None, "interaction": asdict(test)}},
        values={"arms": {"difference": None, "interaction": test}},
        headline=f"The systems' scores {verdict} between arms ({p_text(test.p)})." * (test.p >= 0),
        methods="Whether scores differed between arms was tested by an F test, clustered alike.",
    )


def _codes(column: "pd.Series[str]", names: list[str]) -> np.ndarray:
    return column.cat.set_categories(names).cat.codes.to_numpy(np.intp)


def _shares(tests: pd.DataFrame) -> pd.DataFrame:
    """The share of text a with its interval, from log-odds of text b."""
    log_odds = tests[["estimate", "high", "low"]].to_numpy()
    return pd.DataFrame(expit(-log_odds), columns=["estimate", "low", "high"])


def _cells(share: Any) -> list[str]:
    return [percent(share.estimate), span(share.low, share.high, percent)]


def _tests_table(tests: dict[str, JointTest | None]) -> Table:
    rows = [
        [name, decimal(t.statistic, 2), f"{decimal(t.df1, 1)}, {decimal(t.df2, 1)}", p_cell(t.p)]
        for name, t in tests.items()
        if t
    ]
    return Table("arm-tests", "Tests of the arms", ["Effect", "F", "df", "p"], rows)


def _headline(overall: pd.DataFrame, difference: JointTest, interaction: JointTest | None) -> str:
    if np.isnan(difference.p):
        return ""
    shares = listed([f"{percent(arm.estimate)} in {arm.arm}" for arm in records(overall)])
    verdict = "differed" if difference.p < ALPHA else "did not differ reliably on average"
    said = f"The arms {verdict} ({p_text(difference.p)}): the share of text a was {shares}."
    if interaction and interaction.p < ALPHA:
        said += f" Their difference depended on the condition ({p_text(interaction.p)})."
    return said
