"""What all figures share. They are drawn without pyplot, so they need no display."""

from pathlib import Path
from typing import Any

from streamsim.errors import check_choice

FORMATS = ("png", "svg", "pdf")
# The Okabe-Ito colours, which readers with any common colour blindness can tell apart.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#666666")
MARKERS = "os^Dv<>P"


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 4.2)
) -> tuple[Any, Any]:
    """A figure, and its axes as a flat array."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for panel in axes:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def style(index: int) -> dict[str, Any]:
    """The look of the index-th curve."""
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)], "ms": 4}


def save_figure(figure: Any, folder: Path, name: str, format: str = "png") -> Path:
    check_choice("format", format, FORMATS)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.{format}"
    figure.savefig(path, dpi=120)
    return path
