"""Agreement between raters, for any study in which several rated the same item."""

import math
from functools import partial

from delvelab.analysis.preference.agreement import measure_agreement
from delvelab.analysis.sections.base import Block, Data, Section
from delvelab.display.numbers import counted, decimal, percent, span
from delvelab.display.tables import Table
from delvelab.tables import write_csv

ORDER = 60
MAX_RATERS = 200


def applies(data: Data) -> bool:
    return True


def build(data: Data) -> Section:
    found = measure_agreement(data.ratings)
    if found is None:
        why = "no item has two raters" if data.ratings.knows_raters else "the raters are not known"
        said = [] if data.trials.is_by_model else [f"Agreement cannot be measured: {why}."]
        return Section("Agreement", said)
    alpha = f"{decimal(found.alpha)} (95% CI {span(found.alpha_low, found.alpha_high)})"
    summary = (
        f"Two raters of one item agreed {percent(found.share)} of the time. Krippendorff's alpha "
        + (f"is {alpha}." if math.isfinite(found.alpha) else "is undefined: all answers are alike.")
    )
    shares = span(found.share_low, found.share_high, percent)
    rows = [
        ["Krippendorff's alpha", decimal(found.alpha), span(found.alpha_low, found.alpha_high)],
        ["pairs of raters who agree", percent(found.share), shares],
    ]
    # With only two answers, these would repeat the rows above.
    if data.ratings.has_ties:
        rows.append(["the same, without ties", percent(found.decisive_share), ""])
    if not math.isclose(found.alpha, found.ordinal_alpha):
        rows.append(["alpha, with the answers in order", decimal(found.ordinal_alpha), ""])
    raters = [
        [name, f"{ratings:,}", percent(ties), percent(agreement)]
        for name, ratings, ties, agreement in found.raters.head(MAX_RATERS).itertuples(index=False)
    ]
    cut = f" (the first {MAX_RATERS}; raters.csv has all)" if len(found.raters) > MAX_RATERS else ""
    blocks: list[Block] = [
        f"{summary} Alpha is 1 when raters always agree, and 0 when they agree no more than by "
        "chance. A low alpha does not weaken a preference: it means that a single rating says "
        "little about an item.",
        Table(
            "agreement",
            f"Agreement on the {counted(found.items, 'item')} with two raters or more",
            ["measure", "value", "95% CI"],
            rows,
        ),
        Table(
            "raters",
            f"Each rater's agreement with the others, lowest first{cut}",
            ["participant", "ratings", "ties", "agreement"],
            raters,
            folded=True,
        ),
    ]
    return Section(
        "Agreement",
        blocks,
        terminal=[summary] if not data.ratings.by_condition else [],
        json={"agreement": {name: v for name, v in vars(found).items() if name != "raters"}},
        values={"agreement": found},
        methods=(
            f"Agreement between raters, as Krippendorff's nominal alpha, was {alpha}."
            if math.isfinite(found.alpha)
            else ""
        ),
        files={"raters.csv": partial(write_csv, found.raters)},
    )
