import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.ranking import Arena, simulate
from delvelab.analysis import rank_systems, read_ratings
from delvelab.analysis.preference import fit_ranking
from delvelab.errors import UserError


@pytest.fixture(scope="module")
def votes():
    return simulate(Arena(5, 40, 30, 1500, 0.3, 0.2, ties=0.2), np.random.default_rng(0))


def test_the_crowds_ranking(llmfao):
    table = rank_systems(llmfao[0]).set_index("system")
    names = ["GPT 4", "Platypus-2 Instruct (70B)", "Dolly v2 (3B)"]
    assert list(table.index[[0, 1, -1]]) == names
    assert list(table["score"][names]) == pytest.approx([0.9909, 0.6473, -0.8885], abs=1e-4)
    assert (table["se"]["GPT 4"], table["se"].median()) == pytest.approx((0.259, 0.196), abs=1e-3)
    assert table["elo"]["GPT 4"] == pytest.approx(1172.1, abs=0.1)
    assert table["ratings"].sum() == 2 * 8931
    independent = rank_systems(llmfao[0][["system_a", "system_b", "choice"]])
    assert independent["se"][0] == pytest.approx(0.16, abs=0.005)


def test_it_does_not_matter_which_system_is_a_or_which_row_is_first(votes, turn):
    turned = turn(votes, votes.index % 3 == 0).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(rank_systems(turned), rank_systems(votes))


def test_win_rates_and_ranks_follow_the_votes():
    rows = [("x", "y", c) for c in ["a"] * 70 + ["tie"] * 10 + ["b"] * 20]
    rows += [("y", "z", c) for c in ["a"] * 52 + ["b"] * 48] + [("x", "z", "a")] * 30
    ranking = fit_ranking(
        read_ratings(pd.DataFrame(rows, columns=["system_a", "system_b", "choice"]))
    )
    table = ranking.table
    assert list(table["win_rate"]) == pytest.approx([105 / 130, 77 / 200, 48 / 130])
    assert table[["rank_low", "rank_high"]].to_numpy().tolist() == [[1, 1], [2, 3], [2, 3]]
    assert table[["wins", "ties", "losses"]].to_numpy().tolist() == [
        [100, 10, 20],
        [72, 10, 118],
        [48, 0, 82],
    ]
    assert list(ranking.differences["win_rate"]) == [0.75, 1, 0.52]


def test_intervals_hold_the_truth_with_few_prompts():
    rng, arena = np.random.default_rng(1), Arena(6, 10, 20, 1000, 0.6, 0.3)
    population = simulate(Arena(6, 1, 1, 300_000, 0.6, 0.3), rng, fresh=True)
    truth = rank_systems(population[["system_a", "system_b", "choice"]]).set_index("system")
    found = pd.concat(rank_systems(simulate(arena, rng)) for _ in range(80))
    assert (
        0.92
        < found["system"].map(truth["score"]).between(found["low"], found["high"]).mean()
        < 0.98
    )


def test_other_groups_and_an_unbeaten_system_leave_the_rest_as_they_were(votes):
    extra = votes.head(60).assign(
        system_a=["star"] * 30 + ["p"] * 29 + ["alone"],
        system_b=[*votes["system_b"][:30], *["q"] * 29, "alone"],
        choice=["a"] * 50 + ["b"] * 10,
    )
    table = rank_systems(pd.concat([votes, extra])).set_index("system")
    alone = rank_systems(votes).set_index("system")
    assert list(table.index) == ["star", *alone.index, "p", "q"]
    assert list(table["group"]) == [1] * 6 + [2] * 2
    assert table.loc["q", "rank_high"] == 2
    assert np.isfinite(table.to_numpy(float)).all()
    columns = ["score", "se"]
    assert table.loc[alone.index, columns].to_numpy() == pytest.approx(alone[columns], abs=0.005)


def test_a_control_takes_away_a_lead_that_length_gave(votes):
    rng = np.random.default_rng(2)
    a, b = (
        rng.lognormal(6 + (votes[side] == "system-000"), 0.5) for side in ("system_a", "system_b")
    )
    chose_b = rng.random(len(votes)) < expit(3 * (b - a) / (b + a))
    wordy = votes.assign(chars_a=a, chars_b=b, choice=np.where(chose_b, "b", "a"))
    assert list(rank_systems(wordy).loc[0, ["system", "rank_high"]]) == ["system-000", 1]
    assert rank_systems(wordy, ["length"])["score"].abs().max() < 0.2


def test_a_control_that_restates_the_systems_is_refused(votes):
    sized = votes.assign(**{f"size_{s}": votes[f"system_{s}"].str[-1] for s in "ab"})
    with pytest.raises(UserError, match="size cannot be told from that of the systems"):
        rank_systems(sized, ["size"])


def test_a_missing_system_is_refused(votes):
    with pytest.raises(UserError, match="row 3: system_a is empty"):
        rank_systems(votes.assign(system_a=votes["system_a"].mask(votes.index == 3)))
