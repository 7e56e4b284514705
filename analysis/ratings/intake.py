"""Turn a table in its own shape into our columns, or stop and propose what it might mean."""

import re
from collections import Counter
from dataclasses import replace
from typing import NoReturn

import pandas as pd

from delvelab.analysis.ratings.cells import (
    Column,
    as_keywords,
    as_labels,
    faults,
    other_than,
    varies,
)
from delvelab.analysis.ratings.clues import MAX_SYSTEMS, YES, Clues, by_name
from delvelab.analysis.ratings.columns import ANSWERS, FORM, RANKS, SCORES, SYSTEMS
from delvelab.analysis.ratings.conversations import with_conversations
from delvelab.analysis.ratings.layouts import SKIP, Mapped
from delvelab.analysis.ratings.per_text import as_pairs, with_forms
from delvelab.analysis.ratings.questions import ask, column_options, value_option
from delvelab.analysis.ratings.surveys import as_survey, pattern_for
from delvelab.analysis.ratings.winners import (
    KNOWN_WORDS,
    SIDE_WORDS,
    answer_words,
    read_choices,
    read_left,
    side_named,
)
from delvelab.cli.console import quoted
from delvelab.display.numbers import counted, listed
from delvelab.errors import raise_if_problems
from delvelab.study.roles import CHECKS, DISTRACTOR, OUTCOMES
from delvelab.tables.columns import MAX_PATHS, nested_paths, with_paths
from delvelab.words.names import near_duplicate_names

MAX_ANSWER_WORDS = 9
MAX_OFFERED = 8
# Two columns of answers may be one judge's in both orders. So many suggest a survey.
MIN_QUESTIONS = 3
# An unknown answer that is this rare is proposed as a slip.
MAX_STRAY_SHARE = 0.02
_LIKELY_VALUES = {
    "tie": r"tie|draw|equal(ly)?|same|both|neither|none|no (difference|preference)",
    "a": r"left|first|x|a|(model|system|text|response|option|answer) ?1",
    "b": r"right|second|y|b|(model|system|text|response|option|answer) ?2",
    SKIP: r"skip(ped)?|unsure|not sure|don.t know|can.?n?o?t tell|error|invalid",
}
_ANY = "a/b/tie/skip"
_PRACTICE = ("practice", "practise", "warmup", "warm-up", "warm up", "training")
_IDS = {"participant": "who rated", "item_set": "the prompt", "item": "the item"}


def in_our_columns(file: Mapped, *, is_ours: bool = False, asks_ids: bool = True) -> pd.DataFrame:
    """Return the table with `choice` as a, b, tie, skip or "", or raise a question about it.

    Ranks and scores have `FORM` in its place. `is_ours` says that we wrote the file, which then
    leaves nothing open. Without `asks_ids`, nobody is asked for the raters and prompts.
    """
    table = _with_ranks_or_scores(file) if file.is_per_text else _with_choices(file, is_ours)
    if "practice" in file.table:
        table = table[~as_keywords(file.table["practice"]).isin([*YES, *_PRACTICE])]
    table = table.drop(columns=list(ANSWERS), errors="ignore")
    if not file.is_per_text:
        table = with_conversations(table, file.source)
    if not is_ours:
        file = replace(file, table=_with_roles(file, table))
        clues = Clues(_paired(file))
        if not file.is_per_text:
            _ask_about_systems(file, clues)
            _ask_about_answers(file, clues)
        _ask_about_roles(file, clues)
        if asks_ids:
            _ask_about_ids(_paired(file), clues)
        if asks_ids and file.is_per_text:
            _ask_about_trials(file, clues)
        table = file.table
    return table


def _paired(file: Mapped) -> Mapped:
    return replace(file, table=as_pairs(file.table)) if file.is_per_text else file


def _with_ranks_or_scores(file: Mapped) -> pd.DataFrame:
    if "system" not in file.table:
        options = column_options({"system": by_name("system", file.spare) or "COLUMN"})
        ask(file, "no column named system.", {"To say what wrote each text": options})
    table = with_forms(file)
    if "trial" not in table and (table[FORM] == "rank").any():
        prompts = [file.name_of(name) for name in ("item", "item_set", "prompt") if name in table]
        name = by_name("trial", file.spare) or next(iter(prompts), by_name("item_set", file.spare))
        case = "To name the column that a rater's ranks of one set of texts share"
        ask(file, "no column named trial.", {case: column_options({"trial": name or "COLUMN"})})
    return table


