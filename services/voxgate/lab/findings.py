"""The results of an evaluation, as text, JSON, a table of scores or a DET plot."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from voxgate.lab.metrics import Estimate, Trials

# The figures that are not shares of trials.
_PLAIN = ("minDCF", "Cllr", "F-measure")


@dataclass(frozen=True)
class Findings:
    """A titled table: each column is a group of trials, and each row a count or a figure."""

    title: str
    columns: Mapping[str, Mapping[str, Estimate | int]]

    def text(self) -> str:
        names = dict.fromkeys(name for column in self.columns.values() for name in column)
        rows = [["", *self.columns]]
        rows += [
            [name, *(_cell(name, column.get(name)) for column in self.columns.values())] for name in names
        ]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = ("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([self.title, *lines]) + "\n"

    def document(self) -> dict[str, object]:
        return {
            group: {name: _entry(value) for name, value in column.items()}
            for group, column in self.columns.items()
        }


def write_scores(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in (header, *rows)), encoding="utf-8")


def draw_det(path: Path, curves: Mapping[str, Trials]) -> None:
    """Both error rates on normal-deviate axes, in the format that the file's ending names."""
    from matplotlib.figure import Figure
    from scipy.special import ndtri

    axes = (figure := Figure(figsize=(6.5, 6), layout="constrained")).subplots()
    for name, trials in curves.items():
        _, accepts, rejects = trials.curve
        axes.plot(ndtri(accepts.clip(1e-6, 1 - 1e-6)), ndtri(rejects.clip(1e-6, 1 - 1e-6)), label=name)
    ticks = [0.0001, 0.001, 0.01, 0.05, 0.2, 0.5]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(ticks), [f"{100 * tick:g}" for tick in ticks])
    limits = ndtri(ticks[0]), ndtri(0.7)
    axes.set(xlabel="False accepts (%)", ylabel="False rejects (%)", xlim=limits, ylim=limits)
    axes.grid(alpha=0.3)
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def _cell(name: str, value: Estimate | int | None) -> str:
    if isinstance(value, int):
        return str(value)
    if value is None or math.isnan(value.value):
        return "-"
    if name in _PLAIN:
        return "{:.3f} [{:.3f}, {:.3f}]".format(*value)
    return "{:.2f}% [{:.2f}, {:.2f}]".format(*(100 * number for number in value))


def _entry(value: Estimate | int) -> object:
    if isinstance(value, int):
        return value
    return value._asdict() if all(map(math.isfinite, value)) else None
