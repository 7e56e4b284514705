"""Simulated exports, for tests and benchmarks."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from delvelab.display.tables import Table
from delvelab.study.simulated import Preference
from delvelab.tables import write_csv

CHECKS = ["language", "language", "attention", "attention"]


def simulated_ratings(
    participants=60,
    items=30,
    *,
    effect=15.0,
    conditions=("early", "late"),
    critical=5,
    distractor=10,
    seed=1,
):
    """Careful participants in the paper's design, with `items` of each rated role."""
    random = np.random.default_rng(seed)
    roles = np.array(
        ["calibration", *CHECKS, *["critical"] * critical, *["distractor"] * distractor]
    )
    banks = random.random((2, participants, items)).argsort(axis=2)
    checks = np.broadcast_to(2 * items + np.arange(5), (participants, 5))
    item = np.hstack([checks, banks[0, :, :critical], items + banks[1, :, :distractor]]).ravel()
    who, role = np.arange(participants).repeat(len(roles)), np.tile(roles, participants)
    shuffled = random.random((participants, len(roles) - 1)).argsort(axis=1)
    item_z, taste_z = random.normal(size=2 * items + 5), random.normal(size=participants)
    usual = Preference()
    taste = usual.taste_sd * taste_z[who] - logit(0.5 + effect / 100)
    chance = expit((role == "critical") * taste + usual.item_sd * item_z[item])
    table = pd.DataFrame(
        {
            "participant": [f"p{number + 1:03}" for number in who],
            "item": (item + 1).astype(str),
            "role": role,
            "condition": np.where(role == "critical", np.take(conditions, item, mode="wrap"), role),
            "choice": np.where(random.random(len(who)) < chance, "b", "a"),
            "left": random.choice(["a", "b"], len(who)),
            "position": np.hstack([np.ones((participants, 1), int), shuffled + 2]).ravel(),
            "rt_ms": 7000 + random.lognormal(9.8, 0.6, len(who)).astype(int),
            "chars": 1000,
            "passed": np.where(np.isin(role, ["critical", "distractor"]), "", "true"),
        }
    )
    return table.sort_values(["participant", "position"], ignore_index=True)


def planted(shares, participants=80, items=20, *, item_sd=0.3, taste_sd=0.3, seed=0):
    """Everyone rates half the items of each condition, whose typical share of a is given."""
    random = np.random.default_rng(seed)
    conditions = np.repeat(list(shares), items)
    who, item = np.nonzero(random.random((participants, len(conditions))) < 0.5)
    critical = conditions[item] != "distractor"
    log_odds = logit(np.repeat(list(shares.values()), items))
    log_odds = (log_odds + random.normal(0, item_sd, len(conditions)))[item]
    log_odds += critical * random.normal(0, taste_sd, participants)[who]
    choice = np.where(random.random(len(who)) < expit(log_odds), "a", "b")
    return pd.DataFrame(
        {"participant": who, "item": item, "condition": conditions[item], "choice": choice}
    )


def votes(count=600, systems=("ant", "bee", "cat"), *, prompts=12, voters=30, seed=0):
    """Votes with ties in LMArena's columns. Each system is 1 log-odds better than the last."""
    random = np.random.default_rng(seed)
    one = random.integers(len(systems), size=count)
    other = (one + random.integers(1, len(systems), count)) % len(systems)
    lead = other - one + random.logistic(size=count)
    return pd.DataFrame(
        {
            "question_id": random.integers(prompts, size=count),
            "model_a": np.take(systems, one),
            "model_b": np.take(systems, other),
            "winner": np.select([lead < -0.3, lead > 0.3], ["model_a", "model_b"], "tie"),
            "judge": random.integers(voters, size=count),
        }
    )


def tables_of(results):
    """The report's tables, by name."""
    blocks = (block for part in results.parts for block in part.section.blocks)
    return {block.name: block for block in blocks if isinstance(block, Table)}


def text_of(results):
    """The report's paragraphs."""
    return " ".join(str(block) for part in results.parts for block in part.section.blocks)


def write_export(folder, ratings, toml="", participants=None):
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(ratings, folder / "ratings.csv")
    (folder / "study.toml").write_text(toml, "utf-8")
    if participants is not None:
        write_csv(participants, folder / "participants.csv")
    return folder