def _ask_about_trials(file: Mapped, clues: Clues) -> None:
    """A trial's id that several raters have may be a prompt's, or only count each one's trials."""
    is_open = file.is_open("item_set") and not {"item", "prompt"} & set(file.table)
    if is_open and {"trial", "participant"} <= set(file.table):
        name = file.name_of("trial")
        if varies(clues.codes("participant"), within=clues.codes("trial")).any():
            readings = {
                "If they then saw the same prompt": column_options({"item_set": name}),
                "If it only counts each rater's trials": column_options({"item_set": ""}),
            }
            ask(file, f"several raters have the same value of {name}.", readings)


def _with_choices(file: Mapped, is_ours: bool) -> pd.DataFrame:
    systems = {name: as_labels(file.table[name]) for name in SYSTEMS if name in file.table}
    file = replace(file, table=file.table.assign(**systems))
    left = read_left(file, is_ours=is_ours) if "left" in file.table else None
    if left is not None and not (left.isin(["a", "b", ""]).all() and (left != "").any()):
        # It holds no sides, and is refused as such unless it is mapped to something else.
        spare = sorted([*file.spare, "left"], key=lambda n: file.columns.index(file.name_of(n)))
        file, left = replace(file, spare=spare), None
    choices = read_choices(file, left, is_ours=is_ours)
    if choices is None:
        _propose(file, "no column named choice.", None, left)
    if len(unknown := other_than(choices, [*OUTCOMES, SKIP])):
        _propose(file, "some answers are unknown.", unknown, left)

    read = {"choice": choices} | ({} if left is None else {"left": left})
    return file.table.assign(**read)


def _with_roles(file: Mapped, table: pd.DataFrame) -> pd.DataFrame:
    """Without a column of roles, conditions may give them. One check's name alone may be chance."""
    if "condition" not in table:
        return table
    spellings = as_labels(table["condition"]).cat.categories
    raise_if_problems(file.source, near_duplicate_names(spellings))
    names = as_keywords(table["condition"])
    if file.theirs.get("role") == file.name_of("condition"):
        return table.drop(columns="role")
    if "role" in table:
        return table
    if not file.is_open("role"):
        return table.assign(role=names.astype("str").where(names == "distractor", "critical"))
    found = set(names.cat.categories).intersection(CHECKS)
    is_scored = "passed" in table and (as_keywords(table["passed"])[names.isin(found)] != "").any()
    if len(found) == 1 and not is_scored:
        readings = {
            "If it is a check": column_options({"role": file.name_of("condition")}),
            "If it is a condition like the others": column_options({"role": ""}),
        }
        ask(file, f"the condition {min(found)} has the name of a kind of check.", readings)
    return table


def _ask_about_systems(file: Mapped, clues: Clues) -> None:
    if all(map(file.is_open, SYSTEMS)) and (pair := clues.systems()):
        problem = f"{listed(pair)} hold the same names, and may say what wrote each text."
        systems = dict(zip(SYSTEMS, pair, strict=True))
        ids = _likely_ids(_as_if(file, systems))
        readings = {
            "If so": column_options(systems | ids),
            "If not": column_options({"system_a": ""}),
        }
        ask(file, problem, readings)
    if (found := [name for name in SYSTEMS if name in file.table]) and not found[1:]:
        other = SYSTEMS[found[0] == SYSTEMS[0]]
        readings = {
            "To name it": column_options({other: "COLUMN"}),
            "To compare a with b": column_options({found[0]: ""}),
        }
        ask(file, f"there is a {found[0]}, but no column named {other}.", readings)


def _ask_about_answers(file: Mapped, clues: Clues) -> None:
    stated = file.layout.stated
    by_side = {
        word: side for word in stated if stated[word] != "tie" and (side := side_named(word))
    }
    if by_side and file.is_open("left") and (name := clues.sides()):
        problem = f"the answers name sides, and {name} may say which text was on the left."
        options = column_options({"left": name}) + [value_option(s, w) for w, s in by_side.items()]
        readings = {"If so, leave out --value a and b and": options}
        ask(file, problem, readings | {"If not": column_options({"left": ""})})
    for name in clues.flags() if by_side and file.is_open("left") else ():
        if 0.3 < clues.share_of_yes(name) < 0.7:
            problem = (
                f"the answers name sides, and {name} may say whether the texts changed sides. If "
                "so, add a column named left that says which text stood there, a or b."
            )
            ask(file, problem, {"If not": column_options({"left": ""})})
    _ask_about_flag(file, "tie", "ties", by_name("tie", clues.flags()))
    is_blank = file.table["choice"] == ""
    is_open = "tie" not in file.theirs and file.is_open("tie") and is_blank.any()
    if is_open and not is_blank.all() and (mark := clues.tie_mark(is_blank)):
        name, value = mark
        is_flag = value.lower() in (*YES, "tie")
        problem = (
            f"{counted(int(is_blank.sum()), 'row')} without a choice, and only those rows have "
            f"{value[:60]!r} under {name}."
        )
        readings = {
            "If they are ties": column_options({"tie": name})
            if is_flag
            else [value_option("tie", "")],
            "If they are unanswered": [value_option(SKIP, "")],
        }
        ask(file, problem, readings)


