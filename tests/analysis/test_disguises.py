"""The same ratings give the same answer however they are written down, or they are refused."""

import json
import shlex
from functools import cache

import numpy as np
import pytest
from pytest import approx

from delvelab.analysis import analyze, estimate_preference, rank_systems, read_ratings
from delvelab.errors import UserError
from delvelab.tables import write_csv
from tests.analysis import disguises
from tests.analysis.disguises import (
    ALWAYS_READ,
    DESIGNS,
    DISGUISES,
    TEXT_DESIGNS,
    TEXT_DISGUISES,
    numbers,
    study,
)


@cache
def truth(design):
    return numbers(analyze(study(design, 1), exclusions=False).to_dict())


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert found[key] == approx(values, rel=1e-5, abs=1e-7), key


def offered(message):
    """The options of each reading in a refusal, as the arguments `columns` and `values`."""
    for line in message.splitlines():
        words, reading = shlex.split(line.partition(", add: ")[2]), {"columns": {}, "values": {}}
        for option, pair in zip(words[::2], words[1::2], strict=True):
            ours, _, theirs = pair.partition("=")
            reading[f"{option[2:]}s"].setdefault(ours, []).append(theirs)
        if words:
            yield reading


@pytest.mark.parametrize("disguise", DISGUISES, ids=lambda disguise: disguise.__name__)
@pytest.mark.parametrize("design", DESIGNS)
def test_analyze_gives_the_same_numbers_or_offers_the_right_reading(design, disguise):
    random = np.random.default_rng([DESIGNS.index(design), DISGUISES.index(disguise)])
    if (tables := disguise(study(design, 1), random)) is None:
        assert "systems" not in design
        return
    assert_seen_through(design, disguise, tables)


@pytest.mark.parametrize("disguise", TEXT_DISGUISES, ids=lambda disguise: disguise.__name__)
@pytest.mark.parametrize("design", TEXT_DESIGNS)
def test_ranks_and_scores_give_the_same_numbers_or_the_right_reading(design, disguise):
    random = np.random.default_rng([TEXT_DESIGNS.index(design), TEXT_DISGUISES.index(disguise)])
    if (tables := disguise(study(design, 1), random)) is None:
        assert "scores" in design
        return
    assert_seen_through(design, disguise, tables)


def assert_seen_through(design, disguise, tables):
    try:
        results = analyze(tables, exclusions=False)
    except UserError as error:
        assert disguise not in ALWAYS_READ
        if disguise is disguises.given_twice or "rename the system" in str(error):
            return
        assert all(name in str(error) for name in tables[0])
        others = []
        for reading in offered(str(error)):
            try:
                others.append(numbers(analyze(tables, exclusions=False, **reading).to_dict()))
            except UserError:
                continue
        expected = {
            key: approx(values, rel=1e-5, abs=1e-7) for key, values in truth(design).items()
        }
        assert expected in others
    else:
        assert disguise is not disguises.given_twice
        assert_same(numbers(results.to_dict()), truth(design))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("design", [design for design in DESIGNS if "criteria" not in design])
def test_the_estimators_see_through_several_disguises_at_once(design, seed):
    def estimates(source):
        if "systems" in design:
            return rank_systems(source)[["score", "se", "low", "high"]].to_numpy().ravel()
        found = estimate_preference(source)
        return [found.estimate, found.se, found.df]

    random, table = np.random.default_rng(seed), study(design, seed)
    expected, tables = estimates(table), [table]
    chosen = set(random.choice(len(DISGUISES), 3, replace=False))
    # Those that change what the others need come last.
    order = ["with_practice", "exchanged", "renamed_conditions", "with_unused_columns", "reordered"]
    first = [each for name in order for each in DISGUISES if each.__name__ == name]
    last = [each for each in DISGUISES if each not in first][seed % 8]
    for disguise in [*(each for each in first if DISGUISES.index(each) in chosen), last]:
        tables = disguise(tables[0], random) or tables
    try:
        found = estimates(read_ratings(tables) if tables[1:] else tables[0])
    except UserError as error:
        assert "Its columns" in str(error) or "the same answers" in str(error)
    else:
        assert found == approx(expected, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("design", ["conditions in sets, with texts", "systems with texts"])
def test_the_command_reads_disguised_files_and_its_own_output_alike(cli, tmp_path, design):
    random = np.random.default_rng(0)
    (table,) = disguises.with_practice(study(design, 1), random)
    (table,) = disguises.exchanged(table, random) or [table]
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for wave, path in zip(disguises.waves(table, random), paths, strict=True):
        write_csv(disguises.reordered(wave, random)[0], path)
    cli("analyze", *paths, "--no-exclusions", "--out", tmp_path / "out")
    assert_same(numbers(json.loads((tmp_path / "out/results.json").read_bytes())), truth(design))
    assert_same(
        numbers(analyze(tmp_path / "out/analysed.csv", exclusions=False).to_dict()), truth(design)
    )


def test_two_studies_made_from_one_table_in_different_orders_share_their_prompts(cli, tmp_path):
    rows = [f"{system},Question {n}?,{system} on {n}\n" for n in range(12) for system in "abc"]
    for seed, order in enumerate([rows, rows[::-1]]):
        (tmp_path / "texts.csv").write_text("system,prompt,text\n" + "".join(order))
        cli("init", tmp_path / f"study{seed}", "--texts", tmp_path / "texts.csv")
        options = ["--participants", 6, "--seed", seed, "--out", tmp_path / f"wave{seed}"]
        cli("simulate", tmp_path / f"study{seed}", *options)
    ratings = read_ratings([tmp_path / "wave0", tmp_path / "wave1"]).critical
    assert (ratings.set_count, ratings.rater_count, ratings.frame["item"].nunique()) == (12, 12, 36)
    assert (ratings.frame.groupby("item_set")["prompt"].nunique() == 1).all()
