"""A rule's predictor: a perceptron on standardized inputs, or the target's mean if that is better."""

from typing import Any

import numpy as np

from streamsim._jit import inline, kernel
from streamsim.core.simd import (
    LANES,
    Vector,
    fma,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where,
)
from streamsim.rules.state import AVERAGED, CENTER, INVERSE_SD, LEARNED, RuleSet

Z_LIMIT = 4.0
ERROR_RATE = 0.01  # errors fade by 0.99


@inline
def clip(values: Vector, limit: float) -> Vector:
    return minimum(maximum(values, -limit), limit)


@inline
def z_scores(rules: RuleSet, slot: int, x: np.ndarray, j: int) -> Vector:
    moved = load(x, j) - load(rules.scaling, (slot, CENTER, j))
    return moved * load(rules.scaling, (slot, INVERSE_SD, j))


@inline
def uses_line(head: Any) -> bool:
    return head.linear_error < head.mean_error


@inline
def recent_error(head: Any) -> float:
    return min(head.linear_error, head.mean_error)


@inline
def leaf_prediction(rules: RuleSet, slot: int, target: int, x: np.ndarray) -> float:
    head = rules.heads[slot, target]
    terms = splat(0.0)
    for j in range(0, len(x), LANES):
        z = clip(z_scores(rules, slot, x, j), Z_LIMIT)
        terms = fma(z, load(rules.weights, (slot, target, AVERAGED, j)), terms)
    line = head.averaged_bias + total(terms)
    margin = rules.header[0].tune[0] * (head.high - head.low)
    line = min(max(line, head.low - margin), head.high + margin)
    return line if uses_line(head) else head.mean


@inline
def standardize(rules: RuleSet, slot: int, x: np.ndarray, z: np.ndarray) -> float:
    """Fill z, and return its squared length."""
    squares = splat(0.0)
    for j in range(0, len(x), LANES):
        scores = clip(z_scores(rules, slot, x, j), Z_LIMIT)
        store(z, j, scores)
        squares = fma(scores, scores, squares)
    return np.float64(total(squares))


@inline
def line_values(rules: RuleSet, slot: int, target: int, z: np.ndarray) -> tuple[float, float]:
    """The outputs of the weights being learned and of their running average."""
    learned, averaged = splat(0.0), splat(0.0)
    for j in range(0, len(z), LANES):
        learned = fma(load(z, j), load(rules.weights, (slot, target, LEARNED, j)), learned)
        averaged = fma(load(z, j), load(rules.weights, (slot, target, AVERAGED, j)), averaged)
    head = rules.heads[slot, target]
    return head.bias + total(learned), head.averaged_bias + total(averaged)


@inline
def note_errors(head: Any, y: float, line: float) -> None:
    """Update what only true labels may reach: the faded errors and the target's variance."""
    head.labels += 1
    rate = ERROR_RATE if head.labels * ERROR_RATE >= 1 else 1 / head.labels
    if head.weight > 0:  # the first label has no prediction to judge
        head.mean_error += rate * (abs(y - head.mean) - head.mean_error)
        head.linear_error += rate * (abs(y - line) - head.linear_error)
        square = (y - head.mean) ** 2
        # Bounded, so that a change shows in the detector before it shows in the variance.
        bounded = min(square, 25 * head.variance) if head.variance > 0 else square
        head.variance += rate * (bounded - head.variance)


@inline
def train_leaf(
    rules: RuleSet, slot: int, target: int, z: np.ndarray, norm: float, y: float, line: float,
    weight: float,
) -> None:
    """One gradient step from the learned weights' output `line`, and one step of the mean."""
    settings, head, age = rules.header[0], rules.heads[slot, target], rules.rules[slot].age
    tune = settings.tune
    if head.weight == 0:
        head.mean = head.bias = head.averaged_bias = line = head.low = head.high = y
    head.low, head.high = min(head.low, y), max(head.high, y)
    head.weight = min(head.weight + weight, tune[1])
    head.mean += (y - head.mean) * (weight / head.weight)

    error, limit = y - line, tune[2] * head.linear_error
    if limit > 0:
        error = min(max(error, -limit), limit)
    # Dividing by the row's length keeps the step from overshooting, whatever the inputs.
    slowing = min(1 + age * settings.rate_decay, tune[3])
    step = error * (weight / (slowing * (1 / settings.rate + tune[4] * norm) + (weight - 1) * (1 + norm) * (weight > 1)))
    averaging = min(max(settings.averaging, tune[5] / (age + tune[5])) * weight, 1.0) if settings.averaging < 1 else 1.0
    head.bias += step * tune[6]
    head.averaged_bias += averaging * (head.bias - head.averaged_bias)
    for j in range(0, len(z), LANES):
        learned = fma(load(z, j), step, load(rules.weights, (slot, target, LEARNED, j)))
        averaged = load(rules.weights, (slot, target, AVERAGED, j))
        store(rules.weights, (slot, target, LEARNED, j), learned)
        store(rules.weights, (slot, target, AVERAGED, j), fma(learned - averaged, averaging, averaged))


@kernel
def rescale(rules: RuleSet, slot: int) -> None:
    """Move a rule's scaling toward its block of rows, and restate its lines in the new scaling."""
    rule = rules.rules[slot]
    tune = rules.header[0].tune
    share = rule.buffered / (rule.buffered + rule.scaled_rows)
    rule.varying = 0
    for j in range(0, rules.scaling.shape[2], LANES):
        center = load(rules.scaling, (slot, CENTER, j))
        inverse = load(rules.scaling, (slot, INVERSE_SD, j))
        peak = splat(0.0)
        for row in range(rule.buffered):
            peak = maximum(abs(load(rules.block_x, (slot, row, j)) - center), peak)
        # Differences within float32's rounding of the center are no spread at all.
        resolution = fma(abs(center), 1e-5, 1e-25)
        varies = peak > resolution
        inverse = where(varies & (inverse == 0.0), 1.0 / peak, inverse)
        rule.varying += total(where(inverse > 0.0, splat(1.0), 0.0))
        sums, squares = splat(0.0), splat(0.0)
        for row in range(rule.buffered):
            z = clip((load(rules.block_x, (slot, row, j)) - center) * inverse, tune[7])
            sums, squares = sums + z, fma(z, z, squares)
        shift = where(varies, sums * (share / rule.buffered), 0.0)
        variance = squares * (share / rule.buffered) + (1 - share) - shift * shift
        stretch = where(varies, sqrt(maximum(maximum(variance, 0.01), resolution * inverse * resolution * inverse)), 1.0)
        store(rules.scaling, (slot, CENTER, j), where(varies, center + shift / inverse, center))
        store(rules.scaling, (slot, INVERSE_SD, j), inverse / stretch)
        # Past these bounds the line was never tested, so it is not carried over exactly.
        shift, stretch = clip(shift, Z_LIMIT), minimum(stretch, tune[8])
        for target in range(rules.heads.shape[1]):
            head = rules.heads[slot, target]
            learned = load(rules.weights, (slot, target, LEARNED, j))
            averaged = load(rules.weights, (slot, target, AVERAGED, j))
            head.bias += total(learned * shift)
            head.averaged_bias += total(averaged * shift)
            store(rules.weights, (slot, target, LEARNED, j), learned * stretch)
            store(rules.weights, (slot, target, AVERAGED, j), averaged * stretch)
