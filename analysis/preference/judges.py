"""A model's ratings set beside people's, on the items that both rated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from delvelab.analysis.preference.agreement import Agreement, measure_agreement
from delvelab.analysis.preference.clustered import ClusteredFit, Estimate, fit_clustered
from delvelab.analysis.preference.conditions import (
    DISTRACTOR,
    Baseline,
    condition_codes,
    estimate_preference,
    primary_weights,
)
from delvelab.analysis.preference.controls import control_features, has_lengths
from delvelab.analysis.preference.design import Design, Flags
from delvelab.analysis.preference.ranking import (
    SYSTEMS,
    centring,
    count_wins,
    has_bounded_score,
    matches,
    rank_systems,
)
from delvelab.analysis.preference.votes import (
    answered,
    cluster_codes,
    fit_ratings,
    outcomes,
    require,
    set_codes,
)
from delvelab.errors import UserError
from delvelab.stats.corrections import benjamini_hochberg
from delvelab.stats.intervals import Floats
from delvelab.study.roles import OUTCOMES

CHOICES = np.array(list(OUTCOMES))


@dataclass(frozen=True)
class Both:
    """One quantity for the people and for the model, and the model's less the people's."""

    people: Estimate
    model: Estimate
    difference: Estimate


@dataclass(frozen=True)
class Comparison:
    """A model against the people, on their `items` in common.

    `agreement` is how often the model's verdict equals a person's, and `decisive_agreement` the
    same without ties. `ceiling` is the people's agreement with each other. A study of systems has
    `ranking`: per `system`, the model's `score`, `se`, `low` and `high`, the same with the prefix
    `people_`, and their `difference` with `p` and `q`. Any other has `preference`, the primary
    test. `length` is the slope of the length control. `position` is the model's log-odds of
    choosing the text shown first, and `people_position` the people's. `ties` is the share of the
    model's verdicts that are ties.
    """

    items: int
    agreement: Estimate
    decisive_agreement: Estimate | None
    ceiling: Agreement | None
    preference: Both | None
    ranking: pd.DataFrame | None
    length: Both | None
    position: Estimate | None
    people_position: Estimate | None
    ties: float

    @property
    def spearman(self) -> float:
        """The rank correlation of the two sets of scores; NaN with fewer than three systems."""
        if self.ranking is None or len(self.ranking) < 3:
            return float("nan")
        ranks = self.ranking[["score", "people_score"]].round(9).rank()
        return float(ranks.corr().to_numpy()[0, 1])


def compare_judge(
    people: pd.DataFrame,
    judge: pd.DataFrame,
    baseline: Baseline = "distractors",
    controls: Sequence[str] = (),
) -> Comparison:
    """Compare the ratings of a model, `judge`, with those of `people`, on the same items.

    Items are matched by their texts where both tables have them, and else by `item`. `baseline`
    and `controls` are as for `estimate_preference`.
    """
    people, judge, model = _matched(people, judge)
    verdicts = pd.Series(outcomes(model) - 0.5).groupby(model["item"].to_numpy()).sum()
    verdict = np.sign(people["item"].map(verdicts).to_numpy(float))
    answer = np.sign(outcomes(people) - 0.5) * np.where(_is_turned(people, model), -1, 1)
    decisive = (verdict != 0) & (answer != 0)
    preference = ranking = length = None
    # A model that ties every pair has no preferences, and their intervals would have no width.
    has_preferences = bool(verdicts.any())
    critical = [level != DISTRACTOR for level in condition_codes(people)[1]]
    if has_preferences and "system_a" in people:
        ranking = _rankings(people, model, controls)
    elif has_preferences and any(critical):
        weights = primary_weights(critical, baseline == "distractors")
        preference = Both(
            estimate_preference(people, baseline, controls),
            estimate_preference(model, baseline, controls),
            _fit_both(people, model, controls)[0].test(np.append(-weights, weights)),
        )
    if has_preferences and has_lengths(people):
        fit, _ = _fit_both(people, model, ["length"])
        of_people, of_model = np.eye(len(fit.coefficients))[-2:]
        length = Both(fit.test(of_people), fit.test(of_model), fit.test(of_model - of_people))
    return Comparison(
        items=len(verdicts),
        agreement=_share(people, verdict == answer),
        decisive_agreement=(
            _share(people[decisive], (verdict == answer)[decisive]) if decisive.any() else None
        ),
        ceiling=measure_agreement(people) if "participant" in people else None,
        preference=preference,
        ranking=ranking,
        length=length,
        position=position_bias(judge),
        people_position=position_bias(people),
        ties=float((verdicts == 0).mean()),
    )


def position_bias(ratings: pd.DataFrame) -> Estimate | None:
    """Return the log-odds of choosing the text shown first, or None if the order is unknown.

    Votes between systems that record no order are taken to have shown text a first.
    """
    if "choice_a_left" in ratings:
        orders = [ratings.assign(choice=ratings[f"choice_{t}_left"], left=t) for t in "ab"]
        ratings = pd.concat(orders, ignore_index=True)
    if "left" in ratings:
        ratings = ratings[ratings["left"].isin(["a", "b"]) & ~np.isnan(outcomes(ratings))]
        if ratings.empty:
            return None
        y = outcomes(ratings)
        return _share(ratings, np.where(ratings["left"] == "a", 1 - y, y))
    if "system_a" not in ratings or "score_a" in ratings:
        return None
    votes = matches(ratings)
    design = Design(votes.b, votes.a, -np.ones(len(votes.y)))
    found = fit_ratings(votes.ratings, design, votes.y).test(np.eye(design.size)[-1])
    return None if np.isnan(found.estimate) else found


def _share(ratings: pd.DataFrame, y: Floats | Flags) -> Estimate:
    return fit_ratings(ratings, np.ones(len(y)), y).test([1])


def _matched(people: pd.DataFrame, judge: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
    """Return both tables' ratings of their common items, and the judge's in the people's columns.

    In the last, each item keeps the texts, set, condition and order of the people's first rating.
    """
    tables = []
    for table in (people, judge):
        require(table, ["item"])
        table = matches(table).ratings if "system_a" in table else answered(table)[0]
        tables.append(table.assign(item=table["item"].astype("str")))
    people, judge = tables
    if all("text_a" in table for table in tables):
        judge = _named_by_texts(judge, people)
    if not (shared := judge["item"].isin(people["item"])).any():
        raise UserError(
            f"The model rated none of the people's items: its first is {judge['item'].iloc[0]!r}, "
            f"and theirs is {people['item'].iloc[0]!r}."
        )
    people, judge = people[people["item"].isin(judge["item"])], judge[shared]
    model = people.drop_duplicates("item").set_index("item").loc[judge["item"]].reset_index()
    y = outcomes(judge)
    y = np.where(_is_turned(judge, model), 1 - y, y)
    model = model.assign(choice=CHOICES[(2 * y).astype(int)], participant="model")
    return people, judge, model


def _named_by_texts(judge: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """Return the judge's ratings of the texts that the people saw, under the people's names.

    Names alone could mislead: a study of systems numbers its prompts in the order of its table.
    """
    theirs, its = _texts_by_item(people, judge), _texts_by_item(judge, people)
    name_of = {texts: item for item, texts in theirs.items() if texts}

    def name(item: str) -> str | None:
        is_same = item in theirs and (theirs[item] == its[item] or not (theirs[item] and its[item]))
        return item if is_same else name_of.get(its[item])

    renamed = judge.assign(item=judge["item"].map({item: name(item) for item in its}))
    if renamed["item"].isna().all():
        raise UserError("The model rated none of the pairs of texts that the people rated.")
    return renamed.dropna(subset="item")


def _texts_by_item(ratings: pd.DataFrame, other: pd.DataFrame) -> dict[str, frozenset[object]]:
    """Each item's prompt and texts, with the system or the place of each. Empty if not known."""
    first = ratings.drop_duplicates("item")
    has_systems, has_prompts = (c in ratings and c in other for c in ("system_a", "prompt"))
    owners = [first[f"system_{s}"] if has_systems else [s] * len(first) for s in "ab"]
    sides = [zip(own, first[f"text_{s}"], strict=True) for own, s in zip(owners, "ab", strict=True)]
    prompts = first["prompt"] if has_prompts else [""] * len(first)
    return {
        item: frozenset([prompt, a, b] if a[1] and b[1] else [])
        for item, prompt, a, b in zip(first["item"], prompts, *sides, strict=True)
    }


