"""Work spread over threads, which all stop soon after Ctrl-C or an error."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

_worker = threading.local()


def map_in_threads(
    function: Callable[[Any], Result], items: Sequence[Any], threads: int
) -> list[Result]:
    if threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    try:
        return list(pool.map(function, items))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Long work calls this now and then, because only the main thread hears Ctrl-C."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError
