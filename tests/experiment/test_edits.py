"""What was stored keeps its meaning when the study is edited, or the clock is set back."""

import time

import pytest

from delvelab.errors import UserError
from delvelab.experiment import create_app, init_study
from delvelab.experiment.runs.balance import item_counts
from delvelab.study.timing import SteadyClock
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
    assert [run.excluded for run in site.runs()] == ["attention"]
    edit_items(study, flip)
    site = open_site()
    export = site.export()
    assert [(run.excluded, run.counted) for run in site.runs()] == [(None, True)]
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