def _ask_about_flag(file: Mapped, ours: str, meaning: str, name: str | None) -> None:
    if name and ours not in file.theirs and file.is_open(ours):
        readings = {"If so": column_options({ours: name}), "If not": column_options({ours: ""})}
        ask(file, f"{name} may say which rows are {meaning}.", readings)


def _ask_about_roles(file: Mapped, clues: Clues) -> None:
    """Practice, checks and distractors must not pass for critical ratings."""
    marking = by_name("practice", clues.flags()) or clues.holding(_PRACTICE)
    _ask_about_flag(file, "practice", "practice", marking)
    is_open = file.is_open("role") and file.is_open("condition")
    if is_open and (name := clues.holding([DISTRACTOR, "attention"])):
        readings = {
            "If so": column_options({"condition": name}),
            "If not": column_options({"condition": ""}),
        }
        ask(file, f"{name} may name conditions, with distractors or checks among them.", readings)


def _open_ids(file: Mapped, clues: Clues) -> dict[str, list[str]]:
    """For each id that the file lacks, the columns that could be it, if there are any."""
    table = file.table
    is_between_systems = "system_a" in table
    wanted = ["participant"]
    if "item" not in table and not is_between_systems and "text_a" not in table:
        wanted.append("item")
    if "prompt" not in table and (wanted[-1] != "item" or not file.is_open("item")):
        wanted.append("item_set")
    unknown = [ours for ours in wanted if file.is_open(ours)]
    # LMArena's question_id numbers the votes in some files, and the prompts in others.
    is_assumed = file.name_of("item_set") != "item_set" and "item_set" not in file.layout.names
    if "item_set" in wanted and is_assumed and clues.spare and table["item_set"].is_unique:
        unknown.append("item_set")
    found = {ours: clues.clusters(ours) for ours in unknown}
    if "system_b" in table and is_between_systems and (prompts := found.get("item_set")):
        # An id of the pair is a last resort, where another column could be the prompt.
        wider = [n for n in prompts if clues.holds_several_pairs(n, 0.5 * file.is_per_text)]
        if by_name("item_set", wider) or (wider and file.is_per_text):
            found["item_set"] = wider
    return {ours: names for ours, names in found.items() if names}


def _likely_ids(file: Mapped) -> dict[str, str]:
    """The open ids for which some column that could be them also has a telling name."""
    likely: dict[str, str] = {}
    clues = Clues(file)
    for ours, found in _open_ids(file, clues).items():
        if name := by_name(
            ours, [n for n in clues.fitting(ours, found) if n not in likely.values()]
        ):
            likely[ours] = name
    pairs = likely.get("item") or likely.get("item_set")
    is_open = file.is_open("item_set") and "prompt" not in file.table
    if pairs and is_open and (prompts := clues.prompts_of(pairs)):
        likely["item_set"] = prompts
    return likely


def _ask_about_ids(file: Mapped, clues: Clues) -> None:
    """Ratings that share a rater or a prompt must not pass for independent ones."""
    if not (open_ids := _open_ids(file, clues)):
        return
    guesses = _likely_ids(file)
    for ours in reversed(open_ids):
        unused = [n for n in clues.fitting(ours, open_ids[ours]) if n not in guesses.values()]
        guesses.setdefault(ours, unused[0] if unused else "")
    if not any(guesses.values()):
        guesses[next(iter(open_ids))] = "COLUMN"
    names = dict.fromkeys(name for found in open_ids.values() for name in found)
    shared = listed([f"{name} ({counted(clues.count(name), 'value')})" for name in names])
    meanings = " or ".join(f"{_IDS[ours]} ({ours})" for ours in open_ids)
    problem = (
        f"several ratings share each value of {shared}. Does one of these columns say {meanings}? "
        "The intervals must then allow for it. Check which is which in the options below."
    )
    readings = {
        "If so": column_options({ours: guesses[ours] for ours in open_ids}),
        "If not": column_options(dict.fromkeys(open_ids, "")),
    }
    ask(file, problem, readings)


