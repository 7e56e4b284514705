import numpy as np
import pandas as pd
import pytest
from scipy import stats

from delvelab.entropy.bootstrap import MEASURES, estimate


def documents(values, tokens, ai_ids=0):
    """Simulated documents; `values` is by model, set and document."""
    return pd.concat(
        pd.DataFrame(
            {"model": model, "texts": name, "id": np.arange(len(own)) + j * ai_ids}
            | dict.fromkeys(MEASURES, own)
            | dict.fromkeys(MEASURES.values(), tokens)
        )
        for model, by_set in zip(["base", "chat"], values, strict=True)
        for j, (name, own) in enumerate(zip(["human", "ai"], by_set, strict=True))
    )


def difference_of_differences(table, resamples=4000):
    contrasts = estimate(table, resamples, 0.95, seed=1)[1]
    [row] = contrasts.query(
        "measure == 'entropy' and minus_model == 'base' and minus_texts == 'human'"
    ).to_dict("records")
    return row["estimate"], row["low"], row["high"]


def test_the_papers_table_gives_its_difference_of_differences():
    table = documents([[[1.616], [1.633]], [[1.051], [0.886]]], 100)
    value, low, _ = difference_of_differences(table)
    assert value == pytest.approx(-0.182)
    assert np.isnan(low)  # One document gives no interval.


@pytest.mark.parametrize("paired", [True, False])
def test_the_interval_is_scipys_bootstrap_with_shared_ids_drawn_together(paired):
    random = np.random.default_rng(0)
    tokens = random.integers(20, 400, 80)
    values = random.normal(3, 0.05, (2, 2, 80)) + random.normal(0, 0.3, (2, 1, 80))

    def statistic(human, ai):
        gaps = [
            np.average(values[1, j, ids] - values[0, j, ids], -1, tokens[ids])
            for j, ids in enumerate([human, ai])
        ]
        return gaps[1] - gaps[0]

    ids = [np.arange(80)] * 2
    expected = stats.bootstrap(
        ids,
        lambda h, a: statistic(h.astype(int), a.astype(int)),
        n_resamples=3000,
        paired=paired,
        method="percentile",
        rng=random,
    )
    value, *interval = difference_of_differences(documents(values, tokens, 0 if paired else 1000))
    assert value == pytest.approx(statistic(*ids))
    assert interval == pytest.approx(expected.confidence_interval, abs=expected.standard_error / 4)
