"""Blend: the online twin, an ensemble of rule sets and recent residuals, weighed online."""

from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

import numpy as np

from streamsim.combine.ensemble import EnsembleState, RandomAMRules
from streamsim.combine.stack import (
    FEATURES,
    Stack,
    advance,
    blank_stack,
    combine,
    refit,
    stack_ticket_size,
)
from streamsim.core.layout import Layout
from streamsim.core.protocol import KERNELS, Kernels, copy, has_room, learn, predict
from streamsim.errors import InputError
from streamsim.explanation import Explanation
from streamsim.foreign import check_member
from streamsim.learner import Learner
from streamsim.twin.online import STACK, OnlineTwin
from streamsim.twin.online_kernels import (
    N_ESTIMATES,
    NEAR,
    PLAIN,
    SPREAD,
    Twin,
    learn_twin,
    predict_twin,
)

RULES = STACK + stack_ticket_size(N_ESTIMATES + 1)  # the ticket is the twin's, then the ensemble's
UNSHIFTED = 2  # in the ensemble's ticket: the stack has residuals of its own


class BlendState(NamedTuple):
    twin: Twin
    rules: EnsembleState
    stack: Stack


def predict_blend(state: BlendState, x: np.ndarray, ticket: np.ndarray) -> None:
    twin, stacked, rules = ticket[2:STACK], ticket[STACK:RULES], ticket[RULES:]
    predict_twin(state.twin, x, twin)
    predict(state.rules, x, rules)
    copy(twin[NEAR:], stacked[FEATURES:], N_ESTIMATES)
    stacked[FEATURES + N_ESTIMATES] = rules[UNSHIFTED]
    ticket[0], ticket[1] = combine(state.stack, twin[PLAIN], stacked), (twin[SPREAD] + rules[1]) / 2


def learn_blend(
    state: BlendState,
    x: np.ndarray,
    y: np.ndarray,
    weight: float,
    is_pseudo: bool,
    ticket: np.ndarray,
) -> bool:
    twin, stacked, rules = ticket[2:STACK], ticket[STACK:RULES], ticket[RULES:]
    label = np.nan if is_pseudo else y[0]
    advance(state.stack, stacked)
    if not np.isnan(label):
        refit(state.stack, twin[PLAIN], label, stacked)
    learn_twin(state.twin, x, label, twin)
    learn(state.rules, x, y, weight, is_pseudo, rules)
    return False


def blend_has_room(state: BlendState) -> bool:
    return has_room(state.rules)


KERNELS[BlendState] = Kernels(predict_blend, learn_blend, blend_has_room)


@dataclass(eq=False, repr=False)
class Blend(Learner):
    twin: OnlineTwin = field(default_factory=OnlineTwin)
    rules: RandomAMRules = field(default_factory=RandomAMRules)
    _: KW_ONLY
    seed: int = 0

    def _check(self) -> None:
        if not (isinstance(self.twin, OnlineTwin) and isinstance(self.rules, RandomAMRules)):
            raise InputError("Blend takes an OnlineTwin and a RandomAMRules")
        check_member("twin", self.twin)
        check_member("rules", self.rules)

    def _blank(self, layout: Layout) -> BlendState:
        twin, rules = self.twin.reseeded(self.seed), self.rules.reseeded(self.seed)
        return BlendState(
            twin._blank_twin(layout), rules._blank(layout), blank_stack([0.2, 0.1, 0.4], twin.stune)
        )

    def _ticket_size(self, targets: int) -> int:
        return RULES + self.rules._ticket_size(targets)
