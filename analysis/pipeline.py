"""From ratings to results: read, exclude, then run every section that applies."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
from pydantic import ValidationError

from delvelab.analysis import sections
from delvelab.analysis.mixed.formula.terms import read_formula
from delvelab.analysis.ratings.exclusions import NO_RULES, screen
from delvelab.analysis.ratings.layouts import Layout
from delvelab.analysis.ratings.selection import answered, chosen, criteria_of
from delvelab.analysis.ratings.sources import Origin, Source, pool, read_source
from delvelab.analysis.ratings.texts import FOUND, with_texts
from delvelab.analysis.ratings.tidy import SYSTEMS, UNKNOWN
from delvelab.analysis.results import Part, Results
from delvelab.analysis.sections.base import Data, Options
from delvelab.cli.console import progress
from delvelab.errors import UserError
from delvelab.study.roles import RATED, RUN_KINDS
from delvelab.study.settings import Exclusions, StudySettings

# The condition that marks a study of focal words, in which text a has them.
FOCAL_CONDITION = "delve_initial"
MODEL = "model"
MAX_JUDGES = 20


def analyze(
    source: Origin | Sequence[Origin],
    *,
    settings: StudySettings | None = None,
    participants: pd.DataFrame | None = None,
    formula: str | None = None,
    exclusions: bool = True,
    speed_factor: float | None = None,
    min_trials: int | None = None,
    max_fast: int | None = None,
    item_level: float = 0.95,
    text_a: str = "",
    text_b: str = "",
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, str | Sequence[str]] | None = None,
    texts: Path | str | Sequence[Path | str] = (),
    controls: str | Sequence[str] = (),
    words: Path | str | None = None,
    judges: Origin | Sequence[Origin] = (),
) -> Results:
    """Analyse an export (a folder or zip file), a file of ratings or a DataFrame, or pool several.

    `settings` and `participants` stand in for the exported study.toml and participants.csv. The
    exclusion rules are those of the settings, else the defaults, or none without `exclusions`;
    `speed_factor`, `min_trials` and `max_fast` then override them. `formula` replaces the main
    model. `item_level` is the level of each item's interval. `text_a` and `text_b` say in the
    report what the two texts are. `columns` maps our column names to the file's, and `values` maps
    a, b and tie to its words for them. `texts` names the files that hold the rated texts.
    `controls` are "length", "markdown" or columns, `words` is a word list or "focal", and `judges`
    are models' ratings of the same pairs. A model that fails is named in `Results.failures`; a
    mistake in the input raises `UserError`.
    """
    if not 0 < item_level < 1:
        raise UserError("The level of the items' intervals lies between 0 and 1, such as 0.95.")
    named = read_formula(formula).columns if formula is not None else []
    layout, origins = Layout(columns or {}, values or {}), _several(source)
    if not origins:
        raise UserError("Name at least one export or file of ratings.")
    read = pool([read_source(origin, layout, strict=len(origins) == 1) for origin in origins])
    judged = [read_source(origin, layout, strict=False) for origin in _several(judges)]
    text_files = [Path(path) for path in _several(texts)]
    if text_files:
        read = replace(read, ratings=with_texts(read.ratings, text_files))
    settings = settings or read.settings
    people = _people(read.participants if participants is None else participants)
    trials = _with_answers(answered(read.ratings), people, named)
    if trials.empty:
        raise UserError(f"{trials.attrs.get('source', 'The ratings')}: there are no ratings yet.")
    runs, notice = _runs(trials)
    given = {"speed_factor": speed_factor, "min_trials": min_trials, "max_fast": max_fast}
    rules, rules_from = _rules(trials, runs, settings, exclusions, given)
    screening = screen(trials, rules)
    if not (text_a or text_b) and (trials["condition"] == FOCAL_CONDITION).any():
        text_a, text_b = "with focal words", "without focal words"
    elif not (text_a or text_b) and "synonym" in trials:
        text_a, text_b = "with the focal word", "with its synonym"
    elif not (text_a or text_b) and "system_a" in trials:
        names = [trials.loc[trials["critical"] == 1, side].unique() for side in SYSTEMS]
        text_a, text_b = (f"by {own[0]}" if len(own) == 1 else "" for own in names)
    held = tuple(dict.fromkeys(_several(controls)))
    listed = None if words is None else str(words)
    options = Options(formula, item_level, text_a.strip(), text_b.strip(), held, listed)
    files = [*read.files, *text_files, *(file for each in judged for file in each.files)]
    files += [Path(listed)] if listed and Path(listed).is_file() else []
    data = Data(
        ratings=chosen(trials, screening.kept),
        trials=trials,
        screening=screening,
        people=people,
        settings=settings,
        options=options,
        source=read,
        rules_from=rules_from,
        judges=_judges(judged, text_files),
        files=tuple(dict.fromkeys(files)),
        runs=runs,
        notice=notice,
    )
    _check_options(data)
    return _run_sections(data)


def section_modules() -> list[ModuleType]:
    """Return the modules in sections/ that declare an `ORDER`, in that order."""
    names = [module.name for module in pkgutil.iter_modules(sections.__path__)]
    modules = [import_module(f"{sections.__name__}.{name}") for name in names]
    return sorted((m for m in modules if hasattr(m, "ORDER")), key=lambda module: module.ORDER)


def _run_sections(data: Data) -> Results:
    names = criteria_of(data.trials, data.settings)
    views = {name: _for_criterion(data, name) for name in names} if names[1:] else {"": data}
    modules, parts = section_modules(), []
    with progress("Analysing", len(modules)) as advance:
        for module in modules:
            is_whole = getattr(module, "WHOLE_STUDY", False)
            for criterion, view in ({"": data} if is_whole else views).items():
                can_run = is_whole or len(view.ratings) or hasattr(module, "EVEN_IF_EMPTY")
                if can_run and module.applies(view):
                    section = module.build(view)
                    view.earlier.update(section.values)
                    name = module.__name__.rpartition(".")[2]
                    parts.append(Part(name, criterion, section, is_whole))
            advance(1)
    criteria = {
        name: _results(view, [replace(p, criterion="") for p in parts if p.criterion == name], {})
        for name, view in views.items()
        if name
    }
    # One criterion's sections stay together, and those on the whole study follow them all.
    places = {name: place for place, name in enumerate([*criteria, ""])}
    return _results(data, sorted(parts, key=lambda part: places[part.criterion]), criteria)


def _results(data: Data, parts: list[Part], criteria: dict[str, Results]) -> Results:
    found = next(iter(criteria.values())).data.earlier if criteria else data.earlier
    typed = {field.name: found[field.name] for field in fields(Results)[3:] if field.name in found}
    return Results(data, parts, criteria, **typed)


def _for_criterion(data: Data, name: str) -> Data:
    def own(table: pd.DataFrame) -> pd.DataFrame:
        return chosen(table, table["criterion"] == name) if "criterion" in table else table

    judges = {judge: own(table) for judge, table in data.judges.items()}
    judges = {judge: table for judge, table in judges.items() if len(table)}
    return replace(data, ratings=own(data.ratings), judges=judges, criterion=name, earlier={})


def _several(given: object) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _check_options(data: Data) -> None:
    if data.options.formula and len(data.ratings) and not data.by_condition:
        raise UserError(
            "These ratings compare systems, which --formula cannot express. Use --control for a "
            "covariate, or `delvelab fit` for a model of your own."
        )
    for name, table in data.judges.items():
        if len(criteria_of(table, None)) > 1 and len(criteria_of(data.trials, None)) <= 1:
            raise UserError(
                f"The judge {name} answered several questions, and the people one. Have it rate "
                "this study: delvelab judge EXPORT."
            )
    if data.options.words and not data.has_texts:
        raise UserError("--words needs the rated texts. Name the file that holds them: --texts.")
    reads_texts = data.options.words or {"length", "markdown"} & set(data.options.controls)
    # A text that was not found would count as an empty one.
    if reads_texts and FOUND in data.ratings and not data.ratings[FOUND].all():
        items = data.ratings.loc[~data.ratings[FOUND], "item"]
        raise UserError(
            f"--control and --words need every rated text, but {items.nunique():,} items lack one, "
            f"such as {items.iloc[0][:100]!r}. Add the texts, or remove those ratings."
        )


def _judges(sources: list[Source], text_files: list[Path]) -> dict[str, pd.DataFrame]:
    """Each judge's ratings, by its name in `participant`, or else by that of its file."""
    judges: dict[str, pd.DataFrame] = {}
    for source in sources:
        table = answered(source.ratings)
        table = table[table["role"].isin(RATED)]
        if text_files and "text_a" not in table:
            table = with_texts(table, text_files)
        if not 0 < (count := table["participant"].nunique()) <= MAX_JUDGES:
            raise UserError(
                f"{source.name}: --judge takes the ratings of 1 to {MAX_JUDGES} models, named "
                f"under participant. These are by {count:,}."
            )
        for judge in table["participant"].unique():
            name = source.name if judge == UNKNOWN else judge
            name = f"{name} ({source.name})" if name in judges else name
            judges[name] = chosen(table, table["participant"] == judge)
            if source.settings and "choice_a_left" in table:
                judges[name].attrs["questions"] = [c.question for c in source.settings.criteria]
    return judges


