"""The finding, against simulated studies and against what a reader can count."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from pytest import approx

from delvelab.analysis import analyze, read_ratings
from delvelab.analysis.preference import fit_conditions, fit_ranking
from delvelab.analysis.verdicts.base import Naming
from delvelab.analysis.verdicts.preference import judge_preference
from delvelab.analysis.verdicts.ranking import judge_ranking
from delvelab.tables import write_csv
from tests.analysis.studies import planted, tables_of, text_of, votes

STUDIES = 20
SHARES = st.sampled_from([0, 0.1, 0.5, 0.75, 1])
SIZES = st.sampled_from([1, 2, 3, 12])


def verdict_on(table):
    ratings = read_ratings(table)
    fitted = fit_conditions(ratings)
    baseline = "distractors" if "distractor" in fitted.levels else "chance"
    return judge_preference(ratings, fitted, fitted.primary(baseline), baseline, Naming())


def rated(shares, people, items, ties=0, seed=0):
    """Everyone rates every item, choosing text a with its condition's share."""
    random = np.random.default_rng(seed)
    rows = [(p, f"{c}{n}", c) for p in range(people) for c in shares for n in range(items)]
    table = pd.DataFrame(rows, columns=["participant", "item", "condition"])
    choice = np.where(random.random(len(table)) < table["condition"].map(shares), "a", "b")
    return table.assign(choice=np.where(random.random(len(table)) < ties, "tie", choice))


def percentages(said):
    """The shares in sentences, apart from intervals and levels."""
    bare = re.sub(
        r"95% CI (for the share of text a )?\S+ to \S+|50% by chance|off 50%|rate of 5%", "", said
    )
    return [float(number) / 100 for number in re.findall(r"([\d.]+)%", bare)]


@pytest.mark.parametrize(
    ("shares", "outcome", "said"),
    [
        ({"x": 0.5, "y": 0.5, "distractor": 0.5}, "no_preference", "Neither text was reliably"),
        ({"x": 0.68, "y": 0.68, "distractor": 0.5}, "preferred", "Participants preferred text a,"),
        ({"x": 0.32}, "preferred", "Participants preferred text b,"),
        ({"x": 0.5, "y": 0.5, "distractor": 0.33}, "distractors_off", "distractors that are off"),
        ({"x": 0.88, "y": 0.12, "distractor": 0.5}, "no_preference", "a in x, but text b in y"),
        ({"x": 0.92, "y": 0.92, "distractor": 0.92}, "everywhere", "as well as on critical items"),
        ({"x": 0.7, "distractor": 0.9}, "everywhere", "Check the design"),
        ({"x": 0.85, "y": 0.5}, "preferred", "the conditions, which differed"),
    ],
    ids=str,
)
def test_the_verdict_is_what_was_planted(shares, outcome, said):
    found = [verdict_on(planted(shares, seed=seed)) for seed in range(STUDIES)]
    assert sum(v.outcome == outcome and said in str(v) for v in found) >= 0.8 * STUDIES


@settings(max_examples=150)
@given(
    st.lists(SHARES, min_size=1, max_size=5),
    st.none() | SHARES,
    SIZES,
    SIZES,
    st.sampled_from([0, 0, 0.7, 1]),
)
def test_a_reader_can_check_the_verdict_on_conditions(shares, distractors, people, items, ties):
    planted = {f"kind{letter}": share for letter, share in zip("vwxyz", shares, strict=False)}
    table = rated(
        planted | ({} if distractors is None else {"distractor": distractors}), people, items, ties
    )
    verdict, critical = verdict_on(table), table[table["condition"] != "distractor"]
    said = str(verdict)
    observed = table["choice"].map({"a": 1, "tie": 0.5, "b": 0}).groupby(table["condition"]).mean()
    own = observed.drop("distractor", errors="ignore")
    countable = [*observed, own.mean(), 1 - own.mean()]
    countable += [(critical["choice"] == choice).mean() for choice in ("a", "b", "tie")]
    for share in percentages(said):
        assert np.abs(np.subtract(countable, share)).min() < 0.001
    assert not re.search(r"nan|inf|None|  |\.\.", said)
    if own.min() < 0.5 < own.max():
        for end in (own.min(), own.max()):
            assert any(name in said for name in own.index[own == end])
    answers = set(critical["choice"])
    if "tie" in answers:
        assert "tie" in said and "of the time" not in said
    if len(answers) == 1:
        assert said.startswith(("All ", "The one ")) and "Neither text was reliably" not in said
        assert answers == {"tie"} or re.search(
            "reliable preference|because|cannot be put down", said
        )
    elif verdict.share.high - verdict.share.low > 0.4:
        assert "The interval is wide because" in said
    if set(table["choice"]) in ({"a"}, {"b"}):
        assert "Check the design" in said


