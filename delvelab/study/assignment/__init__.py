"""Who sees what: a pure function from bank, counts, weights and history to a block of trials."""

from delvelab.study.assignment.blocks import Assignment, Block, Planned
from delvelab.study.assignment.counters import CounterLookup, Tally, arm_counter, counters

__all__ = ["Assignment", "Block", "CounterLookup", "Planned", "Tally", "arm_counter", "counters"]
