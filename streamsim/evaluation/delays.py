"""Labels that arrive some rows after their inputs."""

from typing import Any

import numpy as np

from streamsim.core.engine import Engine
from streamsim.core.loop import NO_LATE_LABELS, LateLabels
from streamsim.errors import InputError


class Delays:
    """A label with delay d is learned after d more rows have been predicted."""

    def __init__(self, delay: Any, rows: int | None) -> None:
        self._delay = np.asarray(delay)
        whole = self._delay.dtype.kind in "iuf" and (self._delay % 1 == 0).all()
        if not whole or self._delay.ndim > 1 or (self._delay < 0).any():
            raise InputError("delay must be a whole number of rows, 0 or more, or one such per row")
        if self._delay.ndim and rows is not None and len(self._delay) != rows:
            raise InputError(f"{rows} rows need {rows} delays, not {len(self._delay)}")
        self._delay = np.minimum(self._delay, 2.0**60).astype(np.int64)
        self._is_instant = not self._delay.any()
        self._row = 0
        self._due: np.ndarray = np.empty(0, np.int64)
        self._x, self._y, self._tickets = (np.empty((0, 0)),) * 3

    def run(
        self, engine: Engine, X: np.ndarray, Y: np.ndarray, outputs: int, is_last: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`engine.run` on the next rows, and the labels that it was given at once.

        With `is_last`, the labels still on their way arrive after these rows.
        """
        if self._is_instant:
            return *engine.run(X, Y, outputs, NO_LATE_LABELS), Y
        start, self._row = self._row, self._row + len(X)
        delay = self._delay[start : self._row] if self._delay.ndim else np.full(len(X), self._delay)
        if len(delay) < len(X):
            raise InputError(f"the stream has more rows than the {len(self._delay)} delays")
        waits = (delay > 0) & ~np.isnan(Y).all(axis=1)
        rows, old = np.flatnonzero(waits), len(self._due)

        due = np.concatenate([self._due, start + rows + 1 + delay[rows]])
        x, y, tickets = X[rows], Y[rows], np.zeros((len(rows), engine.ticket_size))
        if old:
            x, y = np.vstack([engine.layout.widen(self._x), x]), np.vstack([self._y, y])
            tickets = np.vstack([self._tickets, tickets])
        arrives = (due <= self._row) | is_last
        order = np.flatnonzero(arrives)[np.argsort(due[arrives], kind="stable")]
        slot_of_row = np.where(waits, old + np.cumsum(waits) - 1, -1)
        late = LateLabels(
            slot_of_row, x, tickets, np.minimum(due[order] - start, len(X)), order, y[order]
        )
        at_once = np.where(waits[:, None], np.nan, Y)
        results = engine.run(X, at_once, outputs, late)
        stays = ~arrives
        self._due, self._x, self._y, self._tickets = due[stays], x[stays], y[stays], tickets[stays]
        return *results, at_once

    def finish(self, engine: Engine) -> None:
        if len(self._due):
            self.run(engine, engine.layout.widen(self._x[:0]), self._y[:0], 1, is_last=True)
