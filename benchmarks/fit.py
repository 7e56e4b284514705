"""`fit` beside lme4, glmmTMB, GPBoost, mixedlm and clmm, and its check on Laplace's method.

All data but the paper's are simulated.
"""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp

from benchmarks.harness import command, delvelab, peer_python, python
from delvelab.analysis import FitFailed, fit, read_ratings

CROSSED = "rating ~ condition + (1 | participant) + (1 | item)"
SLOPES = "rating ~ condition + x + (1 + x | participant) + (1 | item)"
GRADED = "grade ~ condition + (1 | participant) + (1 | item)"
PEERS = ("lme4", "glmmTMB", "GPBoost", "mixedlm")

# Each snippet gets the same table, and leaves its log-likelihood and fixed effects in `answer`.
_LOAD = """
import json, numpy as np, pandas as pd
table, formula, family = pd.read_csv({path!r}), {formula!r}, {family!r}
levels = sorted(table.condition.unique(), key=lambda level: (level != "distractor", level))
table["condition"] = pd.Categorical(table.condition, levels)
"""
_SHOW = (
    "\nprint(json.dumps({'loglik': float(answer[0]), 'estimates': np.ravel(answer[1]).tolist()}))"
)
_SNIPPETS = {
    "delvelab": (
        "from delvelab.analysis.mixed import fit",
        "model = fit(formula, table, family); answer = model.loglik, model.estimates",
    ),
    "GPBoost": (
        "import gpboost\n"
        "x = np.column_stack([np.ones(len(table)), pd.get_dummies(table.condition).iloc[:, 1:]])",
        "model = gpboost.GPModel('bernoulli_logit', table[['participant', 'item']].to_numpy())\n"
        "model.fit(table.rating.to_numpy(), x)\n"
        "answer = -model.get_current_neg_log_likelihood(), model.get_coef(format_pandas=False)",
    ),
    "mixedlm": (
        "import mixedlm",
        "model = mixedlm.glmer(formula, table, mixedlm.families.Binomial())\n"
        "answer = model.logLik(), model.beta",
    ),
}


def simulated(participants, items, each, slope_sd=0.0):
    rng = np.random.default_rng(participants + each)
    who = np.repeat(np.arange(participants), each)
    item = np.concatenate([rng.choice(items, each, replace=False) for _ in range(participants)])
    x = rng.normal(size=len(who)).round(3)
    eta = np.array([0, 0.35, -0.1])[item % 3] + slope_sd * x * rng.normal(0.5, 1, participants)[who]
    eta += rng.normal(0, 0.6, participants)[who] + rng.normal(0, 0.4, items)[item]
    return pd.DataFrame(
        {
            "participant": [f"p{number}" for number in who],
            "item": [f"i{number}" for number in item],
            "condition": np.array(["distractor", "focal", "other"])[item % 3],
            "x": x,
            "rating": rng.binomial(1, 1 / (1 + np.exp(-eta))),
            "grade": np.digitize(eta + rng.logistic(size=len(who)), [-1.5, -0.4, 0.4, 1.5]),
        }
    )


def timed(tool, path, formula, family, repeat):
    """The time of the fit alone, and its answer."""
    if tool in ("lme4", "glmmTMB", "clmm"):
        whole = command("Rscript", Path(__file__).with_suffix(".R"), tool, path, formula)
        answer = json.loads(whole.output)
        return replace(whole, seconds=answer["seconds"]), answer
    imports, statement = _SNIPPETS[tool]
    setup = _LOAD.format(path=str(path), formula=formula, family=family) + imports
    if tool == "delvelab":
        timing = python(setup, statement + _SHOW, repeat=repeat)
    else:
        interpreter = peer_python(tool.lower(), tool.lower(), "pandas")
        timing = python(setup, statement + _SHOW, repeat=repeat, interpreter=interpreter)
    return timing, json.loads(timing.output.splitlines()[-1])


