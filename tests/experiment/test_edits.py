"""What was stored keeps its meaning when the study is edited, or the clock is set back."""

import random
import time
from collections import Counter
from functools import partial

import pandas as pd
import pytest

from delvelab.analysis import analyze
from delvelab.errors import UserError
from delvelab.experiment import create_app, init_study, write_export
from delvelab.experiment.runs.balance import item_counts
from delvelab.experiment.storage.counters import read_counts
from delvelab.study.timing import SteadyClock
from delvelab.tables import read_table, write_csv
from tests.experiment.sites import edit_items, write_outputs

on_both = pytest.mark.usefixtures("either_database")


@pytest.fixture
def rated(site):
    """A study in which every item has been rated."""
    for number in range(3):
        site.participant(number).take_study(20)
    return site


@on_both
def test_an_edited_extra_column_leaves_past_ratings_as_they_were(rated, open_site):
    def relabel(table):
        table["source"], table["words"] = "new", "12"

    before = rated.export()
    edit_items(rated.folder, relabel)
    (site := open_site()).participant(9).take_study(20)
    after = site.export()
    assert after.ratings.source.tolist() == [*before.ratings.source, *["new"] * 20]
    assert set(after.ratings.words) == {"12"}
    assert after.items.item.tolist() == before.items.item.tolist()
    assert after.ratings.item[after.ratings.role == "critical"].value_counts().max() == 2


@on_both
def test_a_renamed_condition_keeps_its_items_and_a_moved_item_is_new(rated, open_site):
    def rename(table):
        table["condition"] = table["condition"].replace("delve_initial", "delve")

    def move(table):
        table.loc["c01", "condition"] = "elsewhere"

    before = rated.export()
    edit_items(rated.folder, rename)
    after = open_site().export()
    assert after.items.item.tolist() == before.items.item.tolist()
    assert after.ratings.condition.equals(
        before.ratings.condition.replace("delve_initial", "delve")
    )

    edit_items(rated.folder, move)
    moved = open_site().export()
    assert moved.ratings.equals(after.ratings)
    assert moved.items.set_index("item").condition["c01~2"] == "elsewhere"


def test_an_edited_text_has_one_name_everywhere_and_for_good(site, open_site):
    original = (site.folder / "items.csv").read_bytes()

    def edit(table):
        table.loc["c01", "text_a"] += " Edited."

    edit_items(site.folder, edit)
    site = open_site()
    with site.database.reading() as connection:
        on_dashboard = {count.item for count in item_counts(connection, 0) if count.current}
    assert on_dashboard == set(site.export().items.item) > {"c01~2"}
    (site.folder / "items.csv").write_bytes(original)
    assert "c01" in set(open_site().export().items.item)


@on_both
def test_correcting_an_attention_key_clears_those_it_failed(study, open_site):
    def flip(table):
        table["correct"] = table["correct"].replace({"left": "right", "right": "left"})

    edit_items(study, flip)
    site = open_site()
    # Whoever reads the texts now answers against the key, as an inattentive participant does.
    site.participant(1, "inattentive").take_study(20)
    assert [run.excluded for run in site.people()] == ["attention"]
    edit_items(study, flip)
    site = open_site()
    export = site.export()
    assert [(run.excluded, run.in_arm_balance) for run in site.people()] == [(None, True)]
    assert export.participants.excluded.isna().all()
    assert export.ratings.passed[export.ratings.role == "attention"].tolist() == [True, True]
    assert not export.items.item.str.contains("~").any()


def test_the_scale_and_criteria_are_fixed_once_people_have_begun(open_site):
    open_site(points=5)
    open_site(points=3).participant(1).begin()
    for change in ({"points": 5}, {"points": 3, "criterion": [{"name": "x", "question": "X?"}]}):
        with pytest.raises(UserError, match="what their answers mean"):
            open_site(**change)


@on_both
def test_a_server_keeps_its_own_texts_whatever_another_host_stores(site):
    def draft(table):
        table["text_a"] = "DRAFT " + table["text_a"]
        table.index += "x"

    edit_items(site.folder, draft)
    create_app(site.folder)
    person = site.participant(1)
    person.begin()
    assert "DRAFT" not in site.client.get(f"{person.address}/pairs").text
    person.answer(20)


