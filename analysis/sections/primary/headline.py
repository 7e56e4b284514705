"""The finding in words. Each claim rests on a test of its own, besides the primary one."""

import pandas as pd
from scipy.special import expit

from delvelab.analysis.preference import Estimate
from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.ratings.choices import BASELINE
from delvelab.analysis.sections.base import Data
from delvelab.analysis.sections.primary.estimates import Conditions
from delvelab.display.numbers import listed, odds_ratio, p_text, percent, span

# A claim that nobody planned to test needs stronger evidence, or false ones would add up.
UNPLANNED_ALPHA = 0.01
MAX_NAMED = 3
CHECK_THE_DESIGN = (
    "A distractor's texts are a and b at random, so check how the items were made and the "
    "answers coded."
)


def headline(data: Data, conditions: Conditions, primary: Estimate) -> tuple[str, list[str]]:
    """Return the finding, and notes on anything odd that it does not mention."""
    critical = conditions.fit.test(conditions.weights("chance"))
    means = conditions.means
    distractors = conditions.fit.test(means[BASELINE]) if BASELINE in means else None
    overall, is_explained = _overall(data, primary, critical, distractors)
    sentences = _by_condition(data, conditions, overall, primary.p < ALPHA)
    if conditions.held:
        sentences.append(f"The comparison is made at {conditions.held}.")
    if (ties := (data.ratings["choice"] == "tie").mean()) > 0:
        sentences.append(f"Ties, {percent(ties)} of the ratings, count half for each text.")
    notes = []
    if distractors and distractors.p < UNPLANNED_ALPHA and not is_explained:
        share = _share(distractors, "a", interval=True)
        notes.append(f"On distractors, text a was chosen {share} of the time. {CHECK_THE_DESIGN}")
    return " ".join(sentences), notes


def _overall(
    data: Data, primary: Estimate, critical: Estimate, distractors: Estimate | None
) -> tuple[str, bool]:
    """The primary test in words, and whether those say that the distractors are off."""
    who, is_reliable = data.raters, primary.p < ALPHA
    leans = critical.p < ALPHA
    text = _favoured(primary if is_reliable and not leans else critical)
    name, share = data.text_name(text), _share(critical, text)
    evidence = _evidence(primary, text)
    if distractors is None or data.baseline == "chance":
        against = f"an estimated {share} of the time, against 50% by chance ({evidence})."
        if is_reliable:
            return f"{who} preferred {name}, choosing it {against}", False
        return f"Neither text was reliably preferred: {who.lower()} chose {name} {against}", False
    other = _share(distractors, text)
    against = (
        f"an estimated {share} of the time on critical items, against {other} on distractors "
        f"({evidence})."
    )
    leans_too = distractors.p < UNPLANNED_ALPHA and _favoured(distractors) == text
    if is_reliable and leans and _favoured(primary) == text:
        return f"{who} preferred {name}, choosing it {against}", False
    if leans and leans_too:
        return (
            f"{who} chose text {text} on distractors ({other}) as well as on critical items "
            f"({share}), so the preference cannot be put down to the critical texts (critical "
            f"against distractors, {evidence}). {CHECK_THE_DESIGN}"
        ), True
    if is_reliable and distractors.p < ALPHA and not leans:
        return (
            f"The critical items show no reliable preference: {who.lower()} chose {name} "
            f"{_share(critical, text, interval=True)} of the time. They differ from the "
            f"distractors ({evidence}), but it is the distractors that are off 50%, at {other}. "
            f"{CHECK_THE_DESIGN}"
        ), True
    if is_reliable:
        doubt = "" if leans else " Neither share alone differs reliably from 50%."
        return (
            f"Critical items and distractors differed: {who.lower()} chose {name} {against}{doubt}",
            False,
        )
    claim = (
        "The critical items did not differ reliably from the distractors"
        if leans
        else "Neither text was reliably preferred"
    )
    return f"{claim}: {who.lower()} chose {name} {against}", False


def _by_condition(data: Data, conditions: Conditions, overall: str, reliable: bool) -> list[str]:
    """The overall sentence, with the conditions before or after it if it would hide them."""
    if not (p := conditions.differ()) < (ALPHA if reliable else UNPLANNED_ALPHA):
        return [overall]
    each = conditions.against_half().drop(index=BASELINE, errors="ignore").dropna()
    # Adjusted as in the table of comparisons, so that the finding claims nothing that it denies.
    adjusted = conditions.comparisons("chance").query("against == '50%'").set_index("condition")
    leaning = each[adjusted["p_holm"].reindex(each.index) < ALPHA]
    sides = {"a": leaning[leaning["estimate"] < 0], "b": leaning[leaning["estimate"] > 0]}
    sides = {text: tests for text, tests in sides.items() if len(tests)}
    if len(sides) < (2 if reliable else 1):
        shares = (-each["estimate"]).map(expit).sort_values()
        low, high = (f"{percent(shares.iloc[at])} in {shares.index[at]}" for at in (0, -1))
        ranged = f"the share of text a ran from {low} to {high}"
        return [overall, f"The conditions differed ({p_text(p)}): {ranged}."]
    liked = [f"{data.text_name(text)} in {_named(tests)}" for text, tests in sides.items()]
    return [
        f"The preference depended on the condition ({p_text(p)}): {data.raters.lower()} "
        f"preferred {', but '.join(liked)}.",
        f"Averaged over the conditions, {overall[0].lower()}{overall[1:]}",
    ]


def _named(tests: pd.DataFrame) -> str:
    sizes = tests["estimate"].abs().sort_values(ascending=False)
    names = [f"{name} ({percent(expit(size))})" for name, size in sizes.items()]
    return listed(names, MAX_NAMED)


def _favoured(test: Estimate) -> str:
    return "b" if test.estimate > 0 else "a"


def _towards(test: Estimate, text: str) -> Estimate:
    if text == "b":
        return test
    return Estimate(-test.estimate, test.se, test.df, test.p, -test.high, -test.low)


def _share(test: Estimate, text: str, *, interval: bool = False) -> str:
    test = _towards(test, text)
    ends = f" (95% CI {span(test.share_low, test.share_high, percent)})" if interval else ""
    return percent(test.share) + ends


def _evidence(primary: Estimate, text: str) -> str:
    ratio, interval = odds_ratio(_towards(primary, text))
    return f"odds ratio for text {text}: {ratio}, 95% CI {interval}, {p_text(primary.p)}"
