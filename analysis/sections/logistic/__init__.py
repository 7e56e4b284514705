"""The logistic mixed model, as lme4 fits it, and the R script that checks it."""

import re
from functools import partial

import pandas as pd

from delvelab.analysis.mixed.failure import FitFailed
from delvelab.analysis.mixed.formula.terms import read_formula
from delvelab.analysis.mixed.result import Fit
from delvelab.analysis.ratings.models import fit
from delvelab.analysis.sections.base import Block, Data, Section, Text
from delvelab.analysis.sections.logistic.main_model import formula_and_table, model_tables
from delvelab.analysis.sections.logistic.refit import DATA, write_data, write_script
from delvelab.display.numbers import precise

ORDER = 30
TITLE = "Logistic mixed model"
# A long run of systems' terms, up to the last one.
_ELIDED = re.compile(r"(?:(?<=\+ )system_\w+ \+ ){4,}(?=system_)")


def applies(data: Data) -> bool:
    return True


def build(data: Data) -> Section:
    model, table, failure = _fitted(data)
    files = {
        "refit.R": partial(write_script, data, model, table),
        DATA: partial(write_data, data, model, table),
    }
    if model is None:
        if not data.by_condition:  # Nobody misses it beside a ranking.
            return Section(TITLE, failures={"logistic": failure})
        blocks = [Text(f"The logistic mixed model has no result. {failure}", "note")]
        return Section(TITLE, blocks, blocks, failures={"logistic": failure}, files=files)
    rows = f"{model.n:,} ratings{' without ties' * data.has_ties}"
    fitted: list[Block] = [
        Text(model.formula if data.by_condition else _ELIDED.sub("… + ", model.formula), "code"),
        f"{rows}, log-likelihood {precise(model.loglik)}",
        *model_tables(data, model, "logistic", TITLE),
        *(Text(note, "note") for note in model.notes),
    ]
    return Section(
        TITLE,
        [_relation(data), *fitted],
        terminal=fitted if data.by_condition else [],
        json={"logistic": model.to_dict()},
        values={"logistic": model},
        methods=_methods(data, model),
        files=files,
    )


def _fitted(data: Data) -> tuple[Fit | None, pd.DataFrame, str]:
    """The model, the table that it read, and why there is no model, if there is none."""
    table = data.ratings
    try:
        formula, table = formula_and_table(data)
        is_tie = table["rating"].isna() & (str(read_formula(formula).outcome) == "rating")
        if is_tie.all():
            raise FitFailed("Every rating is a tie.")
        model = fit(formula, table[~is_tie])
    except FitFailed as error:
        return None, table, str(error)
    return (None, table, model.unreliable) if model.unreliable else (model, table, "")


def _relation(data: Data) -> str:
    if not data.by_condition:
        return (
            "This model gives each system's log-odds on a typical pair of texts, without ties. "
            "The ranking averages over pairs, and has the intervals and tests."
        )
    return (
        "This model describes a typical item and participant, whereas the primary test averages "
        "over all of them and allows for having few, so the model's estimates tend to be larger "
        "and its p-values smaller."
    )


def _methods(data: Data, model: Fit) -> str:
    what = "an effect for each system and a random one for each pair of texts"
    return (
        "We also fitted a mixed-effects logistic regression by the Laplace approximation, "
        f"{model.formula if data.by_condition else f'with {what}'}"
        f"{', leaving out ties' if data.has_ties else ''}."
    ) + " That model's fit was singular." * model.singular