def _rules(
    trials: pd.DataFrame,
    runs: tuple[str, ...],
    settings: StudySettings | None,
    exclusions: bool,
    given: dict[str, float | None],
) -> tuple[Exclusions, str]:
    """The rules to apply, and in words where they come from."""
    if not exclusions:
        base, origin = NO_RULES, "no exclusions"
    elif runs == (MODEL,):
        base, origin = NO_RULES, "none for a model's ratings"
    elif settings:
        base, origin = settings.exclusions, "study.toml"
    elif "system_a" in trials:
        base, origin = NO_RULES, "none for votes that come without a study.toml"
    elif _is_short_survey(trials):
        base, origin = Exclusions(min_trials=0), "the defaults for a short survey"
    else:
        base, origin = Exclusions(), "the defaults"
    changes = {name: value for name, value in given.items() if value is not None}
    try:
        rules = Exclusions.model_validate(base.model_dump() | changes)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{problem['loc'][0]}: {problem['msg']}.") from error
    return rules, f"{origin}, with {' and '.join(changes)} as given" if changes else origin


def _is_short_survey(trials: pd.DataFrame) -> bool:
    """Whether there are no checks, and most people have fewer trials than the default asks for.

    That default is half of the paper's design. Here it would keep only the unusual raters.
    """
    if not trials["role"].isin(RATED).all():
        return False
    answers = trials.drop_duplicates(["participant", "item"]) if "criterion" in trials else trials
    usual = answers.groupby("participant", observed=True).size().median()
    return bool(usual < Exclusions().min_trials)


