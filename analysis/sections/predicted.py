"""The difference that a preregistration predicted. It leads the finding, and is not adjusted."""

import math

from delvelab.analysis.preference.groups import compare_shares
from delvelab.analysis.preference.shares import CellFit, Cells
from delvelab.analysis.ratings.grouping import group_by
from delvelab.analysis.sections.base import FOR_TEXT_A, TEST_HEADERS, Data, Section, cells_for_a
from delvelab.analysis.verdicts.groups import PredictedVerdict
from delvelab.display.tables import Table

ORDER = 45
TITLE = "The predicted difference"


def applies(data: Data) -> bool:
    return data.ratings.by_condition and data.plan is not None and data.plan.predicted is not None


def build(data: Data) -> Section:
    assert data.plan and data.plan.predicted
    kind, first, second = data.plan.predicted
    fit, cells = _cells(data, kind)
    if not (fit and first in cells and second in cells) or math.isnan(
        (test := fit.test(cells[first], cells[second])).p
    ):
        verdict = PredictedVerdict(kind, dict.fromkeys([first, second]), None, "", data.naming)
        return Section(TITLE, [str(verdict)], verdicts=[verdict])
    held = data.conditions.held if kind == "conditions" else data.held
    caption = f"The preregistered difference between {kind} {FOR_TEXT_A}"
    headers = [kind.removesuffix("s").capitalize(), "Against", *TEST_HEADERS]
    table = Table("predicted", caption, headers, [[first, second, *cells_for_a(test)]], labels=2)
    return Section(
        TITLE,
        [table],
        terminal=[table],
        json={"predicted": {"between": kind, "first": first, "second": second, **test.to_dict()}},
        values={"predicted": test},
        verdicts=[
            PredictedVerdict(
                kind, {n: fit.share(cells[n]) for n in (first, second)}, test, held, data.naming
            )
        ],
        methods=(
            f"The difference between the {kind} {first} and {second} was preregistered, and tested "
            "on its own."
        ),
    )


def _cells(data: Data, kind: str) -> tuple[CellFit | None, dict[str, Cells]]:
    """A fit, and the cells in it of each condition or arm."""
    if kind == "conditions":
        return data.conditions.cells, {n: [cell] for cell, n in enumerate(data.conditions.levels)}
    critical = data.ratings.critical
    if "arm" not in critical.table or not (arms := group_by(critical, "arm")).names[1:]:
        return None, {}
    found = compare_shares(arms, data.options.controls)
    return found.fit, {name: found.cells.compared(at) for at, name in enumerate(arms.names)}
