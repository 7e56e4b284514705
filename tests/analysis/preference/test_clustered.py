from dataclasses import astuple

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, strategies as st
from scipy.special import expit

from delvelab.analysis.preference import ModelMatrix, fit_clustered, jackknife, matrix


def votes(seed, n=3000, systems=6, sets=400, people=300):
    rng = np.random.default_rng(seed)
    a = rng.integers(systems, size=n)
    b = (a + rng.integers(1, systems, size=n)) % systems
    x = rng.normal(size=(n, 2)) * [1, 1000]
    y = (rng.random(n) < expit((b - a) / 5 + x[:, 0])).astype(float)
    y[rng.random(n) < 0.1] = 0.5
    return a, b, x, y, rng.integers(sets, size=n), rng.integers(people, size=n)


def test_codes_and_a_dense_matrix_give_the_fit_of_statsmodels():
    a, b, x, y, sets, people = votes(1)
    dense = np.column_stack([(np.eye(6)[b] - np.eye(6)[a])[:, 1:], x])
    known = sm.GLM(y, dense, sm.families.Binomial()).fit(
        cov_type="cluster", cov_kwds={"groups": sets}
    )
    by_matrix = fit_clustered(dense, y, sets).tests(np.eye(7))
    assert list(by_matrix["estimate"]) == pytest.approx(known.params, abs=1e-7)
    assert list(by_matrix["se"]) == pytest.approx(known.bse, rel=0.015)
    coded = fit_clustered(ModelMatrix(b, a, x), y, sets, people).differences(
        np.arange(1, 6), [0] * 5
    )
    expected = fit_clustered(dense, y, sets, people).tests(np.eye(5))
    assert coded.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-5)


@pytest.mark.parametrize("clustered", [True, False])
def test_the_shortcuts_for_many_small_clusters_change_little(monkeypatch, clustered):
    a, b, x, y, sets, people = votes(2, sets=2000)
    people[:600] = 0
    clusters = (sets, people) if clustered else ()
    weights = np.eye(8)[1:] - np.eye(8)[0] * (np.arange(1, 8) < 6)[:, None]
    exact = fit_clustered(ModelMatrix(b, a, x), y, *clusters).tests(weights)
    monkeypatch.setattr(jackknife, "FEW_NUMBERS", 0)
    monkeypatch.setattr(matrix, "MAX_DENSE_CELLS", 500)
    quick = fit_clustered(ModelMatrix(b, a, x), y, *clusters).tests(weights)
    assert list(quick["se"]) == pytest.approx(list(exact["se"]), rel=0.01)
    assert list(quick["low"]) == pytest.approx(list(exact["low"]), rel=0.02, abs=0.005)


@pytest.mark.parametrize("for_b", [0, 1])
def test_near_or_full_unanimity_is_a_finding(for_b):
    row = np.arange(800)
    found = fit_clustered(np.ones((800, 1)), row < for_b, row % 40, row // 40).test([1])
    assert found.p < 0.001
    assert found.share_low < found.share < 0.002 < found.share_high < 0.02


@pytest.mark.parametrize("items", [2, 4, 5])
def test_unanimity_on_few_items_is_no_surer_than_a_sign_test(items):
    row = np.arange(800)
    found = fit_clustered(np.ones((800, 1)), np.ones(800), row % items, row // items).test([1])
    assert found.p == pytest.approx(2 / 2**items)


def test_raters_who_agree_count_as_one_rater():
    y = np.arange(50) < 32
    one = fit_clustered(np.ones((50, 1)), y, np.arange(50), np.zeros(50)).test([1])
    three = fit_clustered(
        np.ones((150, 1)), np.tile(y, 3), np.arange(150) % 50, np.arange(150) // 50
    ).test([1])
    assert (one.share, one.df) == pytest.approx((0.64, 49))
    assert three.to_dict() == pytest.approx(one.to_dict())


def test_a_covariate_that_restates_the_groups_spoils_only_their_contrast():
    group = np.arange(300) % 3
    y = np.random.default_rng(0).random(300) < 0.5
    fit = fit_clustered(ModelMatrix(group, covariates=group == 2), y)
    assert np.isnan(fit.test([0, 1, -1]).p)
    assert fit.test([1, -1]).to_dict() == pytest.approx(
        fit_clustered(ModelMatrix(group), y).test([1, -1]).to_dict()
    )


def test_a_joint_test_is_the_same_however_its_contrasts_are_written():
    a, _, _, y, sets, people = votes(3, systems=3, sets=20)
    fit = fit_clustered(ModelMatrix(a), y, sets, people)
    pairs = fit.joint_test([[1, -1, 0], [0, 1, -1], [1, 0, -1]])
    assert astuple(pairs) == pytest.approx(astuple(fit.joint_test([[2, -1, -1], [0, 5, -5]])))
    assert fit.joint_test([[1, -1]]).p == pytest.approx(fit.test([1, -1]).p)


@given(st.integers(0, 10**6), st.integers(1, 30), st.booleans())
def test_any_small_table_gets_an_answer_that_mirrors_with_the_sides(seed, n, controlled):
    a, b, x, y, sets, people = votes(seed, n, systems=4, sets=5, people=3)
    x = x[:, :controlled]
    pair = [b[0]], [a[0]]
    found = fit_clustered(ModelMatrix(b, a, x), y, sets, people).differences(*pair)
    mirrored = fit_clustered(ModelMatrix(a, b, -x), 1 - y, sets, people).differences(*pair)
    assert found.to_numpy() == pytest.approx(mirrored.to_numpy(), rel=1e-3, abs=1e-4, nan_ok=True)
    assert controlled or np.isfinite(found.to_numpy()).all()
