"""The OnlineTwin learner."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from streamsim.combine import stack
from streamsim.combine.stack import FEATURES, Stack, advance, blank_stack, combine, refit
from streamsim.core.draws import first_state
from streamsim.core.layout import Layout
from streamsim.core.protocol import KERNELS, Kernels, copy
from streamsim.core.scaler import blank_scaler
from streamsim.core.simd import padded
from streamsim.core.state import header, zeros
from streamsim.errors import check_range
from streamsim.explanation import Explanation
from streamsim.learner import Learner
from streamsim.twin.memory import blank_memory
from streamsim.twin.network import FIRST_BIAS, blank_like, blank_network, random_network
from streamsim.twin.online_kernels import (
    HEADER,
    N_ESTIMATES,
    NEAR,
    PLAIN,
    SPREAD,
    UNLABELED_ROWS,
    Twin,
    learn_twin,
    predict_twin,
)
from streamsim.twin.optimizers import blank_optimizer

STACK = NEAR + N_ESTIMATES + 2  # a ticket: prediction, spread, the twin's numbers, the stack's


class OnlineTwinState(NamedTuple):
    twin: Twin
    stack: Stack


def predict_online(state: OnlineTwinState, x: np.ndarray, ticket: np.ndarray) -> None:
    own, stacked = ticket[2:STACK], ticket[STACK:]
    predict_twin(state.twin, x, own)
    copy(own[NEAR:], stacked[FEATURES:], N_ESTIMATES)
    ticket[0], ticket[1] = combine(state.stack, own[PLAIN], stacked), own[SPREAD]


def learn_online(
    state: OnlineTwinState,
    x: np.ndarray,
    y: np.ndarray,
    weight: float,
    is_pseudo: bool,
    ticket: np.ndarray,
) -> bool:
    own, stacked = ticket[2:STACK], ticket[STACK:]
    label = np.nan if is_pseudo else y[0]
    advance(state.stack, stacked)
    if not np.isnan(label):
        refit(state.stack, own[PLAIN], label, stacked)
    learn_twin(state.twin, x, label, own)
    return False


def online_has_room(state: OnlineTwinState) -> bool:
    return True


KERNELS[OnlineTwinState] = Kernels(predict_online, learn_online, online_has_room)


@dataclass(eq=False, repr=False, kw_only=True)
class OnlineTwin(Learner):
    width: int = 64
    memory: int = 8192
    anchors: int = 14
    steps: int = 3
    triples: int = 8
    loops: int = 2
    loop_weight: float = 1.0
    rate: float = 0.005
    seed: int = 0
    tune: Any = (
        0.6,
        1.25,
        1,
        500,
        0.5,
        0.15,
        20,
        0.02,
        0.02,
        10,
        6,
        2,
        0.002,
        60,
        0.02,
        2,
        0.1,
        0,
        0,
        0,
    )
    mtune: Any = (3, 2.0, 0.02, 0)
    stune: Any = (0.2, 1, 0.8, 50, 0.003, 3, 0, 0)

    def _check(self) -> None:
        check_range("width", self.width, 1, 512, whole=True)
        check_range("memory", self.memory, 32, 10**6, whole=True)
        check_range("anchors", self.anchors, 1, 64, whole=True)
        check_range("steps", self.steps, 1, 1000, whole=True)
        check_range("triples", self.triples, 1, 16, whole=True)
        check_range("loops", self.loops, 0, 16, whole=True)
        check_range("loop_weight", self.loop_weight, 0, 1e4)
        check_range("rate", self.rate, 1e-6, 0.1)

    def _blank_twin(self, layout: Layout) -> Twin:
        # Only the first row's columns start with random weights, so a column that comes later
        # changes nothing until it is learned from.
        original = sum(column.is_original for column in layout.columns)
        rng = np.random.default_rng(self.seed)
        start, network = (
            random_network(original, self.width, rng),
            blank_network(layout.width, self.width),
        )
        network.first[:, :original], network.second[:] = start.first[:, :original], start.second
        network.vectors[:] = start.vectors
        network.vectors[FIRST_BIAS, : self.width] = rng.uniform(-0.1, 0.1, self.width)
        names = ("anchors", "steps", "triples", "loops", "loop_weight", "rate", "tune")
        settings = {name: getattr(self, name) for name in names}
        return Twin(
            header=header(HEADER, random=first_state(self.seed), **settings),
            scaler=blank_scaler(layout),
            memory=blank_memory(padded(self.memory), layout.width, self.mtune),
            unlabeled=zeros((UNLABELED_ROWS, layout.width)),
            network=network,
            average=blank_like(network),
            optimizer=blank_optimizer(network),
        )

    def _blank(self, layout: Layout) -> OnlineTwinState:
        return OnlineTwinState(self._blank_twin(layout), blank_stack([0.3, 0.1], self.stune))

    def _ticket_size(self, targets: int) -> int:
        return STACK + stack.stack_ticket_size(N_ESTIMATES)
