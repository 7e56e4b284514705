"""Simulated studies of every design, and the ways in which the same ratings can be written down."""

import numpy as np
import pandas as pd
from scipy.special import expit

SIDED = ("system", "text")
AWKWARD_NAMES = [
    ["a", "b", "tie", "1"],
    ["B", "A", "C", "D"],
    ["left", "right", "first", "2"],
    ["2", "1", "0", "3"],
    ["zebra", "yak", "none", "ant"],
]


def study(design, seed):
    """A small study in our columns, in which prompts and raters both matter."""
    if design in TEXT_DESIGNS:
        return text_study(design, seed)
    random = np.random.default_rng(seed)
    people, prompts = 10, 9
    who, prompt = (each.ravel() for each in np.indices((people, prompts)).repeat(2, axis=1))
    table = pd.DataFrame({"participant": [f"p{n}" for n in who]})
    if "systems" in design:
        names = np.array(["oak", "elm", "ash", "fir"][: 2 if "two" in design else 4])
        a = random.integers(len(names), size=len(who))
        a, b = np.sort([a, (a + random.integers(1, len(names), len(who))) % len(names)], axis=0)
        merit = np.linspace(0.7, -0.7, len(names)) + random.normal(0, 0.5, (prompts, len(names)))
        log_odds = merit[prompt, b] - merit[prompt, a]
        table = table.assign(item_set=prompt + 1, system_a=names[a], system_b=names[b])
        table = table.assign(role="critical", condition="critical")
        kinds = a, b
    else:
        version = random.integers(3, size=len(who))
        item = 3 * prompt + version
        log_odds = np.array([-0.8, 0.3, 0])[version] + random.normal(0, 0.5, prompts)[prompt]
        conditions = np.array(["formal", "casual", "distractor"])[version]
        roles = np.where(version == 2, "distractor", "critical")
        table = table.assign(item=item + 1, role=roles, condition=conditions)
        table = table.assign(item_set=prompt + 1) if "sets" in design else table
        kinds = 2 * version, 2 * version + 1
    if "texts" in design:
        table["prompt"] = [f"Question {n}?" for n in prompt]
        for side, kind in zip("ab", kinds, strict=True):
            table[f"text_{side}"] = [
                f"{n} {k}" + "!" * (n * k % 7) for n, k in zip(prompt, kind, strict=True)
            ]
    if "arms" in design:
        table["arm"] = np.where(who % 2, "told", "untold")
    if "criteria" in design:
        table["criterion"] = np.where(np.arange(len(who)) // prompts % 2, "clear", "true")
    log_odds = log_odds + random.normal(0, 0.4, people)[who]
    choice = np.where(random.random(len(who)) < expit(log_odds), "b", "a")
    return table.assign(choice=np.where(random.random(len(who)) < 0.15, "tie", choice))


def text_study(design, seed):
    """The same for ranks or scores of three texts a trial, with a row for each text."""
    random = np.random.default_rng(seed)
    people, prompts, names = 10, 9, np.array(["oak", "elm", "ash", "fir"])
    who, prompt = (each.ravel().repeat(3) for each in np.indices((people, prompts)))
    system = random.random((people * prompts, 4)).argsort(axis=1)[:, :3].ravel()
    merit = np.linspace(0.7, -0.7, 4) + random.normal(0, 0.5, (prompts, 4))
    seen = merit[prompt, system] + random.normal(0, 0.4, people)[who] + random.normal(size=len(who))
    table = pd.DataFrame({"participant": [f"p{n}" for n in who], "item_set": prompt + 1})
    table = table.assign(trial=np.arange(len(who)) // 3, system=names[system], role="critical")
    score = pd.Series(np.clip(np.round(3 + seen), 1, 5).astype(int))
    if "ranks" in design:
        table["rank"] = score.groupby(table["trial"]).rank("min", ascending=False).astype(int)
    else:
        table["score"] = score
    if "texts" in design:
        table["prompt"] = [f"Question {n}?" for n in prompt]
        table["text"] = [
            f"{n} {k}" + "!" * (n * k % 7) for n, k in zip(prompt, system, strict=True)
        ]
    if "arms" in design:
        table["arm"] = np.where(who % 2, "told", "untold")
    if "criteria" in design:
        table["criterion"] = np.where(prompt % 2, "clear", "true")
    return table


DESIGNS = [
    "conditions",
    "conditions in sets, with arms",
    "conditions in sets, with texts",
    "conditions with criteria",
    "systems",
    "systems with texts",
    "systems with arms and criteria",
    "two systems with texts",
]
TEXT_DESIGNS = [
    "scores",
    "scores with texts, arms and criteria",
    "ranks",
    "ranks with texts and arms",
]

# Each disguise takes a table and a random generator. It returns the files, or None if it does not
# suit the design.


def reordered(table, random):
    return [table.sample(frac=1, random_state=random)]


def renamed_ids(table, random):
    for name in table.columns.intersection(["participant", "item", "item_set", "arm"]):
        values = table[name].unique()
        table = table.assign(
            **{
                name: table[name].map(
                    dict(zip(values, random.permutation(len(values)), strict=True))
                )
            }
        )
    return [table]


def renamed_conditions(table, random):
    names = random.choice(["language", "a", "1", "difficulty", "zzz", "NA"], 2, replace=False)
    table = table.replace({"condition": dict(zip(["formal", "casual"], names, strict=True))})
    return [table.drop(columns="role") if random.integers(2) else table]


def renamed_systems(table, random):
    if "system_a" not in table and "system" not in table:
        return None
    names = dict(zip(["oak", "elm", "ash", "fir"], AWKWARD_NAMES[random.integers(5)], strict=True))
    return [table.replace({"system_a": names, "system_b": names, "system": names})]


def winners_by_name(table, random):
    if (tables := renamed_systems(table, random)) is None:
        return None
    (table,) = exchanged(tables[0], random)
    choice = table["choice"]
    return [
        table.assign(
            choice=np.select(
                [choice == "a", choice == "b"], [table["system_a"], table["system_b"]], "tie"
            )
        )
    ]


def renamed_columns(table, random):
    names = {"participant": "c1", "item_set": "k7", "item": "segmentId", "choice": "outcome"}
    names |= {"system": "model", "trial": "screen", "score": "stars", "rank": "my_rank"}
    ours = random.choice([name for name in names if name in table])
    return [table.rename(columns={ours: names[ours]})]


def exchanged(table, random):
    """Between systems it means nothing which text is called a."""
    if "system_a" not in table:
        return None
    pairs = {f"{name}_{a}": f"{name}_{b}" for name in SIDED for a, b in ("ab", "ba")}
    other = table.rename(columns=pairs).replace({"choice": {"a": "b", "b": "a"}})
    rows = random.random(len(table)) < 0.5
    return [pd.concat([table[~rows], other[rows]]).sort_index()]


def by_side(table, random):
    left = random.choice(["a", "b"], len(table))
    words = [("left", "right"), ("First", "Second"), ("Left is better", "Right is better")]
    sides = np.where(table["choice"] == left, *words[random.integers(3)])
    return [table.assign(left=left, choice=np.where(table["choice"] == "tie", "tie", sides))]


def ties_apart(table, random):
    is_tie, name = table["choice"] == "tie", random.choice(["tie", "c9"])
    return [table.assign(choice=table["choice"].mask(is_tie, ""), **{name: is_tie.astype(int)})]


def waves(table, random):
    """The second wave numbers its prompts and items anew, if texts can tell which they are."""
    is_later = table["participant"].isin(["p1", "p4", "p5", "p8"])
    later = table[is_later]
    if "prompt" in table:
        ids = later.columns.intersection(["item", "item_set"])
        later = later.assign(**{name: (later[name] + 4) % table[name].max() + 1 for name in ids})
    return [table[~is_later], later]


def given_twice(table, random):
    return [table, *reordered(table, random)]


def with_practice(table, random):
    practice = table.sample(25, random_state=random).assign(role="practice")
    answers = {"choice": "b", "rank": 1, "score": 9}
    practice = practice.assign(**{name: answers[name] for name in answers if name in table})
    return [pd.concat([practice, table], ignore_index=True)]


def with_unused_columns(table, random):
    rows = len(table)
    return [table.assign(id=range(rows), difficulty=random.integers(3, size=rows), y=1, winner="x")]


def trials_by_rater(table, random):
    """Each rater's trials are numbered from 1, in an order of their own."""
    order = pd.Series(random.permutation(len(table))[table["trial"]], table.index)
    return [table.assign(trial=order.groupby(table["participant"]).rank("dense").astype(int))]


def other_places(table, random):
    """Ties share a mid-rank, counted from 0."""
    if "rank" not in table:
        return None
    return [table.assign(rank=table.groupby("trial")["rank"].rank() - 1)]


def with_unanswered(table, random):
    blank = table.sample(20, random_state=random).drop(columns=["rank", "score"], errors="ignore")
    return [pd.concat([blank, table], ignore_index=True)]


DISGUISES = [
    reordered,
    renamed_ids,
    renamed_conditions,
    renamed_systems,
    winners_by_name,
    renamed_columns,
    exchanged,
    by_side,
    ties_apart,
    waves,
    given_twice,
    with_practice,
    with_unused_columns,
]
TEXT_DISGUISES = [
    *(reordered, renamed_ids, renamed_systems, renamed_columns, waves, given_twice, with_practice),
    *(with_unused_columns, trials_by_rater, other_places, with_unanswered),
]
# These leave nothing open, so a refusal would be a fault too.
ALWAYS_READ = [reordered, renamed_ids, exchanged, waves, with_practice, with_unused_columns]
ALWAYS_READ += [trials_by_rater, other_places, with_unanswered]


def numbers(results):
    """What results.json says that depends on no name, as one sorted list for each quantity."""
    found = {}
    for name, own in (results.get("criteria") or {"": results}).items():
        rows = {
            "primary": [own["primary"]] if own["primary"] else [],
            "conditions": own["conditions"],
            "ranking": own.get("ranking", []),
            "means": own.get("means", []),
            "agreement": [own["agreement"]] if "agreement" in own else [],
            "arms": [test for test in own.get("arms", {}).values() if isinstance(test, dict)],
        }
        for part, listed in rows.items():
            for key in listed[0] if listed else ():
                values = [row[key] for row in listed]
                if all(isinstance(value, int | float) for value in values):
                    found[name, part, key] = sorted(values)
    return found | {key: [results[key]] for key in ("ratings_kept", "participants_kept")}
