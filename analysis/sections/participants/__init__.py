"""Who took part, who was excluded and why, and what a reader should know about the data."""

from collections.abc import Iterator
from dataclasses import asdict

from delvelab.analysis.ratings.tidy import UNKNOWN
from delvelab.analysis.sections.base import Data, Section
from delvelab.analysis.sections.participants.demographics import demographics, demographics_table
from delvelab.analysis.sections.participants.flow import (
    flow_table,
    intake_of,
    occurs_in,
    ratings_per_item,
)
from delvelab.analysis.sections.participants.methods import methods
from delvelab.display.numbers import counted, listed
from delvelab.study.roles import CHECKS, RATED
from delvelab.study.settings import StudySettings
from delvelab.tables import numbers

ORDER = 70
WHOLE_STUDY = True


def applies(data: Data) -> bool:
    return True


def build(data: Data) -> Section:
    kept, screening, intake = data.ratings, data.screening, intake_of(data)
    analysed = data.people[occurs_in(data.people, kept)]
    answers = demographics(analysed, (data.settings or StudySettings()).questionnaire)
    per_item = ratings_per_item(kept)
    median_minutes = numbers(analysed, "minutes").median() if "minutes" in analysed else None
    rules, flow = _rules_sentence(data), flow_table(data, intake)
    counting = (
        " Each participant counts under the first rule that applies. Ratings are answers to "
        "critical and distractor items: check and practice trials never enter a model."
    )
    if screening.steps[-1].participants:
        counting += " The participants under too_fast are those whose every rating was too fast."
    return Section(
        "Participants",
        [
            rules + (counting if data.settings or screening.excluded else ""),
            flow,
            demographics_table(answers, kept["participant"].nunique()),
        ],
        terminal=[rules, flow],
        json={
            "critical_ratings": int(per_item.sum()),
            "distractor_ratings": len(kept) - int(per_item.sum()),
            "ratings_per_critical_item": {"mean": per_item.mean(), "sd": per_item.std()},
            "before_exclusions": asdict(intake),
            "rules": screening.rules.model_dump() | {"from": data.rules_from},
            "exclusions": {step.rule: asdict(step) for step in screening.steps},
            "excluded_participants": screening.excluded,
            "demographics": answers,
            "median_minutes": median_minutes,
        },
        values={"intake": intake, "demographics": answers},
        headline="" if len(kept) else _nothing_left(data, intake.ratings),
        methods=methods(data, intake, answers),
        notes=list(_notes(data)),
    )


def _rules_sentence(data: Data) -> str:
    """Which rules were in force, where they came from, and which the data did not allow."""
    rules = data.screening.rules.model_dump()
    on = [f"{name} = {str(value).lower()}" for name, value in rules.items() if value]
    on += ["max_fast = 0"] if rules["max_fast"] == 0 else []
    text = f"Exclusion rules: {data.rules_from}{f' ({listed(on)})' if on else ''}."
    for step in data.screening.steps:
        if step.why_not not in ("", "off"):
            text += f" The rule {step.rule} could not be applied: {step.why_not}."
    return text


def _nothing_left(data: Data, ratings: int) -> str:
    if not ratings:
        return "There is no result: the data hold check trials only."
    losses = [
        f"{counted(step.ratings, 'rating')} too fast"
        if step.rule == "too_fast"
        else f"{counted(step.participants, 'participant')} {step.description}"
        for step in data.screening.steps
        if step.participants or step.ratings
    ]
    return f"There is no result: the exclusions left no ratings ({listed(losses)})."


def _notes(data: Data) -> Iterator[str]:
    kept, trials = data.ratings, data.trials
    steps = {step.rule: step for step in data.screening.steps}
    rated, read = trials["role"].isin(RATED), data.source.ratings
    counts = {"Rows with no choice, left out as unanswered": read["y"].isna().sum()}
    if not (kept["participant"] == UNKNOWN).any():
        key = [name for name in ("participant", "item", "criterion") if name in kept]
        counts["Ratings that repeat a participant and item, all kept"] = kept.duplicated(key).sum()
    if not data.has_systems:
        spread = kept.groupby("item", observed=True)["condition"].nunique() > 1
        counts["Items that occur in several conditions, each modelled as one item"] = spread.sum()
    if data.has_texts:
        textless = (kept["text_a"] == "") | (kept["text_b"] == "")
        counts["Ratings of which a text is empty or was not found"] = textless.sum()
    if steps["too_fast"].applied:
        untimed = kept[["rt_ms", "chars"]].isna().any(axis=1).sum()
        counts["Ratings with no rt_ms or chars, which cannot count as too fast"] = untimed
    for role in ("attention", "language"):
        if steps[role].applied:
            unscored = ((trials["role"] == role) & trials["passed"].isna()).sum()
            counts[f"Trials of the role {role} with no score, which exclude nobody"] = unscored
    if "status" in data.people:
        counts["Participants still under way"] = (data.people["status"] == "under way").sum()
    yield from (f"{what}: {count:,}." for what, count in counts.items() if count)
    if kept["participant"].nunique() == 1 and not data.is_by_model:
        whose = "name no rater, so they count as" if UNKNOWN in kept["participant"].array else "are"
        yield f"The ratings {whose} one rater's, and the result speaks for that rater alone."
    has_roles = "role" in data.source.columns
    if not has_roles and not rated.all():
        yield (
            f"There is no role column. Trials that have a score or are in a condition called "
            f"{', '.join(CHECKS)} were taken as checks and left out: {(~rated).sum():,}."
        )
    if not has_roles and not data.has_systems and not trials["role"].eq("distractor").any():
        yield "There is no role column or condition called distractor, so the baseline is 50%."
    if steps["min_trials"].participants and rated.all() and not data.settings:
        yield (
            "min_trials is meant to count check trials too, and these data have none. If they "
            "were filtered already, use --no-exclusions."
        )
