"""Ranks, scores, comments and right answers, from the form to the export."""

import random
from collections import Counter
from itertools import combinations, permutations

import pytest

from delvelab.errors import UserError
from delvelab.experiment import simulate_study, write_export
from delvelab.experiment.folder.load import load_study
from delvelab.study.assignment import Tally, counters
from delvelab.study.criteria import KINDS
from delvelab.study.settings import StudySettings
from delvelab.study.simulated import Preference
from delvelab.tables import read_table, write_csv
from tests.experiment.kinds import LABELS, RANK, SLIDER, WHY, study_of

COMPARE = {"name": "best", "question": "Which?"}


@pytest.mark.parametrize(
    ("table", "count"), [(COMPARE, 2), (RANK, 2), (RANK, 4), (LABELS, 1), (SLIDER, 3), (WHY, 2)]
)
def test_every_kind_reads_what_it_writes_and_passes_only_the_right_key(table, count):
    settings = StudySettings(criterion=[table], texts_per_trial=count, points=5)
    criterion, rng = settings.criteria[0], random.Random(1)
    kind, letters = KINDS[criterion.kind], "abcde"[:count]
    for order in map("".join, permutations(letters)):
        value = kind.guess(rng, criterion, settings)
        form = kind.write(value, order, criterion, settings)
        assert kind.read(form, order, criterion, settings) == value
        for keys in (["left", "right"], [*letters] if count > 1 else ["a", "none"]):
            for key in keys if kind.table else ():
                answer = kind.passing(key, order, criterion, settings)
                assert [other for other in keys if kind.passes(answer, order, other)] == [key]


def test_answers_by_place_are_exported_by_system(open_site, tmp_path):
    criteria = [RANK, LABELS, SLIDER, WHY | {"required": True}]
    site = open_site(study_of(tmp_path / "s", texts_per_trial=3, criterion=criteria))
    person = site.participant(1)
    person.begin()
    person.answer(1)
    trial = site.client.get(f"{person.address}/pairs").json[0]
    shown = [trial[f"text-{n}"].partition(" by ")[2][0] for n in (1, 2, 3)]
    form = {"position": 2, "comment.why": "=1+1\r\n<b>so</b>"}
    for name, values in {
        "rank.overall": "313",
        "score.clear": "123",
        "score.true": (0, 55, 100),
    }.items():
        form |= {f"{name}.{place}": value for place, value in enumerate(values, 1)}
    for fault in (
        {"rank.overall.1": 4},
        {"score.true.2": ""},
        {"score.clear.3": 1.5},
        {"comment.why": ""},
    ):
        site.client.post(f"{person.address}/choice", data=form | fault)
        assert site.people()[0].run.answered == 1
    site.client.post(f"{person.address}/choice", data=form)

    write_export(export := site.export(), tmp_path / "export")
    scores = read_table(tmp_path / "export/scores.csv")
    rows = scores[scores.position == "2"].sort_values(["criterion", "place"])
    assert (rows["rank"] + rows.score).tolist() == ["1", "2", "3", "2", "1", "2", "0", "55", "100"]
    assert set(rows.why) == {"=1+1\n<b>so</b>"} and rows.trial.nunique() == 1
    assert rows.role.iloc[0] == "attention" or rows.system.tolist() == shown * 3
    assert export.ratings.empty


@pytest.mark.parametrize("count", [1, 3, 4, 5])
def test_systems_and_their_pairs_are_shown_evenly_and_checks_look_alike(tmp_path, count):
    folder = study_of(tmp_path / "s", "abcdefg", texts_per_trial=count, criterion=[LABELS])
    assignment, tally, rng = load_study(folder).assignment, Tally(), random.Random(2)
    systems, pairs, firsts = Counter(), Counter(), Counter()
    for _ in range(70):
        trials = assignment.draw(tally, rng).trials
        assert Counter(t.role for t in trials) == {"critical": 6, "attention": 2, "calibration": 1}
        assert len({t.item.item_set for t in trials}) == 9
        assert {len(t.item.texts) for t in trials} == {count}
        for trial in trials:
            tally.add(counters(trial.item, ""))
            systems.update(trial.item.systems)
            pairs.update(combinations(trial.item.systems, 2))
            firsts[trial.order[0]] += 1
    assert len(systems) == 7 and max(systems.values()) - min(systems.values()) <= 3
    assert not pairs or (len(pairs) == 21 and max(pairs.values()) - min(pairs.values()) <= 4)
    assert min(firsts.values()) > 0.75 * 630 / count