def _is_turned(ratings: pd.DataFrame, standard: pd.DataFrame) -> Flags:
    """Mark the ratings whose systems are the other way round from their item's in `standard`."""
    if "system_a" not in ratings or "system_a" not in standard:
        return np.zeros(len(ratings), bool)
    by_item = standard.drop_duplicates("item").set_index("item")[list(SYSTEMS)]
    expected = by_item.loc[ratings["item"]].astype("str").to_numpy()
    found = ratings[list(SYSTEMS)].astype("str").to_numpy()
    is_turned: Flags = (found == expected[:, ::-1]).all(axis=1)
    if (clash := ~is_turned & (found != expected).any(axis=1)).any():
        item = ratings["item"][clash].iloc[0]
        raise UserError(f"Item {item} names more than one pair of systems.")
    return is_turned


def _fit_both(
    people: pd.DataFrame, model: pd.DataFrame, controls: Sequence[str]
) -> tuple[ClusteredFit, Design]:
    """Fit both at once, so that a difference allows for their rating the same items.

    The coefficients are the people's levels, the model's, the people's slopes and the model's.
    """
    both = pd.concat([people, model], ignore_index=True)
    is_model = np.arange(len(both)) >= len(people)
    if "system_a" in both:
        votes = matches(both)
        count = len(votes.systems)
        groups, against = votes.b + count * is_model, votes.a + count * is_model
    else:
        codes, levels = condition_codes(both)
        count = len(levels)
        groups, against = codes + count * is_model, None
    features = control_features(both, controls).to_numpy()
    slopes = np.hstack([features * ~is_model[:, None], features * is_model[:, None]])
    design = Design(groups, against, slopes, 2 * count)
    # The model is not drawn from a population of raters, so its ratings form no cluster.
    raters = cluster_codes(people, "participant")
    if raters is not None and raters.any():
        raters = np.append(raters, raters.max() + 1 + np.arange(len(model)))
    else:
        raters = None
    return fit_clustered(design, outcomes(both), set_codes(both), raters), design


def _rankings(people: pd.DataFrame, model: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    columns = ["score", "se", "low", "high"]
    theirs, its = (rank_systems(t, controls).set_index("system")[columns] for t in (people, model))
    fit, design = _fit_both(people, model, controls)
    votes = matches(people)
    wins = count_wins(votes)
    is_bounded = np.logical_and(*np.split(has_bounded_score(design, fit.separated), 2))
    weights, _ = centring(wins + wins.T, is_bounded)
    tests = fit.tests(np.hstack([-weights, weights])).set_axis(votes.systems)
    tests = tests[["estimate", "p"]].rename(columns={"estimate": "difference"})
    tests["q"] = benjamini_hochberg(tests["p"])
    return its.join(theirs.add_prefix("people_")).join(tests).reset_index()