def compare(bench, job, table, formula, peers, repeat=3, family="logistic"):
    """Time each tool, and return rows that say how far each peer's answer is from ours."""
    path = bench.scratch / "ratings.csv"
    table.to_csv(path, index=False)
    ours, answer = timed("delvelab", path, formula, family, repeat)
    bench.row(job, "`fit()`", ours)
    gaps = []
    for peer in peers:
        timing, theirs = timed(peer, path, formula, family, repeat if peer == "GPBoost" else 1)
        bench.row(job, peer, timing)
        widest = np.abs(np.subtract(theirs["estimates"], answer["estimates"])).max()
        gaps.append(
            f"| {job} | {peer} | {timing.seconds / ours.seconds:.1f}× | {widest:.5f} | "
            f"{theirs['loglik'] - answer['loglik']:+.4f} |"
        )
    bench.row(
        job, "`delvelab fit`", delvelab("fit", path, "--formula", formula, "--family", family)
    )
    return gaps


def exact_intercept(successes, trials):
    """The maximum-likelihood intercept with one random intercept, by dense quadrature."""
    nodes, counts = np.linspace(-7, 7, 561), np.bincount(successes, minlength=trials + 1)
    yes = np.arange(trials + 1)[:, None]

    def loss(values):
        eta = values[0] + values[1] * nodes
        terms = yes * log_expit(eta) + (trials - yes) * log_expit(-eta) - nodes**2 / 2
        return -counts @ logsumexp(terms, axis=1)

    return minimize(loss, [0, 1.5]).x[0]


def laplace_check(bench, repeats=3):
    """How far Laplace's intercept is from the exact one, where a fit is trusted and where not."""
    rng, gaps = np.random.default_rng(0), {True: [], False: []}
    designs = product((2, 3, 5, 10, 30), (1, 2, 3, 4, 6, 9), (0, 0.3, 0.8, 1.5), range(repeats))
    for trials, sd, lean, _ in designs:
        yes = rng.binomial(trials, expit(sd * rng.normal(lean, 1, 100)))
        table = pd.DataFrame({"yes": yes, "no": trials - yes, "item": range(100)})
        with suppress(FitFailed):
            model = fit("cbind(yes, no) ~ (1 | item)", table)
            gap = abs(model.estimates[0] - exact_intercept(yes, trials)) / model.fixed["se"][0]
            gaps[model.unreliable is None].append(gap)
    lines = [
        f"| {'trusted' if trusted else 'unreliable'} | {len(own)} | {np.median(own):.2f} | "
        f"{np.max(own):.2f} |"
        for trusted, own in gaps.items()
    ]
    header = "| fit | simulated studies | median gap to the exact intercept, in se | widest |"
    bench.note("\n".join([header, "|" + " --- |" * 4, *lines]))


def run(bench):
    paper = read_ratings(bench.reference / "delve-study" / "ratings.csv").frame
    paper["item"] = "i" + paper["item"].astype(str)
    gaps = compare(bench, "the paper's 1,822 ratings", paper, CROSSED, PEERS)
    gaps += compare(bench, "4,000 ratings", simulated(200, 60, 20), CROSSED, PEERS)
    gaps += compare(bench, "40,000 ratings", simulated(2000, 200, 20), CROSSED, PEERS)
    # GPBoost has no correlated slopes, so it cannot fit the same model.
    slopes, able = simulated(2000, 200, 20, 0.4), ("lme4", "glmmTMB")
    gaps += compare(bench, "40,000 ratings, random slopes", slopes, SLOPES, able)
    large = simulated(20_000, 1000, 25)
    gaps += compare(bench, "500,000 ratings", large, CROSSED, ["GPBoost"], repeat=1)
    graded = simulated(1000, 100, 20)
    gaps += compare(bench, "20,000 graded ratings", graded, GRADED, ["clmm"], family="ordinal")
    header = (
        "| job | peer | `fit()` is faster by | widest gap in an estimate | its log-likelihood |"
    )
    bench.note("\n".join([header, "|" + " --- |" * 5, *gaps]))
    laplace_check(bench)
