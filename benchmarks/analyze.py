"""`analyze`, beside an R script that fits the same models to the same CSV with lme4.

The script applies the exclusions and fits, but draws nothing and writes no report. Also here: a
leaderboard's worth of votes, and how often the report's sentences claim what is not there.
"""

import gc
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.estimates import TextStudy, simulate_texts
from benchmarks.ranking import Arena, simulate
from delvelab.analysis import read_ratings
from delvelab.analysis.preference.conditions import fit_conditions
from delvelab.analysis.preference.groups import compare_rankings, compare_shares
from delvelab.analysis.ratings.exclusions import NO_RULES
from delvelab.analysis.ratings.grouping import group_by
from delvelab.analysis.sections.checks.sensitivity import other_rules
from delvelab.analysis.verdicts.base import Naming
from delvelab.analysis.verdicts.preference import judge_preference
from delvelab.study.settings import Exclusions
from tests.analysis.studies import planted, simulated_ratings, votes, write_export

STUDIES = 600
R_SCRIPT = """
suppressMessages(library(lme4))
args <- commandArgs(TRUE)
all <- read.csv(args[1], fileEncoding = "UTF-8-BOM", colClasses = c(item = "character"))
choices <- read.csv(args[2], colClasses = c(attention = "logical", language = "logical"))
all$rating <- as.integer(all$choice == "b")
all$critical <- as.integer(all$role == "critical")
rated <- all$role %in% c("critical", "distractor")
failed <- if (is.null(all$passed)) FALSE else all$passed %in% c("false", "FALSE")
total <- function(x) ave(as.integer(x), all$participant, FUN = sum)
keep <- function(rules) {
  fast <- rated & all$rt_ms < rules$speed_factor * (225 + 25 * all$chars)
  rated & !fast & total(rep(1, nrow(all))) >= rules$min_trials &
    !(rules$attention & total(failed & all$role == "attention")) &
    !(rules$language & total(failed & all$role == "language")) &
    (is.na(rules$max_fast) | total(fast) <= rules$max_fast)
}
ratings <- function(kept) {
  transform(all[kept, ], condition = relevel(factor(condition), "distractor"))
}
masks <- unique(lapply(seq_len(nrow(choices)), function(i) keep(choices[i, ])))
models <- lapply(masks, function(kept) summary(glmer(
  rating ~ condition + (1 | item) + (0 + critical | participant), ratings(kept), binomial)))
kept <- ratings(masks[[1]])
linear <- summary(lmer(rating ~ condition + (1 | item), kept))
test <- chisq.test(table(kept$critical, kept$rating))
if (!is.null(kept$left)) {
  side <- summary(glmer(choice == left ~ 1 + (1 | participant), kept, binomial))
  order <- summary(glmer(rating ~ position + condition + (1 | item) + (1 | participant),
                         kept[kept$critical == 1, ], binomial))
}
cat(mean(coef(models[[1]])[-1, 1]))
"""


def careless_export(folder, participants, items):
    """A simulated study in which every exclusion rule has someone to exclude."""
    table = simulated_ratings(participants, items, seed=7)
    random = np.random.default_rng(7)
    table.loc[(table["passed"] != "") & (random.random(len(table)) < 0.05), "passed"] = "false"
    rushed = random.random(len(table)) < 0.08
    table.loc[rushed, "rt_ms"] = random.integers(500, 12_000, rushed.sum())
    last = random.integers(1, 150, participants).repeat(20)
    return write_export(folder, table[table["position"] <= last].assign(run="simulated"))


def in_r(bench, ratings, exclusions):
    """Time lme4 on the same choices of rules that the report tries."""
    trials = read_ratings(ratings)
    choices = other_rules(trials, Exclusions() if exclusions else NO_RULES, Exclusions())
    rules, script = bench.scratch / "rules.csv", bench.scratch / "peer.R"
    pd.DataFrame([choice.model_dump() for choice in choices]).to_csv(rules, index=False)
    script.write_text(R_SCRIPT)
    return harness.command("Rscript", script, ratings, rules)