def _people(participants: pd.DataFrame | None) -> pd.DataFrame:
    if participants is None or participants.empty:
        return pd.DataFrame({"participant": []}, dtype="str")
    if "participant" not in participants:
        raise UserError("The participants: no column named participant.")
    people = participants.astype({"participant": "str"})
    if (twice := people["participant"][people["participant"].duplicated()]).size:
        place = f"{people.attrs.get('source', 'The participants')}, row {twice.index[0]}"
        raise UserError(f"{place}: participant {twice.iloc[0]} is also in an earlier row.")
    return people


def _with_answers(trials: pd.DataFrame, people: pd.DataFrame, named: list[str]) -> pd.DataFrame:
    """Let a formula use the participants' columns, such as age."""
    about = people.set_index("participant")
    for name in named:
        if name not in trials and name in about:
            trials[name] = about[name].reindex(trials["participant"].astype("str")).array
    return trials


def _runs(trials: pd.DataFrame) -> tuple[tuple[str, ...], str]:
    """The kinds of run that are not real, and what everything shown must then say."""
    found = set(trials["run"].unique()) if "run" in trials else set()
    runs = tuple(kind for kind in (*RUN_KINDS, MODEL) if kind != "real" and kind in found)
    kinds = " and ".join(runs)
    if runs and found.difference(runs):
        return runs, f"These data include {kinds} runs, which are not real."
    if runs == (MODEL,):
        return runs, "Ratings by a model, not by people."
    return runs, f"{kinds.capitalize()} data: not a real result." if runs else ""
