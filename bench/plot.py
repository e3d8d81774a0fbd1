#!/usr/bin/env python3
"""Draws the charts of the manual from the files that petsckk-bench -csv writes. It needs matplotlib."""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator


@dataclass(frozen=True)
class Row:
    """One figure. ours and theirs are seconds or bytes."""

    name: tuple[str, str, str]  # suite, measure, against
    cuda: bool
    cores: int
    our_ranks: int
    operator: str
    nonzeros: int
    ours: float
    theirs: float

    @property
    def hardware(self) -> str:
        return "GPU" if self.cuda else "1 core" if self.cores == 1 else f"{self.cores} cores"


MULTIPLY = ("mult", "MatMult", "stock")
SWEEP = ("gs2", "application", "stock multiplies")
PACKED = ("mult", "added memory", "CSR matrices")
HEADLINES = {
    "MatMult": MULTIPLY,
    "16 columns at once": ("block", "MatMatMult with 16 columns", "stock"),
    "CG, one level": ("cg", "one-level CG, solve phase", "stock's best"),
    "CG with GAMG": ("gamg", "CG with GAMG, solve phase", "stock's best"),
    "Newton step, GMRES with ILU": ("newton", "GMRES with ILU, refactoring and solve", "stock"),
}


def read(files: Iterable[Path]) -> list[Row]:
    return [
        Row(
            (line["suite"], line["measure"], line["against"]),
            line["device"] == "cuda",
            int(line["cores"]),
            int(line["our_ranks"]),
            line["operator"],
            int(line["nonzeros"]),
            float(line["ours"]),
            float(line["theirs"]),
        )
        for file in files
        for line in csv.DictReader(file.read_text().splitlines())
    ]


def machines(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row.hardware for row in sorted(rows, key=lambda row: (not row.cuda, -row.cores))))


def curve(axes: Axes, points: Iterable[tuple[int, float]], label: str, style: str) -> None:
    """Draws the mean of the values at each x."""
    values = defaultdict(list)
    for x, y in points:
        values[x].append(y)
    if values:
        xs = sorted(values)
        axes.plot(xs, [fmean(values[x]) for x in xs], style, label=label, markersize=4)


def speedups(rows: list[Row]) -> Figure:
    """A bar for the geometric mean over the operators, and a dot for each of them."""
    figure, axes = pyplot.subplots(figsize=(8, 3.6), layout="constrained")
    height = 0.8 / len(machines(rows))
    for k, hardware in enumerate(machines(rows)):
        for place, name in enumerate(HEADLINES.values()):
            ratios = [row.theirs / row.ours for row in rows if row.name == name and row.hardware == hardware]
            if not ratios:
                continue
            y, mean = place - 0.4 + (k + 0.5) * height, geometric_mean(ratios)
            axes.barh(y, mean, 0.9 * height, color=f"C{k}", alpha=0.8, label=None if place else hardware)
            axes.plot(ratios, [y] * len(ratios), "k.", markersize=3)
            axes.text(0.04, y, f"{mean:.1f}×", va="center", color="white", weight="bold")
    axes.axvline(1, color="grey", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(HEADLINES)), list(HEADLINES))
    axes.invert_yaxis()
    axes.set_xlabel("speed-up over stock PETSc on the same hardware; each dot is one matrix")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def sizes(rows: list[Row]) -> Figure:
    """Time and memory per nonzero, against the number of nonzeros."""
    figure, grid = pyplot.subplots(2, len(machines(rows)), figsize=(10, 7), layout="constrained", squeeze=False)
    for (time, memory), hardware in zip(grid.T, machines(rows), strict=True):
        for axes, unit, name, side, label, style in [
            (time, 1e-9, MULTIPLY, "theirs", "stock MatMult", "ks--"),
            (time, 1e-9, MULTIPLY, "ours", "kkcsr MatMult", "C0o-"),
            (time, 1e-9, SWEEP, "ours", "kkgs2 application", "C1o-"),
            (time, 1e-9, ("mult", "first packing", "stock multiplies"), "ours", "kkcsr packing", "C0^:"),
            (time, 1e-9, ("gs2", "first set-up", "stock multiplies"), "ours", "kkgs2 set-up", "C1^:"),
            (memory, 1, PACKED, "theirs", "the CSR matrix", "ks--"),
            (memory, 1, PACKED, "ours", "added by kkcsr", "C0o-"),
            (memory, 1, ("gs2", "added memory", "CSR matrices"), "ours", "added by kkgs2", "C1o-"),
        ]:
            chosen = [row for row in rows if row.name == name and row.hardware == hardware]
            curve(axes, ((row.nonzeros, getattr(row, side) / row.nonzeros / unit) for row in chosen), label, style)
        time.set(title=hardware, xscale="log", yscale="log", ylabel="nanoseconds per nonzero")
        memory.set(xscale="log", xlabel="nonzeros", ylabel="bytes per nonzero", ylim=(0, None))
        time.legend()
        memory.legend()
    return figure


def scaling(rows: list[Row]) -> Figure:
    """Times against the number of cores, used as threads and as ranks."""
    figure, panels = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained", sharey=True)
    cores = sorted({row.cores for row in rows})
    for axes, name, title in zip(panels, (MULTIPLY, SWEEP), ("MatMult", "kkgs2 application"), strict=True):
        chosen = [row for row in rows if row.name == name and not row.cuda]
        curve(axes, ((row.cores, 1e3 * row.theirs) for row in chosen), "stock MatMult on ranks", "ks--")
        curve(axes, ((row.cores, 1e3 * row.ours) for row in chosen if row.our_ranks == 1), "on threads", "C0o-")
        curve(axes, ((row.cores, 1e3 * row.ours) for row in chosen if row.our_ranks == row.cores), "on ranks", "C1o-")
        axes.set(title=title, xscale="log", yscale="log", xlabel="cores", ylabel="milliseconds")
        axes.set_xticks(cores, [str(count) for count in cores])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.legend()
    return figure


CHARTS: dict[str, Callable[[list[Row]], Figure]] = {"speedups": speedups, "sizes": sizes, "scaling": scaling}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", choices=CHARTS)
    parser.add_argument("image", type=Path, help="the file to write; its suffix gives the format")
    parser.add_argument("csv", type=Path, nargs="+")
    arguments = parser.parse_args()
    try:
        rows = read(arguments.csv)
    except (OSError, KeyError, TypeError, ValueError) as error:
        parser.error(f"the figures are not a CSV file of petsckk-bench: {error}")
    if not rows:
        parser.error("the files hold no figures")
    # Text stays text, and the same figures give the same identifiers.
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "petsckk"})
    CHARTS[arguments.chart](rows).savefig(arguments.image)


if __name__ == "__main__":
    main()
