"""The tutorial's own commands, at a small size, with a real model and a real browser."""

import json
import shutil
from pathlib import Path

from playwright.sync_api import expect

from delvelab.experiment.folder.load import load_study
from tests.docs.pages import ROOT, blocks, commands
from tests.experiment.screens import at_pair, begin, pick_a
from tests.experiment.sites import Server, configure

TUTORIAL = ROOT / "docs/tutorial.md"
SHORT = """
summary = "Text: {text}\\n\\nQuestion: What is the topic? Give a short answer."
abstract = "Write a single sentence on why this matters: {summary}"
"""
# Of two values for an option, the later counts.
SMALLER = {
    "corpus sample": "-n 16 --words 40-70",
    "generate abstracts": "--prompts short.toml --max-tokens 50",
    "focal overuse": "--test tokens --correction none --alpha 0.9",
    "corpus trend": "--years 2023-2025",
    "stimuli match": "--critical 6 --variants 8 --length-gap 40 --max-tokens 45",
    "stimuli select": "--critical 2",
    "init study": "--trials critical=2 --trials language=0",
    "power study": "--simulations 20",
    "simulate study": "--participants 40",
}


def take(browser):
    configure(Path("study"), exclusions={"speed_factor": 0})
    study = load_study("study")
    with Server(Path("study").absolute()) as server, browser.new_page() as page:
        begin(page, server.url)
        for position in range(1, study.settings.trials.total + 1):
            at_pair(page, position)
            if "checks that you are reading" in (text := page.text_content("#left")):
                page.click(f"button[value={'left' if 'headed Left' in text else 'right'}]")
            else:
                pick_a(page, study.items, position)
        page.get_by_role("button", name="Finish").click()
        expect(page.locator("h1")).to_have_text("Thank you")


def test_the_walk(cli, reference, browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("short.toml").write_text(SHORT)
    Path("brief.toml").write_text(*blocks(TUTORIAL, "toml"))
    for arguments in commands(TUTORIAL):
        name = " ".join(arguments[:2])
        if name == "corpus fetch":
            Path("abstracts").mkdir()
            shutil.copy(reference / "abstracts/conferences.jsonl.gz", "abstracts")
        elif name == "serve study":
            take(browser)
        else:
            said = cli(*arguments, *SMALLER.get(name, "").split()).stdout
            assert said.splitlines()[-1].startswith("Next: "), name

    mine = json.loads(Path("results/results.json").read_text())
    assert (mine["run"], mine["participants_kept"], mine["ratings_kept"]) == ("real", 1, 2)
    assert mine["primary"]["df"] == 1 and mine["primary"]["p"] >= 0.49
    simulated = json.loads(Path("simulated-results/results.json").read_text())
    assert (simulated["run"], simulated["participants_kept"]) == ("simulated", 36)
    assert simulated["primary"]["se"] > 0
