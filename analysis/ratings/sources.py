"""Read ratings from an export, its zip file, a table of votes or a DataFrame, and pool them."""

import json
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from delvelab.analysis.ratings.cells import as_labels
from delvelab.analysis.ratings.layouts import Layout, in_our_columns
from delvelab.analysis.ratings.texts import FOUND, with_item_texts
from delvelab.analysis.ratings.tidy import LABELS, tidy_ratings
from delvelab.errors import UserError
from delvelab.study.files import ITEMS, PREREGISTRATION, SETTINGS
from delvelab.study.settings import StudySettings, read_settings
from delvelab.tables import MAX_BYTES, read_table

Origin = Path | str | pd.DataFrame
RATINGS, PARTICIPANTS, RECORD = "ratings.csv", "participants.csv", "export.record.json"
# What an export's record says about people who have no rows in it, and about interim reports.
RECORDED = ("withdrawn", "unlisted", "looks")
# The column in which pooled ratings name their source.
POOLED = "pooled"


@dataclass(frozen=True)
class Source:
    """Tidy ratings, with what was exported beside them and the files that all came from.

    `columns` are those that the ratings had before any was derived.
    """

    name: str
    ratings: pd.DataFrame
    columns: frozenset[str]
    settings: StudySettings | None = None
    participants: pd.DataFrame | None = None
    recorded: dict[str, Any] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    preregistration: bytes = b""


def read_source(origin: Origin, layout: Layout, *, strict: bool = True) -> Source:
    """Read one source. `layout` and `strict` are those of `in_our_columns`."""
    if isinstance(origin, pd.DataFrame):
        table = in_our_columns(origin, layout, strict=strict)
        return Source("table", tidy_ratings(table), frozenset(table.columns))
    path = Path(origin)
    if path.suffix.lower() == ".zip" and path.is_file():
        return _read_zip(path, layout, strict)
    file = path / RATINGS if path.is_dir() else path
    toml, people, items, record = map(file.with_name, (SETTINGS, PARTICIPANTS, ITEMS, RECORD))
    if path.is_dir() and not file.exists():
        advice = (
            "This is a study: run `delvelab export` on it, and analyze the folder that it writes."
            if toml.exists()
            else "Name a folder that `delvelab export` wrote, or a file of ratings."
        )
        raise UserError(f"{path} holds no ratings.csv. {advice}")
    table = in_our_columns(read_table(file, optional=layout.header), layout, strict=strict)
    name = file.resolve().parent.name if file.name == RATINGS else file.name.partition(".")[0]
    ratings, columns, files = tidy_ratings(table), frozenset(table.columns), [file]
    if "text_a" not in ratings and items.exists() and (toml.exists() or file.name == RATINGS):
        texts = read_table(items, optional=["item", "text_a", "text_b", "prompt"])
        ratings = with_item_texts(ratings, texts)
        files.append(items)
    if not toml.exists():
        return Source(name, ratings, columns, files=tuple(files))
    plan = file.with_name(PREREGISTRATION)
    files += [path for path in (toml, people, record, plan) if path.exists()]
    listed = (
        read_table(people, ["participant"], ["answered", "status"]) if people.exists() else None
    )
    recorded = _recorded(record) if record.exists() else {}
    planned, settings = plan.read_bytes() if plan.exists() else b"", read_settings(toml)
    return Source(name, ratings, columns, settings, listed, recorded, tuple(files), planned)


def _recorded(record: Path) -> dict[str, Any]:
    try:
        settings = json.loads(record.read_bytes())["settings"]
        return {name: settings[name] for name in RECORDED if name in settings}
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{record} is damaged. Export the study again, or remove it.") from error


