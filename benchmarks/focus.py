"""How much reading `focus = "best"` needs to find the best system, beside other ways to draw."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
import tomlkit
from scipy.optimize import least_squares
from scipy.special import expit, ndtr, ndtri

from benchmarks.estimates import NODE_WEIGHTS, NODES
from benchmarks.harness import Bench
from delvelab import analysis, experiment
from delvelab.analysis.power import Design
from delvelab.analysis.preference import ModelMatrix, fit_clustered, fit_ranking
from delvelab.analysis.preference.leaders import focus_weights
from delvelab.study.assignment import Assignment, Tally, counters
from delvelab.study.looks import is_renewal_due
from delvelab.study.settings import StudySettings
from delvelab.study.simulated import Preference

RUNS, SYSTEMS, PROMPTS, TEXTS_EACH, LEAD, SPREAD, SURE = 300, 12, 200, 30, 0.2, 0.6, 0.9
PREFERENCE = Preference(tie_rate=0)
# The texts in a trial, how systems are drawn, and the people in each study.
WAYS = [(2, "even", 400), (2, "1 / rank", 200), (2, "best", 160)]
WAYS += [(5, "even", 200), (5, "1 / rank", 130), (5, "best", 130)]
NO_OTHERS = dict.fromkeys(["distractor", "practice", "calibration", "attention", "language"], 0)

Answer = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Given one person's systems by trial and their prompts, return rows of a, b, y and prompt."""


@dataclass(frozen=True)
class Truth:
    """The systems' centred `scores` in an endless even study, and how people `answer`."""

    scores: np.ndarray
    answer: Answer


