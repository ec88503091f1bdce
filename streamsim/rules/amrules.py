"""The AMRules learner."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from streamsim.core.layout import Layout
from streamsim.core.scaler import blank_scaler
from streamsim.errors import check_choice, check_range
from streamsim.learner import Learner
from streamsim.rules.kernels import AMRulesState, rule_ticket_size
from streamsim.rules.state import SETTINGS, RuleSet, blank_rule_set

PUBLISHED = {
    "grace": 200,
    "delta": 1e-7,
    "tie": 0.05,
    "min_gain": 0.0,
    "residual_share": 0.0,
    "keep_both": False,
    "rate": 0.025,
    "rate_decay": 0.001,
    "averaging": 1.0,
    "level_rate": 0.0,
    "drift_threshold": 35.0,
    "anomaly_threshold": -0.75,
    "trust_pseudo_labels": True,
}


@dataclass(eq=False, repr=False, kw_only=True)
class AMRules(Learner):
    grace: int = 96
    delta: float = 0.01
    tie: float = 0.1
    min_gain: float = 10.0
    residual_share: float = 0.5
    keep_both: bool = True
    ordered: bool = True
    max_rules: int = 128
    rate: float = 0.05
    rate_decay: float = 0.001
    averaging: float = 0.02
    level_rate: float = 0.3
    drift_threshold: float = 35.0
    anomaly_threshold: float = -0.75
    trust_pseudo_labels: bool = False
    seed: int = 0
    tune: Any = (0.1, 2000, 8, 10, 1.0, 5, 1, 16, 2, 512, 32, 16, 100, 1, 0.998, 0.1, 15, 30)

    _several_targets: ClassVar[bool] = True
    _uses_unlabeled: ClassVar[bool] = False

    @classmethod
    def published(cls, **changes: Any) -> Self:
        """The settings of the papers, as MOA runs them."""
        return cls(**PUBLISHED | changes)

    def _check(self) -> None:
        check_range("grace", self.grace, 8, 10**9, whole=True)
        check_range("max_rules", self.max_rules, 2, 10_000, whole=True)
        check_range("delta", self.delta, 1e-300, 1)
        for name in ("rate", "averaging"):
            check_range(name, getattr(self, name), 1e-6, 1)
        for name in ("tie", "residual_share", "rate_decay", "level_rate"):
            check_range(name, getattr(self, name), 0, 1)
        for name in ("min_gain", "drift_threshold"):
            check_range(name, getattr(self, name), 0)
        check_range("anomaly_threshold", self.anomaly_threshold, -float("inf"), 0)
        for name in ("keep_both", "ordered", "trust_pseudo_labels"):
            check_choice(name, getattr(self, name), (True, False))

    def _blank_rules(self, layout: Layout, width: int) -> RuleSet:
        settings = {name: getattr(self, name) for name in [*SETTINGS, "tune"]}
        return blank_rule_set(settings, layout.capacity, width, len(layout.targets))

    def _blank(self, layout: Layout) -> AMRulesState:
        scaler = blank_scaler(layout)
        return AMRulesState(scaler, self._blank_rules(layout, scaler.known.shape[1]))

    def _ticket_size(self, targets: int) -> int:
        return rule_ticket_size(targets)
