"""What DATA means on the command line: a file, a generator or a named data set."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from streamsim.data.generators import GENERATORS
from streamsim.data.options import ReadOptions
from streamsim.data.reader import read_table


class Dataset(NamedTuple):
    name: str
    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    summary: str


def load_dataset(spec: str, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008
    name, _, rows = spec.partition(":")
    if name in GENERATORS:
        X, y = GENERATORS[name](int(rows)) if rows else GENERATORS[name]()
    else:
        name = Path(spec).name.split(".")[0]
        target = options.targets[0] if len(options.targets) == 1 else list(options.targets)
        X, y = read_table(spec, target, ignore=options.ignore)
    return Dataset(name, X, y, f"{name}: {len(X):,} rows")
