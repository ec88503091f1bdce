"""A progress bar that appears only on a terminal, and only once a fit proves long."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

QUIET_SECONDS = 2.0


@contextmanager
def fit_progress(networks: int, wanted: bool) -> Iterator[Callable[[Hashable, float], None]]:
    """Gives a function to call, from any thread, with a network's key and its share done."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("Training twin networks", total=networks)
    shares: dict[Hashable, float] = {}
    shown_from = time.monotonic() + QUIET_SECONDS

    def report(key: Hashable, share: float) -> None:
        shares[key] = share
        if wanted and console.is_terminal and time.monotonic() >= shown_from:
            bar.update(task, completed=sum(shares.copy().values()))
            bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
