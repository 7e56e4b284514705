"""Numbers as a paper prints them."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

ABSENT = "–"


class LogOdds(Protocol):
    """An estimate on the log-odds scale."""

    @property
    def estimate(self) -> float: ...

    def interval(self) -> tuple[float, float]: ...


def decimal(value: float, places: int = 3) -> str:
    """Format a number with a true minus sign, or as a dash if it is not finite."""
    return f"{value:z,.{places}f}".replace("-", "−") if math.isfinite(value) else ABSENT


def two_places(value: float) -> str:
    """Format a number as `decimal` does, with two decimals."""
    return decimal(value, 2)


def precise(value: float) -> str:
    """Format a number in any unit: four decimals, or four digits where those would hide it."""
    if not value or not math.isfinite(value) or 1e-3 <= abs(value) < 1e7:
        return decimal(value, 4).replace(",", "")
    return f"{value:.3e}"


def span(low: float, high: float, form: Callable[[float], str] = decimal) -> str:
    """Format an interval as "LOW to HIGH", each end with `form`."""
    return f"{form(low)} to {form(high)}" if math.isfinite(high - low) else ABSENT


def percent(share: float) -> str:
    """Format a share between 0 and 1 as a percentage with one decimal."""
    return f"{share:.1%}" if math.isfinite(share) else ABSENT


def p_cell(p: float) -> str:
    """Format p for a table: three decimals, or more where rounding would carry it onto 0.05."""
    if math.isnan(p):
        return ABSENT
    if p < 0.001:
        return "<0.001"
    return f"{p:.5f}" if f"{p:.3f}" == "0.050" else f"{p:.3f}"


def p_text(p: float) -> str:
    """Format p for a sentence, as in "p = 0.023"."""
    return "p < 0.001" if p < 0.001 else f"p = {p_cell(p)}"


def odds_ratio(test: LogOdds) -> tuple[str, str]:
    """Format the odds ratio of an estimate in log-odds, and its 95% interval."""
    ratio, low, high = (_ratio(value) for value in (test.estimate, *test.interval()))
    return ratio, f"{low} to {high}"


def counted(count: int, noun: str) -> str:
    """Put a count before a noun whose plural ends in s, as in "1,200 ratings"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(parts: Sequence[str], most: int | None = None) -> str:
    """Join words as in "a, b and c". Past the first `most`, the others are only counted."""
    if most and len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _ratio(log_odds: float) -> str:
    if abs(log_odds) > math.log(1000):
        return ">1,000" if log_odds > 0 else "<0.001"
    ratio = math.exp(log_odds)
    return f"{ratio:.3f}" if ratio < 0.1 or 0 < abs(ratio - 1) < 0.005 else f"{ratio:.2f}"