def test_an_edited_output_leaves_earlier_pairs_as_shown(open_site, tmp_path):
    init_study(folder := tmp_path / "systems", texts=write_outputs(tmp_path / "o.csv", "ab", 30))
    site = open_site(folder, trials={"critical": 30})
    site.participant(1).take_study(40)
    outputs = folder / "outputs.csv"
    outputs.write_bytes(outputs.read_bytes().replace(b"Answer 7", b"Reply 7"))
    (site := open_site(folder)).participant(2).take_study(40)
    items = site.export().items
    versions = items[items.prompt == "Question 7?"]
    assert [text.split()[1] for text in versions.text_a] == ["Answer", "Reply"]
    assert versions.item.iloc[1] == versions.item.iloc[0] + "~2"
    assert (items.role == "critical").sum() == 31


def test_a_clock_that_is_set_back_costs_no_reading_time(site):
    person = site.participant(1)
    person.begin()
    person.answer(3)
    site.clock.now -= 3600
    person.answer(19)
    site.clock.now -= 3600
    site.client.post(f"{person.address}/choice", data={"position": 20, "choice": "left"})
    export = site.export()
    assert export.ratings.rt_ms[:19].tolist() == [answer["ms"] for answer in person.acknowledged]
    assert export.ratings.rt_ms.isna().tolist() == [False] * 19 + [True]


def test_the_servers_clock_follows_steps_forward_only(monkeypatch):
    clock, wall = SteadyClock(), time.time
    before = clock()
    monkeypatch.setattr(time, "time", lambda: wall() - 3600)
    assert clock() >= before
    monkeypatch.setattr(time, "time", lambda: wall() + 3600)
    assert clock() >= before + 3600


def edit_outputs(folder, change):
    write_csv(change(read_table(folder / "outputs.csv")), folder / "outputs.csv")


def resort(table, rng):
    """What numbering the prompts of a shuffled file does."""
    ids = list(table.item_set.unique())
    return table.assign(
        item_set=table.item_set.map(dict(zip(ids, rng.sample(ids, len(ids)), strict=True)))
    )


def rename(table, rng):
    old = rng.choice(sorted(set(table.system)))
    new = rng.choice([old.swapcase(), f"s{rng.getrandbits(16)}"])
    return table.assign(system=table.system.replace(old, new))


def swap_names(table, rng):
    one, other = rng.sample(sorted(set(table.system)), 2)
    return table.assign(system=table.system.replace({one: other, other: one}))


def replace_outputs(table, rng):
    own = table.system == rng.choice(sorted(set(table.system)))
    other = table.text.str.replace(r"\*\*\w+\*\*", f"**m{rng.getrandbits(16)}**", regex=True)
    return table.assign(text=table.text.mask(own, other))


def drop_prompt(table, rng):
    return table[table.item_set != rng.choice(list(table.item_set))]


@pytest.fixture
def systems(open_site, tmp_path):
    init_study(folder := tmp_path / "systems", texts=write_outputs(tmp_path / "o.csv", "abc", 12))
    site = open_site(folder, trials={"critical": 6}, exclusions={"min_trials": 3})
    for number in range(3):
        site.participant(number).take_study(20)
    return site


@pytest.mark.parametrize("seed", range(6))
def test_any_history_of_edits_keeps_prompts_and_systems_apart(systems, open_site, tmp_path, seed):
    rng, folder, arms = random.Random(seed), systems.folder, []
    for step in range(1, 6):
        change = rng.choice([resort, rename, swap_names, replace_outputs, drop_prompt])
        edit_outputs(folder, partial(change, rng=rng))
        names = rng.sample(["plain", "warned", "paid"], rng.choice([0, 2, 3]))
        if rng.random() < 0.6:
            arms = [{"name": rng.choice([n, n.title()]), "instructions": f"Be {n}"} for n in names]
        site = open_site(folder, arm=arms)
        for number in range(3):
            site.participant(10 * step + number).take_study(20)

    write_export(export := site.export(), tmp_path / "export")
    items = export.items[export.items.role == "critical"]
    assert (
        len(items.groupby(["item_set", "prompt"]))
        == items.item_set.nunique()
        == items.prompt.nunique()
    )
    authors = {
        (system, text.split("**")[1])
        for side in "ab"
        for system, text in zip(items[f"system_{side}"], items[f"text_{side}"], strict=True)
    }
    assert len(authors) == len(dict(authors)) == len({author for _, author in authors})
    assert items.item.is_unique
    results = analyze(tmp_path / "export")
    assert len(results.ranking) == len(authors)
    assert len(export.details["edits"]) >= 4


