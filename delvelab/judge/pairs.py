"""The pairs that a model is to rate, and the scale and questions to rate them by."""

import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import comb, isqrt
from pathlib import Path

from delvelab.errors import UserError
from delvelab.study.bank import read_bank
from delvelab.study.files import ITEMS, OUTPUTS, SETTINGS
from delvelab.study.items import MAX_ITEMS, Item, read_items
from delvelab.study.outputs import Output, drawn_item
from delvelab.study.roles import RATED
from delvelab.study.settings import StudySettings, read_settings

NEUTRAL_QUESTION = "Which text is better?"


@dataclass(frozen=True)
class Pairs:
    """Critical and distractor `items`, the `settings` that concern a model, and their `files`."""

    items: list[Item]
    settings: StudySettings
    files: tuple[Path, ...] = ()


def read_pairs(
    path: Path | str,
    *,
    points: int | None = None,
    question: str | None = None,
    max_pairs: int | None = None,
    seed: int = 42,
) -> Pairs:
    """Read the pairs of a study folder, an export or an items file.

    A study of systems gives every pair of different outputs for one prompt. `points` and
    `question` replace the study's scale and criteria, and `max_pairs` takes a random sample.
    """
    path = Path(path)
    outputs: list[Output] = []
    kept: dict[str, object] = {"wording": {"question": NEUTRAL_QUESTION}}
    if not path.is_dir():
        items, files = read_items(path), [path]
    elif (path / ITEMS).is_file():
        bank = read_bank(path)
        items, outputs = bank.items, bank.outputs
        files = [file for name in (ITEMS, OUTPUTS, SETTINGS) if (file := path / name).is_file()]
    else:
        raise UserError(f"{path} holds no {ITEMS}. Name a study, an export or a file of items.")
    if path / SETTINGS in files:
        # These go into an export, so completion codes and the like are left behind.
        names = ["title", "points", "text_format", "baseline", "text_a", "text_b", "criterion"]
        public = dict.fromkeys(names, True)
        kept = read_settings(path / SETTINGS).model_dump(include=public | {"wording": {"question"}})
    if points:
        kept["points"] = points
    if question and question.strip():
        kept |= {"wording": {"question": question}, "criterion": ()}
    settings = StudySettings.model_validate(
        kept | {"questionnaire": (), "exclusions": {"min_trials": 0}}
    )
    rated = [item for item in items if item.role in RATED]
    if not (chosen := _sample(rated, outputs, max_pairs, seed)):
        is_export = (path / "ratings.csv").is_file()
        advice = " Nobody has rated any yet: to judge them all, name the study's folder."
        raise UserError(f"{path} has no critical or distractor pairs.{advice * is_export}")
    return Pairs(chosen, settings, tuple(files))


def _sample(
    items: list[Item], outputs: Sequence[Output], most: int | None, seed: int
) -> list[Item]:
    """Number all pairs and draw numbers, since many systems make too many pairs to list."""
    by_set = defaultdict(list)
    for output in outputs:
        by_set[output.item_set].append(output)
    groups = list(by_set.values())
    starts = list(accumulate((comb(len(group), 2) for group in groups), initial=len(items)))
    count = min(starts[-1], most or starts[-1])
    if count > MAX_ITEMS:
        raise UserError(
            f"There are {count:,} pairs, where the limit is {MAX_ITEMS:,}. "
            "Judge a random sample of them with --max-pairs."
        )
    chosen = []
    for number in sorted(random.Random(seed).sample(range(starts[-1]), count)):
        if number < len(items):
            chosen.append(items[number])
            continue
        place = bisect_right(starts, number) - 1
        # Within a set, the pairs of outputs are numbered (0, 1), (0, 2), (1, 2), (0, 3) and so on.
        within = number - starts[place]
        later = (1 + isqrt(1 + 8 * within)) // 2
        one, other = groups[place][within - comb(later, 2)], groups[place][later]
        if one.text != other.text:
            chosen.append(drawn_item([one, other]))
    return chosen
