"""The twin network on a stream: its estimates from anchors, and its steps on replayed rows."""

from typing import NamedTuple

import numpy as np

from streamsim._jit import inline, kernel
from streamsim.core.draws import uniform
from streamsim.core.protocol import copy
from streamsim.core.scaler import Scaler, observe, scale
from streamsim.core.simd import LANES, fma, load, padded, scratch, splat, store, total
from streamsim.core.state import record
from streamsim.twin.losses import CORNERS, twin_gradient
from streamsim.twin.matrices import TILE
from streamsim.twin.memory import (
    INVERSE_SPREAD,
    Memory,
    choose_keys,
    nearest,
    network_row,
    place_of,
    remember,
    rescale_inputs,
    size,
)
from streamsim.twin.network import LEFT, OUTPUT_WEIGHTS, RIGHT, Network, NetworkBatch, project
from streamsim.twin.optimizers import Optimizer, adamw, average_into
from streamsim.twin.pairs import differences

# What the twin writes for a row.
PLAIN, SPREAD, RISE, NEAR, NEAREST = range(5)
N_ESTIMATES = 2  # NEAR and NEAREST, which a stack weighs against PLAIN
UNLABELED_ROWS = 512

HEADER = record(
    anchors=np.int64,
    steps=np.int64,
    triples=np.int64,
    loops=np.int64,
    loop_weight=np.float64,
    rate=np.float64,
    random=np.int64,
    steps_done=np.int64,
    unlabeled=np.int64,
    refresh_at=np.int64,
    labels=np.int64,  # since the last alarm
    target_scale=np.float64,
    target_center=np.float64,
    offset=np.float64,  # the target at the center of the inputs
    error=np.float64,
    change=np.float64,
    recent_change=np.float64,
    excess=np.float64,
    calm_until=np.int64,
    alarms=np.int64,
    tune=(np.float64, 20),
)


class Twin(NamedTuple):
    header: np.ndarray
    scaler: Scaler
    memory: Memory
    unlabeled: np.ndarray
    network: Network
    average: Network  # makes the predictions
    optimizer: Optimizer


@kernel
def anchor_estimates(twin: Twin, x: np.ndarray, places: np.ndarray, estimates: np.ndarray) -> int:
    """Find the nearest anchors and their estimates for a raw row, and return their count.

    After them in `estimates` comes the row's predicted difference from the center of the inputs.
    """
    memory, width = twin.memory, twin.memory.x.shape[1]
    rows = scratch((padded(len(places) + 2, TILE), width), np.float32)
    for i in range(len(rows)):
        for j in range(0, width, LANES):
            store(rows, (i, j), splat(0.0))
    scale(twin.scaler, x, rows[0])
    network_row(memory, rows[0], rows[0])
    count = nearest(memory, rows[0], places)
    chosen = scratch(count + 1, np.int64)
    for i in range(count + 1):
        chosen[i] = i + 1  # the last is left as zeros, which is the center
        if i < count:
            network_row(memory, memory.x[places[i]], rows[i + 1])

    projected = scratch((2, len(rows), len(twin.average.second)), np.float32)
    outputs = scratch((2, count + 1), np.float32)
    project(twin.average, rows, count + 2, projected)
    differences(twin.average, projected, 0, projected, chosen, outputs)
    for i in range(count + 1):
        estimates[i] = twin.header[0].target_scale * (outputs[LEFT, i] - outputs[RIGHT, i]) / 2
        if i < count:
            estimates[i] += memory.y[places[i]]
    return count


@kernel
def predict_twin(twin: Twin, x: np.ndarray, out: np.ndarray) -> None:
    settings = twin.header[0]
    places, estimates = (
        scratch(settings.anchors, np.int64),
        scratch(settings.anchors + 1, np.float64),
    )
    count = anchor_estimates(twin, x, places, estimates)
    out[RISE] = estimates[count]
    plain = out[PLAIN] = settings.offset + estimates[count]
    near = closest = weights = scatter = 0.0
    for i in range(count):
        gap, weight = estimates[i] - plain, settings.tune[0] ** i
        near, scatter = near + gap / count, scatter + abs(gap) / count
        closest, weights = closest + weight * gap, weights + weight
    out[NEAR], out[NEAREST] = plain + near, plain + (closest / weights if count else 0.0)
    out[SPREAD] = scatter