@on_both
def test_the_report_names_a_replaced_and_a_renamed_system(cli, systems, open_site, tmp_path):
    def weekly(table):
        newer = table[table.system == "a"].assign(text=lambda own: own.text + " More.")
        table = table.assign(system=table.system.replace("a", "last week"))
        table.loc[table.system == "b", "text"] += " Retrained."
        return pd.concat([table, newer])

    edit_outputs(systems.folder, weekly)
    (site := open_site(systems.folder)).participant(9).take_study(20)
    write_export(export := site.export(), tmp_path / "export")
    named = {*export.ratings.system_a, *export.ratings.system_b} - {""}
    assert named == {"last week", "a", "b", "b~2", "c"}
    said = " ".join(cli("analyze", tmp_path / "export", "--out", tmp_path / "r").output.split())
    assert "edited 1 time after" in said
    report = (tmp_path / "r/report.html").read_text("utf-8")
    assert "system a was renamed last week" in report and "count as the system b~2" in report
    assert open_site(systems.folder).export().details["edits"] == export.details["edits"]


@on_both
def test_a_renamed_arm_keeps_its_people_and_a_new_one_starts_level(open_site):
    arms = [{"name": "plain"}, {"name": "warned", "instructions": "Beware"}]
    site = open_site(arm=arms)
    for number in range(6):
        site.participant(number).take_study(20)
    arms[1]["name"] = "told"
    open_site(arm=[*arms, {"name": "paid", "instructions": "A bonus"}])
    site = open_site(exclusions={"min_trials": 21}, trials={"critical": 6})
    for number in range(6, 12):
        site.participant(number).take_study(20)
    sizes = site.export().participants.arm.value_counts().to_dict()
    assert sizes == {"plain": 5, "told": 5, "paid": 2}


def test_whoever_read_a_removed_arms_instructions_reads_the_new_ones(open_site):
    site = open_site(arm=[{"name": "old", "instructions": "Go left"}])
    address = site.client.get(site.participant(1).link).location
    site.client.post(f"{address}/consent", data={"consent": "yes"})
    site = open_site(arm=[{"name": "new", "instructions": "Go right"}])
    assert "Go right" in site.client.post(f"{address}/start", follow_redirects=True).text
    assert "Pair 1" in site.client.post(f"{address}/start", follow_redirects=True).text
    with site.database.reading() as connection:
        assert +Counter(read_counts(connection, "arms")) == {"new": 1}


@pytest.mark.parametrize("name", ["warned.txt", "My instructions.docx", "pages/warned.mkd"])
def test_a_file_name_is_never_shown_as_instructions(open_site, name):
    with pytest.raises(UserError, match="arm x: "):
        open_site(arm=[{"name": "x", "instructions": name}])


def test_a_study_made_from_an_exports_items_rates_them_evenly(systems, open_site, tmp_path):
    write_export(systems.export(), tmp_path / "export")
    trials = {"critical": 6, "distractor": 0, "language": 0}
    init_study(folder := tmp_path / "again", tmp_path / "export/items.csv", trials)
    site = open_site(folder)
    for number in range(9):
        site.participant(number).take_study(20)
    ratings = site.export().ratings
    counts = ratings.item[ratings.role == "critical"].value_counts()
    assert len(counts) == 18 and counts.between(2, 4).all()


def test_rewording_keeps_prompts_and_systems_and_the_edit_quotes_a_question(systems, open_site):
    def reword(table):
        table = table.assign(prompt="Say: " + table.prompt, text=table.text.str.replace(" ", "  "))
        return table[table.system != "c"]

    edit_outputs(systems.folder, reword)
    site = open_site(systems.folder, wording={"question": "Which is worse?"})
    site.participant(9).take_study(20)
    ratings = (export := site.export()).ratings
    assert not (ratings.item_set + ratings.system_a + ratings.system_b).str.contains("~").any()
    assert export.details["edits"][0]["changes"] == [
        "system c is no longer shown",
        'wording.question changed from "Which response is better?" to "Which is worse?"',
        "outputs.csv changed",
    ]


def test_a_renamed_item_set_is_one_edit_and_one_set(study, open_site):
    def name_set(name):
        def change(table):
            table["item_set"] = [name if item in ("c01", "c07") else "" for item in table.index]

        edit_items(study, change)
        return open_site()

    name_set("old").participant(1).take_study(20)
    export = name_set("new").export()
    assert set(export.items.item_set) == {"", "new"}
    assert export.details["edits"][0]["changes"] == ["item_set old was renamed new"]