@pytest.mark.parametrize(
    ("count", "criteria"), [(1, [SLIDER]), (2, [COMPARE, LABELS, WHY]), (4, [RANK])]
)
def test_simulation_plants_an_order_and_the_inattentive_are_caught(tmp_path, count, criteria):
    folder = study_of(tmp_path / "s", texts_per_trial=count, criterion=criteria)
    export = simulate_study(folder, 60, Preference(30), rushing=0)
    people, scores = export.participants, export.scores[export.scores.role == "critical"]
    assert (people.excluded == "attention").fillna(False).tolist() == list(
        people.simulated_as == "inattentive"
    )
    means = scores.groupby("system")["rank" if count == 4 else "score"].mean()
    assert (means["a"] > means["c"] > means["e"]) == (count != 4) != (means["a"] < means["e"])


def written_by_a_model(row):
    return {"correct": row["system"] != "human"}


def test_feedback_goes_to_its_arm_and_to_practice_and_no_page_holds_a_key(open_site, tmp_path):
    folder = study_of(tmp_path / "s", ["human", "m1", "m2"], columns=written_by_a_model)
    site = open_site(
        folder, arm=[{"name": "told", "feedback": True}, {"name": "not"}], trials={"practice": 1}
    )
    told = {}
    both = [site.participant(number) for number in (1, 2)]
    for person in both:
        person.begin()
    for person, stored in zip(both, site.people(), strict=True):
        assert "correct" not in site.client.get(f"{person.address}/pairs").text
        sent = [{"answers": [{"position": at, "choice": "left"}]} for at in range(1, 11)]
        replies = [site.client.post(f"{person.address}/answers", json=each).json for each in sent]
        told[stored.arm] = [reply.get("feedback", "") for reply in replies]
    assert [sum(map(bool, told[arm])) for arm in ("told", "not")] == [10, 1]
    ratings = site.export().ratings
    assert ratings.passed[ratings.arm == "told"].tolist() == [
        "right" in said for said in told["told"]
    ]
    critical = ratings[ratings.role == "critical"]
    assert set(critical.system_a) == {"human"} and set(critical.correct) == {"b"}

    outputs = read_table(folder / "outputs.csv")
    write_csv(outputs.assign(correct=outputs.system == "human"), folder / "outputs.csv")
    rescored = open_site(folder).export().ratings
    assert rescored.passed[critical.index].tolist() == (~critical.passed).tolist()


def test_questions_before_the_trials_and_required_ones(open_site):
    asked = [
        {"name": "field", "label": "Your field?", "before": True, "required": True},
        {"name": "end", "label": "Anything else?"},
    ]
    site = open_site(questionnaire=asked)
    person = site.participant(1)
    person.address = site.client.get(person.link).location
    page = site.client.post(
        f"{person.address}/consent", data={"consent": "yes"}, follow_redirects=True
    )
    assert "Your field? *" in page.text and "Anything else" not in page.text
    empty = site.client.post(f"{person.address}/background", data={"field": " "})
    assert empty.status_code == 422 and "Please answer this question" in empty.text
    assert "Your field" in site.client.post(f"{person.address}/start", follow_redirects=True).text
    site.client.post(f"{person.address}/background", data={"field": "Law"})
    person.take_study(20, {"end": "No"})
    assert site.export().participants[["field", "end"]].to_numpy().tolist() == [["Law", "No"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"texts_per_trial": 3}, "a comparison takes 2 texts"),
        ({"texts_per_trial": 1, "criterion": [RANK]}, "a rank needs"),
        ({"criterion": [WHY]}, "every criterion is a comment"),
        ({"criterion": [RANK, WHY | {"name": "Item"}]}, "Item is already taken"),
        ({"criterion": [LABELS | {"range": [0, 9]}]}, "either labels or a range"),
        ({"criterion": [SLIDER | {"range": [9, 0]}]}, "a range of 1 to"),
        ({"texts_per_trial": 4, "criterion": [RANK]}, "too few prompts"),
    ],
)
def test_a_design_that_cannot_work_says_why(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        load_study(study_of(tmp_path / "s", "abc", **settings))


def test_a_scores_scale_is_fixed_once_people_have_begun(open_site, tmp_path):
    folder = study_of(tmp_path / "s", criterion=[LABELS])
    open_site(folder).participant(1).take_study(20)
    reworded = LABELS | {"labels": ["No", "Partly", "Yes"]}
    open_site(folder, criterion=[reworded, WHY])
    with pytest.raises(UserError, match="what their answers mean"):
        open_site(folder, criterion=[LABELS | {"labels": ["No", "Yes"]}])
