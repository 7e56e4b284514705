"""The difference that a preregistration predicted. It leads the finding, and is not adjusted."""

import math

from delvelab.analysis.preference.clustered import ALPHA
from delvelab.analysis.sections.base import Data, Section
from delvelab.analysis.sections.primary.estimates import TEST_HEADERS, cells_of
from delvelab.display.numbers import p_text, percent
from delvelab.display.tables import Table

ORDER = 45
TITLE = "The predicted difference"


def applies(data: Data) -> bool:
    return data.by_condition and data.plan is not None and data.plan.predicted is not None


def build(data: Data) -> Section:
    assert data.plan and data.plan.predicted
    kind, first, second = data.plan.predicted
    shares, test = {}, None
    if kind == "conditions":
        shares = dict(data.earlier["conditions"][["condition", "estimate"]].to_numpy())
        test = data.earlier["condition_fit"].difference(first, second)
    elif "arm_fit" in data.earlier:
        shares = dict(data.earlier["arms"]["shares"][["arm", "estimate"]].to_numpy())
        test = data.earlier["arm_fit"].difference(first, second)
    between = f"the {kind} {first} and {second}"
    if test is None or math.isnan(test.p):
        said = f"The preregistered difference between {between} cannot be tested on these ratings."
        return Section(TITLE, [said], headline=said, leads=True)
    verdict = "differed" if test.p < ALPHA else "did not differ reliably"
    caption = f"The preregistered difference between {kind} (log-odds of choosing text b)"
    headers = [kind.removesuffix("s").capitalize(), "Against", *TEST_HEADERS]
    table = Table("predicted", caption, headers, [[first, second, *cells_of(test)]], labels=2)
    return Section(
        TITLE,
        [table],
        terminal=[table],
        json={"predicted": {"between": kind, "first": first, "second": second, **vars(test)}},
        values={"predicted": test},
        headline=(
            f"In the preregistered test, {between} {verdict}: {data.text_name('a')} was chosen "
            f"{percent(shares[first])} and {percent(shares[second])} of the time "
            f"({p_text(test.p)})."
        ),
        leads=True,
        methods=f"The difference between {between} was preregistered, and tested on its own.",
    )
