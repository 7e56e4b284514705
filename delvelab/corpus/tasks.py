"""Runs one function over many tasks: here, on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from delvelab.errors import UserError, needs_extra
from delvelab.workers import process_map

Task = TypeVar("Task")
Result = TypeVar("Result")


def run_all(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, scheduler: str | None
) -> Iterator[tuple[Task, Result]]:
    """Yield each task with its result, in any order."""
    if scheduler and tasks:
        yield from _on_cluster(function, tasks, scheduler)
    else:
        with process_map(min(workers, len(tasks))) as each:
            yield from zip(tasks, each(function, tasks), strict=True)


def _on_cluster(
    function: Callable[[Task], Result], tasks: Sequence[Task], scheduler: str
) -> Iterator[tuple[Task, Result]]:
    with needs_extra("cluster"):
        import distributed
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {scheduler} ({error}).") from error
    with client:
        futures = {client.submit(function, task, pure=False): task for task in tasks}
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], future.result()