def scores_of(a: np.ndarray, b: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the centred scores that fit these shares of b, with every pair counting alike."""
    scores = fit_clustered(ModelMatrix(b, a, None, max(a.max(), b.max()) + 1), shares).coefficients
    return scores - scores.mean()


def strengths(rng: np.random.Generator) -> np.ndarray:
    others = rng.normal(0, SPREAD, SYSTEMS - 1)
    return rng.permutation([others.max() + LEAD, *others])


def planted(rng: np.random.Generator) -> Truth:
    """Draw new systems and outputs, which people rate as in `simulate`. A pair is a rank of two."""
    merits = strengths(rng)
    outputs = merits + rng.normal(0, PREFERENCE.item_sd / 2**0.5, (PROMPTS, SYSTEMS))

    def answer(shown: np.ndarray, prompts: np.ndarray) -> np.ndarray:
        tastes = rng.normal(0, PREFERENCE.taste_sd / 2**0.5, SYSTEMS)
        appeals = outputs[prompts[:, None], shown] + tastes[shown]
        ranks = PREFERENCE.ranks(appeals, rng.exponential(size=shown.shape))
        a, b = np.triu_indices(shown.shape[1], 1)
        columns = shown[:, a], shown[:, b], ranks[:, b] < ranks[:, a], prompts.repeat(len(a))
        return np.column_stack([column.ravel() for column in columns])

    a, b = np.triu_indices(SYSTEMS, 1)
    noise = np.hypot(PREFERENCE.item_sd, PREFERENCE.taste_sd) * NODES
    shares = expit((merits[b] - merits[a])[:, None] + noise) @ NODE_WEIGHTS / NODE_WEIGHTS.sum()
    return Truth(scores_of(a, b, shares), answer)


def replayed(votes: pd.DataFrame, rng: np.random.Generator) -> Truth:
    """Answer each trial with a real vote on its systems, and pass over pairs that have none."""
    shares = votes.groupby(["a", "b"])["y"].mean().reset_index()
    rows, places = votes.to_numpy(float), votes.groupby(["a", "b"]).indices

    def answer(shown: np.ndarray, _: np.ndarray) -> np.ndarray:
        found = [places[pair] for pair in map(tuple, shown.tolist()) if pair in places]
        return rows[[own[rng.integers(len(own))] for own in found]]

    return Truth(scores_of(*(shares[name].to_numpy() for name in shares)), answer)


def real_votes(bench: Bench) -> Iterator[tuple[str, pd.DataFrame, int, int]]:
    """Yield each data set's comparisons, with a before b, its people and its replays."""
    crowd = pd.read_csv(bench.reference / "llmfao/crowd-comparisons.csv")
    ours = {"left": "system_a", "right": "system_b", "prompt": "item_set"}
    choice = crowd["winner"].replace({"left": "a", "right": "b"})
    crowd = crowd[[*ours]].rename(columns=ours).assign(choice=choice)
    for name, origin, people, replays in [
        ("gec-ranks", bench.reference / "gec-ranks/ranks.csv", 200, 150),
        ("LLMFAO", crowd, 800, 20),
    ]:
        votes = analysis.read_ratings(origin).matches
        a, b, _ = votes.systems
        columns = {"a": np.minimum(a, b), "b": np.maximum(a, b)}
        columns |= {"y": np.where(a < b, votes.y, 1 - votes.y), "prompt": votes.sets}
        yield name, pd.DataFrame(columns), people, replays


@cache
def assignment_of(systems: int, texts: int) -> Assignment:
    bank = Design((PROMPTS,), 0, 1, 0, systems=systems).bank
    trials = NO_OTHERS | {"critical": TEXTS_EACH // texts}
    return Assignment(StudySettings(texts_per_trial=texts, trials=trials), [], bank.outputs)


def deal(assignment: Assignment, tally: Tally, rng: random.Random, weights=None):
    """Return the next person's systems by trial, and their prompts."""
    items = [trial.item for trial in assignment.draw(tally, rng, weights=weights).trials]
    tally.add(counter for item in items for counter in counters(item, ""))
    shown = [[assignment.pairings.systems.index(name) for name in i.systems] for i in items]
    return np.array(shown), np.array([int(item.item_set) for item in items])


@cache
def even_plan(assignment: Assignment, people: int) -> list:
    """No answer changes an even plan, so all studies share one."""
    tally, rng = Tally(), random.Random(0)
    return [deal(assignment, tally, rng) for _ in range(people)]


def study(truth: Truth, texts: int, way: str, people: int, seed: int):
    """Return the texts read and whether the best led at each renewal, and the last intervals.

    Those are marked if they hold the truth, in the order of the estimated scores.
    """
    count = len(truth.scores)
    assignment, tally, rng = assignment_of(count, texts), Tally(), random.Random(seed)
    names, (higher, lower) = np.array(assignment.pairings.systems), np.triu_indices(count, 1)
    answers, path, weights, weighed = [], [], None, 0
    for person in range(1, people + 1):
        if way == "even":
            plan = even_plan(assignment, people)[person - 1]
        else:
            plan = deal(assignment, tally, rng, weights)
        answers.append(np.insert(truth.answer(*plan), 4, person - 1, axis=1))
        if not (is_renewal_due(person, weighed) or person == people):
            continue
        weighed, rows = person, np.concatenate(answers)
        a, b, _, prompt, who = rows.T.astype(int)
        clusters = (pd.factorize(codes)[0] for codes in (prompt, who))
        fit = fit_clustered(ModelMatrix(b, a, None, count), rows[:, 2], *clusters)
        order = np.argsort(-fit.coefficients)
        path.append((len(rows) * 2 / (texts - 1), order[0] == truth.scores.argmax()))
        if way == "best":
            differences = fit.differences(higher, lower)
            weights = focus_weights(differences.assign(higher=names[higher], lower=names[lower]))
        elif way == "1 / rank":
            weights = dict(zip(names[order], 1 / np.arange(1, count + 1), strict=True))
    scores = fit.tests(np.eye(count) - 1 / count)
    held = (scores["low"] <= truth.scores) & (truth.scores <= scores["high"])
    return np.array(path), held.to_numpy()[order]


def reading_needed(paths: np.ndarray) -> float:
    """Return the texts at which the best leads in 90% of studies, from a smoothed curve."""
    texts, led = paths.mean(axis=0).T
    root, late = np.sqrt(texts / texts[-1]), texts >= texts[-1] / 4
    # Unlike `curve_fit`, this has an answer where the best always leads, or never does.
    start, slope = least_squares(lambda c: ndtr(c[0] + c[1] * root[late]) - led[late], (0, 1)).x
    return float(texts[-1] * ((ndtri(SURE) - start) / slope) ** 2) if slope > 0 else np.inf


def measure(truths: Callable, texts: int, way: str, people: int, runs: int, seed: int) -> list[str]:
    """Return a row's cells. Every way meets the same systems."""
    each = (truths(np.random.default_rng([seed, run])) for run in range(runs))
    found = [study(truth, texts, way, people, run) for run, truth in enumerate(each)]
    paths, held = (np.array(part) for part in zip(*found, strict=True))
    again = np.random.default_rng(0).integers(runs, size=(200, runs))
    low, high = np.quantile(
        [reading_needed(paths[r]) for r in again], [0.025, 0.975], method="lower"
    )
    read, led = paths.mean(axis=0)[-1]
    needed = f"{reading_needed(paths):,.0f} ({low:,.0f} to {high:,.0f})"
    shares = [f"{share:.1%}" for share in (led, held[:, :2].mean(), held[:, 2:].mean())]
    return [str(texts), way, needed, f"{read:,.0f}", *shares]


def through_the_app(bench: Bench, runs: int, people: int = 100) -> str:
    """Run studies of pairs with `simulate_study`, and the same systems as above."""
    folder, bank = bench.scratch / "study", Design((PROMPTS,), 0, 1, 0, systems=SYSTEMS).bank
    rows = [(o.system, o.item_set, f"{o.system} on {o.item_set}") for o in bank.outputs]
    texts, trials = bench.scratch / "outputs.csv", NO_OTHERS | {"critical": TEXTS_EACH // 2}
    pd.DataFrame(rows, columns=["system", "item_set", "text"]).to_csv(texts, index=False)
    experiment.init_study(folder, texts=texts, trials=trials)
    settings = tomlkit.parse((toml := folder / "study.toml").read_text("utf-8")).unwrap()
    toml.write_text(tomlkit.dumps(settings | {"focus": "best"}), "utf-8")
    found = []
    for run in range(runs):
        merits = strengths(np.random.default_rng([1, run]))
        effects = dict(zip(bank.systems, 100 * expit(merits) - 50, strict=True))
        preference = Preference(0, tie_rate=0, effects=effects)
        export = experiment.simulate_study(
            folder, people, preference, inattentive=0, rushing=0, seed=run
        )
        table = fit_ranking(analysis.read_ratings(export.ratings)).table.set_index("system")
        best = bank.systems[merits.argmax()]
        found.append((table.index[0] == best, table["ratings"][best] / len(export.ratings)))
    led, shown = np.array(found).T
    return (
        f"Through the app, with {people} people: the best led in {led.sum():.0f} of {runs} "
        f"studies, and was in {shown.mean():.0%} of trials (even pairs: {2 / SYSTEMS:.0%})."
    )


def run(bench: Bench, runs: int = RUNS) -> None:
    def table(title: str, rows: Iterator[list[str]], width: int = 7) -> None:
        columns = ["texts a trial", "drawn", "texts needed (95% interval)", "texts read"]
        columns += ["best on top by then", "coverage, first two", "coverage, the rest"]
        lines = (f"| {' | '.join(row[:width])} |" for row in [columns, ["---"] * width, *rows])
        bench.note("\n".join([title, "", *lines]))

    table(
        f"The best of {SYSTEMS} systems, in {runs} studies.",
        (measure(planted, *way, runs, 1) for way in WAYS),
    )
    for name, votes, people, count in real_votes(bench):
        truths, ways = partial(replayed, votes), ("even", "1 / rank", "best")
        rows = (measure(truths, 2, way, people, count, 1) for way in ways)
        # Votes that are drawn again and again say nothing about coverage.
        table(f"{name}, in {count} replays.", rows, 5)
    bench.note(through_the_app(bench, runs // 100))
