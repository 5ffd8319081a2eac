"""SVG charts of the cases that ask for one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib  # type: ignore
from matplotlib.figure import Figure  # type: ignore

from .cases import Case
from .contenders import LABELS, OUR_COLUMNS
from .tables import number

# The background is transparent, so every colour must show on white and on black.
INK = "#7d8590"
COLOURS = {
    "posts": "#1f77e0",
    "keyed": "#17a2b8",
    "dialog": "#8a63d2",
    "table": "#d9730d",
    "pgq": "#a08c3c",
    "pgmq": "#d64f6b",
    "pgque": "#5f9e5f",
}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "broker",
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "legend.frameon": False,
    **dict.fromkeys(
        ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK
    ),
}
TITLES = {
    "throughput": "Messages a second: more is better",
    "latency": "Milliseconds from trigger to handler's commit, at half the peak: fewer is better",
    "snapshot": "Messages a second, while another session holds an old snapshot",
}
WIDTH_INCHES = 9


def _label(column: str) -> str:
    return f"broker {LABELS[column].lower()}" if column in OUR_COLUMNS else LABELS[column]


def _bars(axes: Any, case: Case) -> None:
    columns = case.ours + [column for column in LABELS if column in case.peers]
    values = [case.figures[column] for column in columns]
    colours = [COLOURS[column] if column in OUR_COLUMNS else INK for column in columns]
    bars = axes.barh(list(map(_label, columns)), values, color=colours, height=0.7)
    axes.bar_label(bars, [number(value, digits=2) for value in values], padding=3)
    axes.set_title(case.caption)
    axes.set_xlim(0, max(values) * 1.18)
    axes.invert_yaxis()
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0)


def _lines(axes: Any, case: Case) -> None:
    for column in filter(case.series.__contains__, COLOURS):
        times, rates = zip(*case.series[column], strict=True)
        width = 2 if column in OUR_COLUMNS else 1.2
        axes.plot(times, rates, color=COLOURS[column], linewidth=width, label=_label(column))
    axes.axvspan(*case.marks, color=INK, alpha=0.12, linewidth=0)
    axes.set(title=case.caption, xlabel="seconds; the snapshot is held in the shaded part")
    axes.set(ylim=(0, None))
    axes.yaxis.set_major_formatter(lambda value, _position: number(value))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _figure(cases: Sequence[Case]) -> Any:
    if cases[0].series:
        figure = Figure(figsize=(WIDTH_INCHES, 3.8), layout="constrained")
        _lines(figure.add_subplot(), max(cases, key=lambda case: case.marks[-1]))
        return figure
    across = 3 if len(cases) == 3 else 2
    down = -(-len(cases) // across)
    figure = Figure(figsize=(WIDTH_INCHES, 0.4 + 2.1 * down), layout="constrained")
    for place, case in enumerate(cases, 1):
        _bars(figure.add_subplot(down, across, place), case)
    return figure


def write(cases: Sequence[Case], directory: Path) -> None:
    with matplotlib.rc_context(STYLE):
        for chart in {case.chart for case in cases} - {""}:
            figure = _figure([case for case in cases if case.chart == chart])
            figure.suptitle(TITLES[chart])
            figure.savefig(directory / f"{chart}.svg", transparent=True, metadata={"Date": None})
