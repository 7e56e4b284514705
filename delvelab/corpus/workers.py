"""Runs one function over many tasks: here, on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from delvelab.errors import UserError, needs_extra

Task = TypeVar("Task")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, scheduler: str | None
) -> Iterator[tuple[Task, Result]]:
    """Yield each task with its result as it finishes."""
    if scheduler and tasks:
        yield from _on_cluster(function, tasks, scheduler)
    elif min(workers, len(tasks)) <= 1:
        yield from ((task, function(task)) for task in tasks)
    else:
        pool = ProcessPoolExecutor(min(workers, len(tasks)), initializer=_end_with_parent)
        try:
            futures = {pool.submit(function, task): task for task in tasks}
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        except BrokenProcessPool as error:
            raise UserError(
                "A worker was stopped, perhaps for want of memory. What is done is kept: "
                "run the same command again with fewer --workers."
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)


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


def _end_with_parent() -> None:
    """Stop at Ctrl-C without a traceback, and never outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