def compare(bench, job, ratings, *, exclusions=True, with_peer=True):
    out = Path(tempfile.mkdtemp(dir=bench.scratch))
    peer = bench.row(job, "R with lme4", in_r(bench, ratings, exclusions)) if with_peer else None
    options = [] if exclusions else ["--no-exclusions"]
    ours = harness.delvelab("analyze", ratings, "--out", out, *options)
    bench.row(job, "delvelab analyze, with report and figures", ours, peer)
    if peer:
        fixed = json.loads((out / "results.json").read_bytes())["logistic"]["fixed"]
        estimate = np.mean([row["estimate"] for row in fixed[1:]])
        if abs(estimate - float(peer.output)) > 0.001:
            raise RuntimeError(f"{job}: the conditions' mean is {estimate}, lme4's {peer.output}.")
        call = f"analyze({str(ratings)!r}, exclusions={exclusions})"
        bench.row(
            job,
            "analysis.analyze",
            harness.python("from delvelab.analysis import analyze", call),
            peer,
        )


def false_claims(studies):
    """How often each claim is made in simulated studies with no effect of any kind."""
    shares = {"x": 0.5, "y": 0.5, "distractor": 0.5}
    gc.freeze()  # statsmodels collects garbage in every Holm correction.
    claims = []
    for seed in range(studies):
        table, random = planted(shares, items=15, seed=seed), np.random.default_rng(seed)
        # Two large countries, and several with a handful of people each.
        countries = random.choice(8, 80, p=[0.45, 0.3, 0.08, 0.05, 0.04, 0.03, 0.03, 0.02])
        people = table["participant"]
        table = table.assign(arm=people % 2, country=countries[people], topic=table["item"] % 3)
        ratings = read_ratings(table, columns={"item_set": ""})
        fitted = fit_conditions(ratings)
        verdict = judge_preference(
            ratings, fitted, fitted.primary("distractors"), "distractors", Naming()
        )
        arms, by_country, by_topic = (
            compare_shares(group_by(ratings.critical, name)) for name in ("arm", "country", "topic")
        )
        arena = simulate(Arena(5, 60, 30, 1500, 0.5, 0.4, ties=0.2), random)
        arena = read_ratings(
            arena.assign(topic=arena["item_set"] % 3, team=arena["participant"] % 2)
        )
        rankings = {name: compare_rankings(group_by(arena, name)) for name in ("topic", "team")}
        claims.append(
            {
                "a text was preferred, overall or in a condition": "preferred text" in str(verdict),
                "the design needs a check": verdict.asks_for_check,
                "the arms differed": arms.difference.p < 0.05,
                "their difference depended on the condition": arms.interaction.p < 0.05,
                "8 countries of very unequal size differed": by_country.difference.p < 0.05,
                "3 topics of items differed": by_topic.difference.p < 0.05,
                "rankings differed by topic": rankings["topic"].difference.p < 0.05,
                "rankings differed by group of raters": rankings["team"].difference.p < 0.05,
            }
        )
    return pd.DataFrame(claims).mean()


def run(bench):
    paper = bench.reference / "delve-study" / "ratings.csv"
    compare(bench, "the paper's 1,822 ratings", paper, exclusions=False)
    for participants, items in [(200, 30), (2_000, 60), (25_000, 500)]:
        export = careless_export(bench.scratch / str(participants), participants, items)
        job = f"{participants:,} simulated participants, {2 * items:,} items"
        # At the largest size lme4 would run far beyond the time that a benchmark may take.
        compare(bench, job, export / "ratings.csv", with_peer=participants <= 2_000)
    path, job = bench.scratch / "votes.csv", "1,700,000 simulated votes among 130 systems"
    table = votes(1_700_000, [f"system-{n}" for n in range(130)], prompts=1_200_000, voters=300_000)
    # Two thirds of the votes are shuffled, so that no system is unbeaten.
    shuffled = table["winner"].sample(frac=1, random_state=1).to_numpy()
    table["winner"] = table["winner"].where(table.index % 3 == 0, shuffled)
    table.to_csv(path, index=False)
    ours = harness.delvelab("analyze", path, "--out", bench.scratch / "ranked")
    bench.row(job, "delvelab analyze, with report and figures", ours)
    for form in ("score", "rank"):
        study = TextStudy(form, people=10_000, prompts=50_000, trials=20, texts=5)
        simulate_texts(study, np.random.default_rng(1)).to_csv(path, index=False)
        ours = harness.delvelab("analyze", path, "--out", bench.scratch / form)
        bench.row(f"1,000,000 simulated {form}s", "delvelab analyze, with report and figures", ours)
    rates = "; ".join(f"{claim}, {rate:.1%}" for claim, rate in false_claims(STUDIES).items())
    bench.note(f"False claims in {STUDIES:,} simulated studies with no effect: {rates}.")