def _as_if(file: Mapped, columns: dict[str, str]) -> Mapped:
    """The file as it would be with these further columns mapped."""
    table = file.table.assign(**{ours: file.table[name] for ours, name in columns.items()})
    return replace(file, table=table, spare=[n for n in file.spare if n not in columns.values()])


def _propose(
    file: Mapped, problem: str, unknown: "Column | None", left: "Column | None"
) -> NoReturn:
    """Offer all the options that the table seems to need, so that one refusal is enough."""
    columns: dict[str, str] = {}
    if all(map(file.is_open, SYSTEMS)) and (pair := Clues(file).systems()):
        columns = dict(zip(SYSTEMS, pair, strict=True))
    if unknown is None and not columns:
        _ask_if_per_text(file)
    if unknown is None and columns:
        _refuse_several_systems(file, columns["system_a"])
    if unknown is None:
        ask_if_wide(_as_if(file, columns))
    if unknown is None and len(file.table) == 1 and nested_paths(file.table):
        problem += " The file is one record, where each answer needs a row or an object of its own."
    if unknown is None:
        columns = _likely_answers(_as_if(file, columns)) | columns
    rest = _as_if(file, columns)
    words = set() if unknown is None else set(unknown.unique())
    if "choice" in columns:
        words = set(answer_words(rest.table["choice"]).cat.categories)
        words -= {*KNOWN_WORDS, *file.layout.stated, *(SIDE_WORDS if left is not None else ())}
    for name in (name for name in SYSTEMS if name in rest.table):
        words -= set(answer_words(rest.table[name]).cat.categories)
    has_sides = left is not None and bool((left == "b").any())
    if "left" not in file.table and any(map(side_named, words)) and (shown := Clues(rest).sides()):
        columns, has_sides = columns | {"left": shown}, True
    columns |= _likely_ids(_as_if(file, columns))
    for ours in ("participant", "item") if "system_a" not in rest.table else ():
        if (
            ours not in columns
            and file.is_open(ours)
            and (own := by_name(ours, _as_if(file, columns).spare))
        ):
            columns[ours] = own
    rows = [] if unknown is None else faults(unknown, "choice {!r} is not a, b or tie")
    options = column_options(columns)
    if unknown is None and not {"choice", "rank_a", "score_a"} & set(columns):
        options.insert(0, "--column choice=COLUMN")

    likely = _likely_values(words)
    if "choice" in rest.table:
        answers = answer_words(rest.table["choice"])
        shares = answers[answers != ""].value_counts(normalize=True)
        likely |= {
            w: SKIP for w in likely if likely[w] == _ANY and shares.get(w, 1) < MAX_STRAY_SHARE
        }
    by_text = options + [value_option(ours, word) for word, ours in likely.items()]
    sides = {"a": "left", "b": "right", _ANY: _ANY.replace("a/b", "left/right")}
    by_side = options + [value_option(sides.get(ours, ours), word) for word, ours in likely.items()]
    if not has_sides or by_side == by_text or any(map(side_named, likely)):
        options = by_side if has_sides else by_text
        ask(file, problem, {"If this is what the file means": options} if options else {}, rows)
    ask(file, problem, {"If the answers name sides": by_side, "If they name texts": by_text}, rows)


def _refuse_several_systems(file: Mapped, first: str) -> None:
    """Proposing two of a row's systems, as of WMT's five, would leave most answers unread."""
    if len(names := [name for name in file.spare if _stem(name) == _stem(first)]) > 2:
        problem = (
            f"no column named choice, and {listed(names, most=5)} seem to name more than two "
            "systems in a row. Reshape the file to a row for each text, with its system, its rank "
            "or score, and a trial that the texts of one row share."
        )
        ask(file, problem, {})


def _stem(name: str) -> str:
    """What the names of numbered columns have in common."""
    return re.sub(r"\d+", "0", name)