@settings(max_examples=100)
@given(
    st.integers(2, 4),
    st.sampled_from([0, 1, 50]),
    SIZES,
    SIZES,
    st.sampled_from([0, 0, 0.7, 1]),
    st.booleans(),
)
def test_a_reader_can_check_the_verdict_on_systems(count, gap, people, prompts, ties, a_always):
    random = np.random.default_rng(people + prompts)
    pairs = [(a, b) for a in range(count) for b in range(count) if a != b]
    rows = [(p, q, a, b) for p in range(people) for q in range(prompts) for a, b in pairs]
    table = pd.DataFrame(rows, columns=["participant", "item_set", "system_a", "system_b"])
    lead = gap * (table["system_b"] - table["system_a"]) + random.logistic(size=len(table))
    choice = np.where((lead > 0) | a_always, "a", "b")
    table["choice"] = np.where(random.random(len(table)) < ties, "tie", choice)
    table[["system_a", "system_b"]] = "model" + table[["system_a", "system_b"]].astype(str)
    ratings = read_ratings(table)
    ranking = fit_ranking(ratings)
    verdict = judge_ranking(ratings, ranking)
    rows = pd.concat([ranking.table.head(2), ranking.differences.head(1)])
    countable = [rows[name] / rows["ratings"] for name in ("wins", "ties", "losses")]
    countable = np.concatenate([*countable, rows["win_rate"]])
    for sentence in verdict.sentences():
        for share in [] if "djusted" in sentence else percentages(sentence):
            assert np.abs(countable - share).min() < 0.01, sentence
    said = str(verdict)
    assert not re.search(r"nan|inf|None|  |\.\.", said)
    if verdict.outcome != "level":
        assert all(name in said for name in ranking.table["system"][:2])
    assert ("tie" in said.replace("not ties", "")) == ("tie" in set(table["choice"]))
    decisive = table["choice"][table["choice"] != "tie"]
    if ranking.table["win_rate"][0] == 1 or (len(decisive) >= 10 and set(decisive) == {"a"}):
        assert "Check the design" in said


def test_a_condition_at_the_ceiling_does_not_inflate_the_mean():
    results = analyze(rated({"easy": 1, "hard": 0.5}, 30, 10), exclusions=False)
    mean = results.conditions["share_a"].mean()
    assert 1 - results.primary.share == approx(mean) == approx(0.75, abs=0.03)
    assert f"choosing it {mean:.1%} of the time" in str(results)
    assert tables_of(results)["conditions"].rows[-1][-2] == f"{mean:.1%}"


def test_few_unanimous_items_are_said_to_prove_little():
    said = str(verdict_on(rated({"x": 1}, 100, 3)))
    assert said.startswith(
        "All 300 ratings chose text a. That proves little (p = 0.250), because 3 items"
    )
    said = str(verdict_on(rated({"formal": 0.75, "casual": 0}, 40, 5)))
    assert "leaned to text a in formal, but text b in casual" in said and "preferred" not in said


def test_the_report_speaks_of_text_a_and_the_json_of_text_b():
    results = analyze(planted({"x": 0.3, "distractor": 0.5}).assign(position=lambda t: t.index % 9))
    tables = tables_of(results)
    _, estimate, *_, ratio, _ = tables["primary"].rows[0]
    assert results.primary.estimate > 0 and estimate.startswith("−")
    assert f"odds ratio for text a: {ratio}," in str(results) and float(ratio) < 1
    assert tables["sensitivity"].rows[0][3] == estimate
    assert "choosing text b" not in text_of(results).replace("over text b", "")
    assert "Estimated" not in tables["conditions"].headers


def test_only_adjusted_shares_are_shown_beside_the_observed_ones():
    table = planted({"x": 0.6})
    results = analyze(table.assign(gap=table["item"] % 5), controls="gap")
    assert list(tables_of(results)["conditions"].headers[-3:-1]) == ["Observed", "Estimated"]
    assert "The shares are adjusted: the comparison is made at gap = 0." in str(results)


def test_a_judges_first_system_and_everyones_ties_are_named():
    people = votes()
    judge = people.drop_duplicates(["question_id", "model_a", "model_b"]).assign(judge="contrary")
    judge["winner"] = np.where(judge["model_a"] < judge["model_b"], "model_a", "model_b")
    said = str(analyze(people, judges=judge))
    assert "The runner-up was bee. Where the two met, cat won" in said
    assert "It put ant first, where they put cat" in said
    assert f"and the people tied {(people['winner'] == 'tie').mean():.1%} of their ratings" in said


def test_a_system_without_outputs_for_many_prompts_is_said_to_lack_them(cli, tmp_path):
    rows = [
        (s, f"Q{n}", "" if s == "shy" and n > 2 else f"{s} {n}")
        for s in ("shy", "x", "y")
        for n in range(30)
    ]
    write_csv(pd.DataFrame(rows, columns=["system", "prompt", "text"]), tmp_path / "texts.csv")
    cli("init", tmp_path / "study", "--texts", tmp_path / "texts.csv")
    cli("simulate", tmp_path / "study", "--participants", 12, "--out", tmp_path / "export")
    results = analyze(tmp_path / "export")
    assert "shy had no output for 27 of 30 prompts" in str(results)
    bare = results.kept[["participant", "item_set", "system_a", "system_b", "choice"]]
    assert "shy was rated on only 3 of 30 prompts" in str(analyze(bare))
    assert "prompts; a score" not in str(analyze(votes()))


def test_a_missing_section_says_why():
    assert "Agreement cannot be measured: no item has two raters" in text_of(
        analyze(rated({"x": 0.5}, 1, 12))
    )
