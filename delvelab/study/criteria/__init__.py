"""The kinds of criterion. Each is one object here, and one template of its name."""

from typing import Any

from delvelab.study.criteria.base import Kind, Value
from delvelab.study.criteria.comment import Comment
from delvelab.study.criteria.compare import Compare
from delvelab.study.criteria.rank import Rank
from delvelab.study.criteria.score import Score

__all__ = ["KINDS", "Kind", "Value"]

KINDS: dict[str, Kind[Any]] = {kind.name: kind for kind in (Compare(), Rank(), Score(), Comment())}
