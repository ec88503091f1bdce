"""The one way in for tables."""

from collections.abc import Sequence
from os import PathLike

import pandas as pd


def read_table(
    path: str | PathLike[str],
    target: str | Sequence[str] | None = None,
    *,
    ignore: Sequence[str] = (),
) -> tuple[pd.DataFrame, pd.Series | pd.DataFrame]:
    """Read a whole table as inputs and a target, by default its last column."""
    frame = pd.read_csv(path).drop(columns=list(ignore))
    target = target or frame.columns[-1]
    X = frame.drop(columns=target)
    kinds = {name: float if X[name].dtype.kind in "biuf" else "category" for name in X}
    return X.astype(kinds), frame[target].astype(float)
