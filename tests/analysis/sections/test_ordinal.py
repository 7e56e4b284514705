import numpy as np
import pandas as pd
import pytest

from delvelab.analysis import analyze
from tests.analysis.mixed.designs import answers, table
from tests.analysis.studies import tables_of

ROWS = table("usual")


def graded(values):
    return {
        "choice": np.select([values < 0, values > 0], ["a", "b"], "tie"),
        "strength": np.abs(values),
    }


def test_graded_answers_get_clmms_model():
    ratings = ROWS[["participant", "item", "condition"]].assign(**graded(ROWS["five"]))
    results = analyze(ratings, exclusions=False)
    clmm = next(a for a in answers("clmm")["fits"] if "critical" in a["formula"])
    found = results.to_dict()["ordinal"]
    assert [row["estimate"] for row in found["fixed"] + found["thresholds"]] == pytest.approx(
        clmm["estimate"] + clmm["threshold"], abs=0.001
    )
    tables = tables_of(results)
    focal = ROWS.query("condition == 'focal'")["five"]
    shown = next(row for row in tables["grades"].rows if row[0] == "focal")
    assert shown[2:] == [f"{(focal == value).mean():.1%}" for value in range(-2, 3)]
    shift = float(tables["ordinal-shifts"].rows[0][1].replace("−", "-"))
    assert shift == pytest.approx(np.mean(clmm["threshold"]), abs=0.002)
    three_points = ratings.assign(strength=ratings["strength"].clip(upper=1))
    assert "ordinal" not in analyze(three_points, exclusions=False).to_dict()


def test_it_does_not_matter_which_system_is_called_a():
    rng = np.random.default_rng(0)
    pairs = np.array([("ant", "bee"), ("ant", "cat"), ("bee", "cat")])[np.arange(len(ROWS)) % 3]
    votes = pd.DataFrame(pairs, columns=["system_a", "system_b"]).assign(
        participant=ROWS["participant"], item_set=rng.integers(12, size=len(ROWS))
    )
    flip = rng.random(len(ROWS)) < 0.5
    flipped = votes.copy()
    flipped.loc[flip, ["system_a", "system_b"]] = pairs[flip, ::-1]
    one = analyze(votes.assign(**graded(ROWS["five"]))).ordinal
    other = analyze(flipped.assign(**graded(ROWS["five"].mask(flip, -ROWS["five"])))).ordinal
    assert one.terms == ["system_bee", "system_cat"]
    assert [one.loglik, *one.estimates] == pytest.approx([other.loglik, *other.estimates], abs=1e-4)
