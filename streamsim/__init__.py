"""Regression on data streams when most labels are missing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `streamsim --help` does not wait for Numba or pandas.
_MODULES = {
    "AMRules": "rules.amrules",
    "Blend": "combine.blend",
    "Conformal": "combine.conformal",
    "Distillation": "combine.distillation",
    "OnlineTwin": "twin.online",
    "RandomAMRules": "combine.ensemble",
    "RunningMean": "baselines",
    "evaluate": "studies.evaluate",
    "CoTraining": "combine.cotraining",
    "InputError": "errors",
    "Learner": "learner",
    "TwinRegressor": "twin.regressor",
    "grid": "studies.grid",
    "load": "storage",
    "prequential": "evaluation.prequential",
    "read_table": "data.reader",
}
__all__ = list(_MODULES)

if TYPE_CHECKING:
    from streamsim.errors import InputError as InputError


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'streamsim' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"streamsim.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
