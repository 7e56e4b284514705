"""Serving a study beside oTree, and the researcher's commands on 1,000 and 10,000 participants."""

import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks import study_otree
from benchmarks.harness import delvelab, python
from benchmarks.study_data import fill, systems_study
from delvelab.experiment import init_study
from delvelab.experiment.folder.load import load_study
from delvelab.experiment.simulation.participant import Participant
from delvelab.experiment.storage.people import find_people
from delvelab.experiment.web.markdown import render_text
from delvelab.tables import read_table, write_csv
from tests.experiment.sites import Line, Server, acknowledged_sides, crowd_of, stored_sides

AT_ONCE = 50


def run(bench):
    items = bench.reference / "delve-study/items.csv"
    init_study(bench.scratch / "plain", items)
    systems_study(bench, bench.scratch / "systems")
    for name, about in (("plain", "plain pairs"), ("systems", "systems' answers in Markdown")):
        choices(bench, bench.scratch / name, about)
    bench.row("`--help`", "command", min((delvelab("--help") for _ in range(5)), key=seconds))
    bench.row(
        "`demo --no-serve`",
        "command",
        delvelab("demo", "--no-serve", "--out", bench.scratch / "demo"),
    )
    for scale in (1, 10):
        commands(bench, items, scale)


def seconds(timing):
    return timing.seconds


def together(take):
    """Choices a second, from first arrival to last page, and the p99 wait for one in ms."""
    started = time.perf_counter()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        waits = [wait for own in pool.map(take, range(AT_ONCE)) for wait in own]
    rate = len(waits) / (time.perf_counter() - started)
    return rate, 1000 * statistics.quantiles(waits, n=100)[-1]


def choices(bench, folder, about):
    study, people = load_study(folder), []
    crowd, total = crowd_of(study), study.settings.trials.total
    with Server(folder) as server:

        def take_ours(number):
            people.append(person := Participant(crowd, number, Line(server.port)))
            person.take_study()
            return person.send.choice_seconds

        time.sleep(1)  # The address is printed before the workers are up.
        ours, our_p99 = together(take_ours)
    with crowd.database as database, database.reading() as connection:
        assert stored_sides(find_people(connection)) == acknowledged_sides(people)

    # oTree is handed the same texts, already rendered.
    show = render_text if study.settings.text_format == "markdown" else str
    shown = [item for person in people for _, item in person.own_plan()]
    pairs = [[show(item.text_a), show(item.text_b)] for item in shown]
    with study_otree.serving(folder / "otree", pairs, total, AT_ONCE) as (port, entry):

        def take_theirs(_):
            line, waits = Line(port), []
            page = study_otree.follow(line, "GET", entry)
            for _ in range(total + 3):
                started = time.perf_counter()
                page = study_otree.follow(line, "POST", page, b"choice=left")
                waits.append(time.perf_counter() - started)
            assert "OutOfRange" in page, page
            return waits[2:-1]

        theirs, their_p99 = together(take_theirs)
    bench.note(
        f"| {AT_ONCE} participants at once, {about} | choices a second | p99 wait, ms |\n"
        "| --- | --- | --- |\n"
        f"| oTree 6 | {theirs:.0f} | {their_p99:,.0f} |\n"
        f"| delvelab, all found stored | {ours:.0f} ({ours / theirs:.1f}×) | {our_p99:,.0f} |"
    )


def commands(bench, items, scale):
    home = bench.scratch / str(scale)
    home.mkdir()
    study, bank, people = home / "study", home / "bank.csv", 1000 * scale
    table = read_table(items)
    table = table.loc[table.index.repeat(10 * scale)]
    numbers = [str(number) for number in range(len(table))]
    write_csv(table.assign(item=numbers, text_a=table.text_a + numbers), bank)
    password = init_study(study, items)
    fill(study, finished=people * 9 // 10, under_way=people // 10)

    def both(job, arguments, call):
        bench.row(job, "command", delvelab(*arguments))
        function = re.findall(r"(\w+)\(", call)
        setup = f"import os, pandas; os.chdir({str(home)!r}); "
        bench.row(
            job,
            "function",
            python(f"{setup}from delvelab.experiment import {','.join(function)}", call),
        )

    size = f"{len(table):,} items"
    both(f"`init`, {size}", ["init", home / "a", "--items", bank], "init_study('b', 'bank.csv')")
    both(f"`check`, {size}", ["check", home / "a"], "check_study('b')")
    for name, *options in ["preregister"], ["deploy", "--domain", "study.example.org"]:
        timing = delvelab(name, home / "a", *options, "--out", home / name)
        bench.row(f"`{name}`, {size}", "command", timing)
    few = people // 10
    arguments = ["simulate", study, "--participants", few, "--out", home / "simulated"]
    both(f"`simulate`, {few:,} participants", arguments, f"simulate_study('study', {few})")
    size = f"{people:,} participants"
    arguments = ["export", study, "--out", home / "export"]
    both(f"`export`, {size}", arguments, "write_export(export_study('study'), 'e')")
    arguments = ["backup", study, "--out", home / "a.zip"]
    both(f"`backup`, {size}", arguments, "backup_study('study', 'b.zip')")
    arguments = ["restore", home / "a.zip", home / "c"]
    both(f"`restore`, {size}", arguments, "restore_study('b.zip', 'd')")
    dashboard(bench, study, password, size)


def dashboard(bench, study, password, size):
    with Server(study) as server, httpx.Client(base_url=server.url) as client:
        csrf = re.search(r'name="csrf" value="(.*?)"', client.get("/admin/login").text)[1]
        client.post("/admin/login", data={"csrf": csrf, "password": password})
        slowest = [
            max(client.get(path).raise_for_status().elapsed for _ in range(10)).total_seconds()
            for path in ("/admin/", "/admin/participants")
        ]
    bench.note(
        f"Dashboard with {size}, slowest of ten loads: overview {1000 * slowest[0]:.0f} ms, "
        f"list of participants {1000 * slowest[1]:.0f} ms."
    )
