"""Following change: the Page-Hinkley test on a rule's errors, and the level shared by all rules."""

from typing import Any

import numpy as np

from streamsim._jit import inline

TOLERANCE = 0.05
MIN_SIGNALS = 30
LARGEST_SIGNAL = 5.0  # so that no single label raises an alarm
LEVEL_FADING = 0.995
CHANCE = 0.1  # a carry-over this small is taken for noise


@inline
def error_signal(head: Any, error: float) -> float:
    return min(abs(error) / np.sqrt(head.variance), LARGEST_SIGNAL) if head.variance > 0 else 0.0


@inline
def page_hinkley(rule: Any, signal: float, settings: Any) -> bool:
    """Add a signal, and tell whether the signals have risen. `excess` is S − min S."""
    rule.signals += 1
    rule.signal_mean += (signal - rule.signal_mean) / rule.signals
    rule.excess = max(rule.excess + signal - rule.signal_mean - TOLERANCE, 0.0)
    if rule.excess > settings.warning_threshold:
        rule.age = min(rule.age, MIN_SIGNALS)
    return rule.excess > settings.drift_threshold and rule.signals >= MIN_SIGNALS


@inline
def follow_level(level: Any, residual: float, rate: float) -> None:
    """Track the rules' recent residual, and how much of it has carried over to the next label.

    On a stream in time order much of it does; on a shuffled one the shift stays near 0.
    """
    if abs(residual) < 1e-100:  # exact predictions would fade the sums into slow denormals
        residual = 1e-100
    level.agreement = LEVEL_FADING * level.agreement + level.residual * residual
    level.energy = LEVEL_FADING * level.energy + level.residual**2
    level.residual += rate * (residual - level.residual)
    carry = (level.agreement / level.energy - CHANCE) / (1 - CHANCE) if level.energy > 0 else 0.0
    level.shift = min(max(carry, 0.0), 1.0) * level.residual
