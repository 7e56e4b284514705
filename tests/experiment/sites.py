"""Studies for tests: in this process on a simulated clock, or under gunicorn."""

import http.client
import itertools
import os
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import tomlkit

from delvelab.experiment.export import export_from
from delvelab.experiment.folder.load import load_study
from delvelab.experiment.simulation.participant import Crowd, Participant
from delvelab.experiment.simulation.study import Clock, sender
from delvelab.experiment.storage.database import Database
from delvelab.experiment.storage.engine import location_of
from delvelab.experiment.storage.people import find_people
from delvelab.experiment.web.app import build_app
from delvelab.experiment.web.context import live_study_of
from delvelab.study.simulated import Population, Preference
from delvelab.tables import read_table, write_csv

POPULATION = Population(Preference(), seed=1)
# Apart from the seeds of stored fixtures, whose pseudonyms would otherwise recur.
_seeds = itertools.count(1000)


def configure(folder, **changes):
    """Edit study.toml: a dict updates the section of its name, anything else sets a value."""
    path = folder / "study.toml"
    settings = tomlkit.parse(path.read_text("utf-8")).unwrap()
    for name, value in changes.items():
        settings[name] = settings[name] | value if isinstance(value, dict) else value
    path.write_text(tomlkit.dumps(settings), "utf-8")


def edit_items(folder, change):
    """Edit items.csv with a function from its table, indexed by item, to nothing."""
    table = read_table(folder / "items.csv").set_index("item")
    change(table)
    write_csv(table.reset_index(), folder / "items.csv")


def write_outputs(path, systems, prompts):
    """A table of made-up outputs in Markdown, each of which names its system and prompt."""
    rows = [
        {"system": s, "prompt": f"Question {n}?", "text": f"# Answer {n}\n\n- by **{s}**\n- `code`"}
        for s in systems
        for n in range(prompts)
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def crowd_of(study, location=None):
    return Crowd(study.settings, Database(location or location_of(study.folder)), POPULATION)


class Site:
    """The real app on a study folder."""

    def __init__(self, folder, clock=None):
        self.folder, self.clock = folder, clock or Clock()
        rng, location = random.Random(next(_seeds)), location_of(folder)
        self.app = build_app(load_study(folder), location, clock=self.clock, seeded_rng=rng)
        self.live = live_study_of(self.app)
        self.study, self.database = self.live.study, self.live.database
        self.client = self.app.test_client()
        self.crowd = Crowd(self.study.settings, self.database, POPULATION)

    def participant(self, number, manner="careful"):
        return Participant(self.crowd, number, sender(self.app), manner, self.clock.wait)

    def export(self, kind="real"):
        return export_from(self.database, self.study.settings, kind, self.clock())

    def people(self):
        with self.database.reading() as connection:
            return find_people(connection)


class Server:
    """`delvelab serve` on a free loopback port, which it keeps when started again."""

    def __init__(self, folder, log=None, env=None):
        self.folder, self.port, self.env = folder, 0, env or {}
        self.log = Path(log or folder.parent / f"server-{id(self)}.log")
        self.start()

    def start(self):
        command = [sys.executable, "-m", "delvelab", "serve", self.folder]
        command += [] if "PORT" in self.env else ["--port", str(self.port)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
                env=os.environ | self.env,
            )
        self.printed = "".join(self.process.stdout.readline() for _ in range(4))
        assert "Dashboard" in self.printed, self.log.read_text()
        self.url = re.search(r"http://[\d.]+:\d+", self.printed)[0]
        self.port = int(self.url.rpartition(":")[2])

    def kill(self):
        """kill -9, of the workers too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()


class Line:
    """A participant's connection to loopback ports, taken in turn. It retries as the page does."""

    def __init__(self, *ports, patience_s=90):
        self.connections = [http.client.HTTPConnection("127.0.0.1", p, timeout=30) for p in ports]
        self.patience_s, self.turn = patience_s, 0
        self.choice_seconds, self.faults = [], []

    def __call__(self, method, path, kind, body):
        started = time.monotonic()
        self.turn += 1
        connection = self.connections[self.turn % len(self.connections)]
        while time.monotonic() - started < self.patience_s:
            try:
                connection.request(
                    method, path, body or None, {"Content-Type": kind} if kind else {}
                )
                reply = connection.getresponse()
                content = reply.read()
                if reply.status < 500:
                    if path.endswith("/answers"):
                        self.choice_seconds.append(time.monotonic() - started)
                    return reply.status, reply.getheader("Location", ""), content
                self.faults.append(content.decode())
            except (OSError, http.client.HTTPException):
                connection.close()
                self.faults.append(None)
            time.sleep(0.25)
        raise TimeoutError(f"{method} {path}")

    def close(self):
        for connection in self.connections:
            connection.close()


def stored_sides(people):
    """For each person's address, the sides chosen, in order."""
    return {f"/run/{p.token}": [side for t in p.run.trials for side in t.as_shown] for p in people}


def acknowledged_sides(people):
    return {p.address: [answer["choice"] for answer in p.acknowledged] for p in people}