@kernel
def refresh(twin: Twin) -> None:
    """Bring the scaling of inputs and target, and the measure of nearness, up to date."""
    settings, memory, rows = twin.header[0], twin.memory, size(twin.memory)
    settings.refresh_at = memory.header[0].added + min(max(rows // 4, 1), 1024)
    rescale_inputs(memory)

    center = deviation = 0.0
    for age in range(rows):
        center += (memory.y[place_of(memory, age)] - memory.y[place_of(memory, 0)]) / rows
    center += memory.y[place_of(memory, 0)]
    for age in range(rows):
        deviation += abs(memory.y[place_of(memory, age)] - center) / rows
    deviation *= settings.tune[1]
    settings.target_center = center
    if deviation > 0:
        # A smaller unit would need larger outputs; Adam would take long to make them, so only shrink.
        ratio = min(settings.target_scale / deviation, 2.0)
        if settings.target_scale == 0:
            ratio = 0.1
        for unit in range(len(twin.network.second)):
            twin.network.vectors[OUTPUT_WEIGHTS, unit] *= max(ratio, 0.1)
            twin.average.vectors[OUTPUT_WEIGHTS, unit] *= ratio
        settings.target_scale = deviation

    first = twin.average.first
    relevance = scratch(first.shape[1], np.float32)
    for j in range(len(relevance)):
        squares = splat(0.0)
        for unit in range(0, first.shape[2], LANES):
            left, right = load(first, (LEFT, j, unit)), load(first, (RIGHT, j, unit))
            squares = fma(left, left, fma(right, right, squares))
        relevance[j] = total(squares) ** settings.tune[2] * (memory.scaling[INVERSE_SPREAD, j] > 0)
    choose_keys(memory, relevance)


@kernel
def train(twin: Twin) -> None:
    """A few steps on replayed triples, and on loops through recent unlabeled rows."""
    settings, memory, units = twin.header[0], twin.memory, len(twin.network.second)
    tune = settings.tune
    width, rows = memory.x.shape[1], size(memory)
    loops = settings.loops if settings.unlabeled > 0 and settings.loop_weight > 0 else 0
    labeled, count = CORNERS * settings.triples, CORNERS * (settings.triples + loops)
    room = padded(count)
    batch = NetworkBatch(
        scratch((2, room, width), np.float32),
        scratch(room, np.float32),
        scratch(room, np.float32),
        scratch((3, room, units), np.float32),
        scratch((max(width, units), room), np.float32),
    )
    for example in range(count, room):  # never used, but garbage could hold slow denormals
        for j in range(0, width, LANES):
            store(batch.rows, (LEFT, example, j), splat(0.0))
            store(batch.rows, (RIGHT, example, j), splat(0.0))
    rate = settings.rate * max((1 + settings.labels / tune[3]) ** -0.5, tune[4])
    for step in range(settings.steps):
        for example in range(count):
            if example >= labeled and example % CORNERS:
                pool = min(settings.unlabeled, len(twin.unlabeled))
                source = twin.unlabeled[int(uniform(settings) * pool)]
            else:
                # Half of the draws favour recent rows, so that slow drift is followed.
                draw = uniform(settings)
                age = int(rows * (draw**3 if uniform(settings) < tune[5] else draw))
                place = place_of(memory, age if step + example > 0 else 0)
                source = memory.x[place]
                target = (memory.y[place] - settings.target_center) / settings.target_scale
                batch.targets[example] = min(max(target, -tune[6]), tune[6])
            network_row(memory, source, batch.rows[LEFT, example])
        twin_gradient(
            twin.network,
            batch,
            settings.triples,
            loops,
            settings.loop_weight,
            twin.optimizer.gradient,
        )
        settings.steps_done += 1
        adamw(twin.network, twin.optimizer, settings.steps_done, rate, tune[7])
    average_into(twin.average, twin.network, max(tune[8], tune[9] / (tune[9] + settings.labels)))


@kernel
def watch_for_drift(twin: Twin, y: float, error: float) -> None:
    """When errors stay far above their usual size, forget the rows from before they rose."""
    settings, counts = twin.header[0], twin.memory.header[0]
    tune = settings.tune
    settings.labels += 1
    change = abs(y - twin.memory.y[place_of(twin.memory, 0)])
    settings.recent_change += tune[16] * (change - settings.recent_change)
    if settings.error > 0 and settings.change > 0 and settings.labels > 30:
        # Labels that have only grown noisier are no reason to forget.
        expected = settings.error * max(settings.recent_change / settings.change, 1.0)
        settings.excess = max(settings.excess + min(error / expected, tune[10]) - tune[11], 0.0)
    if settings.excess == 0:
        settings.calm_until = counts.added
    if settings.labels > 1:
        rate = max(1 / (settings.labels - 1), tune[12])
        settings.error += rate * (error - settings.error)
        settings.change += rate * (change - settings.change)
    if settings.excess > tune[13]:
        counts.oldest = max(counts.oldest, min(settings.calm_until, counts.added))
        settings.alarms += 1
        settings.labels, settings.excess, settings.refresh_at = 1, 0.0, 0


@kernel
def learn_twin(twin: Twin, x: np.ndarray, y: float, issued: np.ndarray) -> None:
    """Learn from a true label, or with NaN from none. `issued` is what `predict_twin` wrote."""
    settings, memory = twin.header[0], twin.memory
    scaled = scratch(memory.x.shape[1], np.float32)
    if np.isnan(y):
        scale(twin.scaler, x, scaled)
        copy(scaled, twin.unlabeled[settings.unlabeled % len(twin.unlabeled)], len(scaled))
        settings.unlabeled += 1
        return
    observe(twin.scaler, x, scaled)
    watch_for_drift(twin, y, abs(y - issued[PLAIN]))
    settings.offset += max(
        settings.tune[15] / (settings.labels + settings.tune[15] - 1), settings.tune[14]
    ) * (y - issued[RISE] - settings.offset)
    remember(memory, scaled, y)
    if memory.header[0].added >= settings.refresh_at or (
        settings.target_scale == 0 and y != settings.target_center
    ):
        refresh(twin)
    if settings.target_scale > 0:
        train(twin)
