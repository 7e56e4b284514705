"""The study's pure rules."""

import pytest
from hypothesis import given, strategies as st

from delvelab.study.exclusions import Conduct, excluding_rule
from delvelab.study.settings import Exclusions, StudySettings, read_settings
from delvelab.study.settings.template import settings_text
from delvelab.study.settings.wording import Wording
from delvelab.study.timing import minimum_ms, reading_time


@given(st.lists(st.tuples(st.integers(0, 60_000), st.integers(0, 90_000)), max_size=20))
def test_honest_times_survive_any_delay_in_delivery(answers):
    shown_at = clicked = arrived = 1.8e9
    for ms, delay in answers:
        clicked += ms / 1000
        arrived = max(arrived, clicked + delay / 1000)
        taken, shown_at = reading_time(ms, shown_at, arrived)
        assert taken == ms


@given(st.lists(st.tuples(st.none() | st.integers(0, 10**9), st.integers(0, 9_000)), max_size=20))
def test_the_running_total_never_passes_the_servers(answers):
    shown_at, total, seen = 0.0, 0, 0
    for claimed, passed in answers:
        seen += passed
        taken, shown_at = reading_time(claimed, shown_at, seen / 1000)
        total += taken
        assert 0 <= total <= seen


def test_the_papers_minimum_reading_time():
    assert minimum_ms(1000.0, 0.25) == 6306.25


@pytest.mark.parametrize(
    ("conduct", "rule"),
    [
        (Conduct(9, 1, 9, 1, 15), "min_trials"),
        (Conduct(10, 1, 9, 1, 15), "attention"),
        (Conduct(10, 0, 5, 1, 15), "max_fast"),
        (Conduct(10, 0, 4, 1, 15), "language"),
        (Conduct(10, 0, 4, 0, 15), None),
    ],
)
def test_the_first_rule_that_applies_excludes(conduct, rule):
    assert excluding_rule(conduct, Exclusions(max_fast=4, language=True)) == rule


@given(words=st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_written_settings_read_back(tmp_path_factory, words):
    settings = StudySettings(
        title=words,
        arm=[{"name": "x", "conditions": [words]}],
        criterion=[{"name": "é 1", "question": words}],
        max_participants=3,
        wording=Wording(start=f'{words}\n"\\'),
    )
    path = tmp_path_factory.getbasetemp() / "study.toml"
    path.write_text(settings_text(settings), "utf-8")
    assert read_settings(path) == settings
