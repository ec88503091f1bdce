"""A learner's state is a NamedTuple of arrays and other states. This is all that walks one."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

CACHE_LINE = 64


def record(**fields: Any) -> np.dtype:
    """A dtype whose elements have these attributes, compiled or not. A flag is an int64 too."""
    dtype = np.dtype((np.record, list(fields.items())))
    assert dtype.itemsize == np.dtype(list(fields.items()), align=True).itemsize, "misaligned"
    assert not set(fields) & set(dir(np.record)), "uncompiled, a method would hide that field"
    return dtype


def zeros(shape: int | tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return np.ndarray(shape, dtype, memory, start)


def header(dtype: np.dtype, **values: Any) -> np.ndarray:
    """One record, with these values and zero elsewhere: where a state keeps its scalars."""
    array = zeros(1, dtype)
    for name, value in values.items():
        array[name] = value
    return array


def arrays(state: Any, path: str = "state") -> list[tuple[str, Any]]:
    """Every array of a state, and any Python learner in it, under a dotted name."""
    if not isinstance(state, tuple):
        return [(path, state)]
    found = []
    for name, part in zip(state._fields, state, strict=True):  # type: ignore[attr-defined]
        name = f"{path}.{name}"
        found += arrays(part, name) if isinstance(part, tuple) else [(name, part)]
    return found


def fill(state: Any, saved: Mapping[str, Any]) -> None:
    """Copy each saved array into the leading corner of the state's array of that name.

    Filling a larger blank state is how a state grows and widens; filling one of the same size is
    how it is copied and loaded.
    """
    for name, array in arrays(state):
        old = saved[name]
        if not isinstance(array, np.ndarray):
            array.take_over(old)
        elif array.shape == old.shape:  # as bytes, which is many times faster for records
            array.view(np.uint8)[...] = old.view(np.uint8)
        else:
            array[tuple(map(slice, old.shape))] = old