def _read_zip(path: Path, layout: Layout, strict: bool) -> Source:
    """Only an export's own files are unpacked, each under its bare name."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                found = [n for n in archive.namelist() if n.rpartition("/")[2] == RATINGS]
                if len(found) != 1:
                    raise UserError(f"{path} must hold one {RATINGS}, and holds {len(found)}.")
                for name in (RATINGS, PARTICIPANTS, ITEMS, SETTINGS, RECORD, PREREGISTRATION):
                    if (member := found[0].removesuffix(RATINGS) + name) in archive.namelist():
                        if archive.getinfo(member).file_size > MAX_BYTES:
                            raise UserError(f"{path}: {name} is over {MAX_BYTES // 10**6:,} MB.")
                        Path(scratch, name).write_bytes(archive.read(member))
            source = read_source(scratch, layout, strict=strict)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise UserError(f"{path}: this is not a readable zip file ({error}).") from error
        except UserError as error:
            raise UserError(str(error).replace(scratch, str(path))) from error
    return replace(source, name=path.stem, files=(path,))


def pool(sources: Sequence[Source]) -> Source:
    """Join sources into one, with the settings of the first export among them.

    Each export numbers its own participants, so their ids gain its name. In other tables one id is
    one person. Items and item sets of one name are one, unless their texts differ.
    """
    if len(sources) == 1:
        return sources[0]
    names = [source.name for source in sources]
    if len(set(names)) < len(names):
        names = [f"{name} {place}" for place, name in enumerate(names, 1)]
    for column in ("system_a", "criterion", "arm", "strength"):
        if len({column in source.ratings for source in sources}) > 1:
            raise UserError(f"These ratings cannot be pooled: only some of them have {column}.")
    plans = {(s.settings.exclusions, s.settings.baseline) for s in sources if s.settings}
    if len(plans) > 1:
        raise UserError(
            "These exports cannot be pooled: their study.toml files differ under [exclusions] or "
            "in the baseline. Make them agree in the exports."
        )
    _refuse_repeats(sources)
    tables, people = [], []
    for name, source in zip(names, sources, strict=True):
        prefix = f"{name}/" if source.settings else ""
        ids = source.ratings["participant"].cat.rename_categories(prefix.__add__)
        # Without item sets, each item is a set of its own.
        sets = source.ratings.get("item_set", "item " + source.ratings["item"].astype("str"))
        added = {POOLED: name, FOUND: source.ratings.get(FOUND, "text_a" in source.ratings)}
        tables.append(source.ratings.assign(participant=ids, item_set=sets, **added))
        if (listed := source.participants) is not None:
            people.append(listed.assign(participant=prefix + listed["participant"]))
    ratings = pd.concat(tables, ignore_index=True)
    ratings = ratings.assign(**{n: as_labels(ratings[n]) for n in LABELS if n in ratings})
    for key, text in [("item_set", "prompt"), ("item", "text_a"), ("item", "text_b")]:
        if text in ratings and (key == "item_set" or "system_a" not in ratings):
            known = ratings[text].where(ratings[text] != "")
            differs = known.groupby(ratings[key], observed=True).transform("nunique") > 1
            for column in {key, "item"}:
                own = ratings[column].astype("str")
                ratings[column] = as_labels(own.mask(differs, ratings[POOLED] + "/" + own))
    if not any("item_set" in source.ratings for source in sources):
        del ratings["item_set"]
    if "text_a" not in ratings:
        del ratings[FOUND]
    recorded: dict[str, Any] = {}
    for key, value in (pair for source in sources for pair in source.recorded.items()):
        recorded[key] = recorded[key] + value if key in recorded else value
    return Source(
        ", ".join(names),
        ratings.fillna({"left": "", "run": "real"}),
        frozenset.union(*(source.columns for source in sources)),
        next((source.settings for source in sources if source.settings), None),
        pd.concat(people, ignore_index=True) if people else None,
        recorded,
        tuple(file for source in sources for file in source.files),
        next(filter(None, (source.preregistration for source in sources)), b""),
    )


def _refuse_repeats(sources: Sequence[Source]) -> None:
    """Refuse a file that is named twice, and two exports of one study, which share answers."""
    key = ["participant", "item", "position", "rt_ms"]
    for earlier, later in combinations(sources, 2):
        one, other = earlier.ratings, later.ratings
        is_timed = all(name in table for name in key for table in (one, other))
        if (is_timed and len(one[key].dropna().merge(other[key]))) or (
            earlier.files and later.files and earlier.files[0].samefile(later.files[0])
        ):
            raise UserError(
                f"{earlier.name} and {later.name} hold the same answers, which would count twice. "
                "Of two exports of one study, give only the later."
            )
