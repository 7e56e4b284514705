"""Simulated exports, for tests and benchmarks."""

import numpy as np
import pandas as pd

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
    chance = Preference(effect).chance_of_b(role == "critical", item_z[item], taste_z[who])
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


def write_export(folder, ratings, toml="", participants=None):
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(ratings, folder / "ratings.csv")
    (folder / "study.toml").write_text(toml, "utf-8")
    if participants is not None:
        write_csv(participants, folder / "participants.csv")
    return folder
