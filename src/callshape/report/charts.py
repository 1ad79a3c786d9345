"""Charts as inline SVG. They hold only our own words, and show basis by a marker's shape and fill."""

import io
import re
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, MaxNLocator

from callshape.schemas.priors import Basis
from callshape.schemas.table import Figure
from callshape.wording import amounts, calibration

_INK, _GUESS = "#17527d", "#8a5a00"
_MARKERS: dict[Basis, dict[str, Any]] = {
    "measured": {"marker": "o", "color": _INK},
    "calibrated": {"marker": "s", "color": _INK, "fillstyle": "left", "markerfacecoloralt": "white"},
    "heuristic": {"marker": "o", "color": _INK, "markerfacecolor": "white"},
}


matplotlib.rcParams.update(
    {"svg.fonttype": "none", "svg.hashsalt": "callshape", "font.size": 9, "text.parse_math": False}
)


def spread_of_turns(turns: Sequence[int], units: Sequence[int], prior: float) -> str:
    axes = _plot("turns", "units")
    step = max(turns) // 40 + 1
    axes.hist(
        turns, [edge - 0.5 for edge in range(0, max(turns) + step + 1, step)], weights=units, color=_INK, rwidth=0.85
    )
    axes.axvline(prior, color=_GUESS, linestyle="--", label="prior (guess)")
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    return _with_legend(axes)


def context_by_turn(turns: Sequence[int], inputs: Sequence[float], prior_growth: float) -> str:
    axes = _plot("turn", "mean input tokens")
    axes.plot(turns, inputs, color=_INK, marker="." if len(turns) < 40 else "", label="observed")
    guesses = [inputs[0] + prior_growth * (turn - turns[0]) for turn in turns]
    axes.plot(turns, guesses, color=_GUESS, linestyle="--", label="prior (guess)")
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: amounts.number(value)))
    return _with_legend(axes)


def history(name: str, versions: dict[int, Figure]) -> str:
    axes = _plot("version", calibration.FIGURE_NAMES[name])
    size = 7 if len(versions) < 30 else 3
    for basis, marker in _MARKERS.items():
        own = {v: f for v, f in versions.items() if f.basis == basis and f.observed is not None}
        if own:
            label = "too few" if basis == "heuristic" else basis
            axes.plot(
                list(own), [f.observed or 0 for f in own.values()], linestyle="", markersize=size, label=label, **marker
            )
    for version, figure in versions.items():
        if figure.low is not None and figure.high is not None:
            axes.vlines(
                version, figure.low, figure.high, _INK, "dotted" if figure.basis == "heuristic" else "solid", zorder=1
            )
    axes.set_xlim(min(versions) - 0.7, max(versions) + 0.7)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])  # with room for the highest marker
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: calibration.amount(name, value)))
    return _with_legend(axes)


def _plot(across: str, up: str) -> Axes:
    axes = Canvas((3.6, 2.3), layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    return axes


def _with_legend(axes: Axes) -> str:
    axes.legend(
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        borderaxespad=0,
        columnspacing=0.6,
        handletextpad=0.3,
    )
    return _svg(axes)


def _svg(axes: Axes) -> str:
    text = io.StringIO()
    assert isinstance(axes.figure, Canvas)
    axes.figure.savefig(
        text, format="svg", transparent=True, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    drawing = text.getvalue()[text.getvalue().index("<svg") :]
    # Inline SVG needs no namespaces, and group ids would repeat from chart to chart.
    return re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", drawing)