def _ask_if_per_text(file: Mapped) -> None:
    """Propose ranks or scores if one column seems to name systems, and others hold numbers."""
    spare = file.spare
    if "system_a" in file.table or any(_holds_choices(file.table[name]) for name in spare):
        return
    table = with_paths(file.table, nested_paths(file.table[spare])[:MAX_PATHS])
    paths = [name for name in table.columns if name not in file.table]
    clues = Clues(replace(file, table=table, spare=[*spare, *paths]))
    named = by_name("system", [name for name in spare if clues.count(name) <= MAX_SYSTEMS])
    system = file.theirs.get("system") or named
    amounts = [name for name in clues.amounts() if name != system]
    if not system and not {"rank", "score"} & {name.lower() for name in amounts}:
        return
    columns = {"system": system or "COLUMN"}
    if system:
        cells = file.table[system if system in file.table else "system"]
        table, others = file.table.assign(system=cells), [n for n in spare if n != system]
        columns |= _likely_ids(_paired(replace(file, table=table, spare=others, is_per_text=True)))
    readings = {}
    amounts = [name for name in amounts if name not in (*columns.values(), "trial")]
    for name in sorted(amounts, key=lambda n: not re.search("rank|score|rating", n.lower()))[
        :MAX_OFFERED
    ]:
        ours = "rank" if re.search("rank|place", name.lower()) else "score"
        meaning = "ranks, of which 1 is the best" if ours == "rank" else "scores"
        own = {ours: name} | columns
        trial = by_name("trial", [other for other in spare if other not in own.values()])
        own |= {"trial": trial} if trial and ours == "rank" else {}
        readings[f"If {name} holds {meaning}"] = column_options(own)
    if readings:
        ask(file, "no column named choice, but each row may be one text's.", readings)


def _likely_answers(file: Mapped) -> dict[str, str]:
    """The column that seems to hold the choices, or else two that hold ranks or scores."""
    few = [name for name in file.spare if Clues(file).count(name) <= MAX_ANSWER_WORDS]
    if name := by_name("choice", few) or by_name(
        "choice", file.spare if "system_a" in file.table else []
    ):
        return {"choice": name}
    for pair, word in ((RANKS, "rank"), (SCORES, "score")):
        if len(found := [name for name in file.spare if word in name.lower()]) == 2:
            return dict(zip(pair, found, strict=True))
    found = [name for name in few if _holds_choices(file.table[name])]
    return {"choice": found[0]} if found else {}


def _likely_values(words: set[str]) -> dict[str, str]:
    if words - {"1.5"} == {"1", "2"}:
        return {word: {"1": "a", "2": "b"}.get(word, "tie") for word in sorted(words)}
    return {w: _likely_value(w) for w in sorted(words)} if len(words) <= MAX_ANSWER_WORDS else {}


def _likely_value(word: str) -> str:
    spaced = word.replace("_", " ")
    fitting = [ours for ours, said in _LIKELY_VALUES.items() if re.search(rf"\b({said})\b", spaced)]
    return fitting[0] if len(fitting) == 1 else _ANY


def _holds_choices(cells: Column) -> bool:
    words = set(answer_words(cells.astype("str")).cat.categories) - {""}
    is_short = all(len(word) < 30 for word in words)
    return bool(words) and is_short and {*map(_likely_value, words)} <= {*OUTCOMES}


def ask_if_wide(file: Mapped) -> None:
    """Propose --wide if several columns hold a few answers, and are named alike or hold choices."""
    if {"choice", "item", "system_a", "text_a"} & set(file.table):
        return
    survey = as_survey(file.table[file.spare])
    words = {n: set(answer_words(c.astype("str")).cat.categories) - {""} for n, c in survey.items()}
    few = [name for name in file.spare if len(words[name]) <= MAX_ANSWER_WORDS]
    choices = set().union(*(words[name] for name in few if _holds_choices(survey[name])))
    questions = [name for name in few if words[name] & choices]
    if len(questions) < MIN_QUESTIONS:
        # Answers may be codes, which only the columns' names set apart from other numbers.
        stems = [_stem(name) for name in few]
        usual = max(stems, key=Counter(stems).__getitem__, default="")
        questions = [name for name, stem in zip(few, stems, strict=True) if stem == usual]
    answers = set().union(*(words[name] for name in questions))
    if len(questions) >= MIN_QUESTIONS and 0 < len(answers) <= MAX_ANSWER_WORDS:
        values = _likely_values(answers - {*KNOWN_WORDS, *file.layout.stated})
        options = [f"--wide {quoted(pattern_for(questions, file.spare))}"]
        options += [value_option(ours, word) for word, ours in values.items()]
        problem = (
            f"no column named choice, but {listed(questions, most=4)} seem to hold answers. If "
            "these columns are raters, reshape the file to a row for each answer."
        )
        ask(
            replace(file, table=survey),
            problem,
            {"If each is an item, and each row a person": options},
        )
