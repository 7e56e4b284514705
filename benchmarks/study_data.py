"""Studies for the benchmarks: one of chatbots' answers, and any study filled with runs."""

import secrets
import time
from dataclasses import replace

from delvelab.experiment import init_study
from delvelab.experiment.simulation.study import Clock
from delvelab.experiment.storage.people import insert_person, recount
from delvelab.experiment.storage.schema import runs
from tests.experiment.sites import Site

ORIGINALS = 30


def systems_study(bench, folder):
    """Make a study of AlpacaEval's answers in Markdown, with 20 trials like the paper's."""
    outputs = bench.reference / "alpaca-eval/outputs.jsonl.gz"
    init_study(folder, trials={"calibration": 1, "critical": 17, "attention": 2}, texts=outputs)


def fill(folder, finished=0, under_way=0):
    """Store so many people who have finished, and so many at their first pair. Returns them.

    A few are simulated through the app, and the rest are copies of those under other names.
    """
    site = Site(folder, Clock(time.time()))
    for count, is_finished in ((finished, True), (under_way, False)):
        before = len(site.people())
        for number in range(before, before + min(count, ORIGINALS)):
            person = site.participant(number)
            person.take_study(500) if is_finished else person.begin()
        originals, now = site.people()[before:], time.time()
        with site.database.writing() as connection:
            for n in range(before + len(originals), before + count):
                original = originals[n % len(originals)]
                run = replace(original.run, person_id=n + 1, session_id=f"session{n}")
                names = {"participant": f"copy{n}", "external_id": f"sim{n}"}
                copy = replace(
                    original, run=run, id=n + 1, token=secrets.token_urlsafe(24), **names
                )
                insert_person(connection, copy, site.study.settings.exclusions)
            connection.execute(runs.update().values(seen_at=now, shown_at=now - 3600))
    with site.database as database:
        with database.writing() as connection:
            recount(connection, site.study.settings.exclusions)
        return site.people()
