"""Draws wins against CPU time for each network, its lookahead at several budgets, and `search`.

pip install matplotlib py-cpuinfo && python scripts/draw-wins-and-time.py

It first measures the points that docs/wins-and-time.jsonl lacks, with the installed command. Delete a line
there to measure it again. All of them take hours, so name some games to measure only those.
"""

import argparse
import json
import resource
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cpuinfo import get_cpu_info
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

FIGURES = Path(__file__).parents[1] / "docs/wins-and-time.jsonl"

# For each game and agent, the deals to play: alone under `None`, and with lookahead under each budget.
PLAN: dict[str, dict[str, dict[int | None, int]]] = {
    "tournament": {
        "pretrained": {None: 20_000, 300: 4000, 3000: 4000, 100_000: 4000},
        "pretrained-board": {None: 4000, 300: 2000, 3000: 2000, 100_000: 4000},
        "search": {None: 4000},
    },
    "ten-across-classic": {
        "pretrained": {None: 20_000, 300: 20_000, 3000: 10_000, 30_000: 2000},
        "pretrained-board": {None: 20_000, 10_000: 4000, 100_000: 20_000},
        "search": {None: 2000},
    },
    "tournament-two-deals": {
        "pretrained": {100_000: 20_000, 10_000: 20_000, 1000: 20_000, None: 20_000},
        "pretrained-board": {None: 20_000, 100_000: 10_000},
        "search": {None: 2000},
    },
}


class Point(NamedTuple):
    game: str
    agent: str
    budget: int | None
    deals: int


def points(game: str, agent: str) -> Iterator[Point]:
    return (Point(game, agent, budget, deals) for budget, deals in PLAN[game][agent].items())


def measured() -> dict[Point, dict[str, Any]]:
    rows = map(json.loads, FIGURES.read_text().splitlines())
    return {Point(*(row[field] for field in Point._fields)): row for row in rows}


def measure(point: Point) -> dict[str, Any]:
    command = ["solitaire-gym", "eval", point.game, f"--deals={point.deals}", "--threads=1", "--json"]
    if point.budget is None:
        command += [f"--agent={point.agent}"]
    else:
        command += [f"--agent={point.agent}+lookahead", f"--lookahead-budget={point.budget}"]
    before = children_seconds()
    result = json.loads(subprocess.check_output(command))
    kept = {key: result[key] for key in ("wins", "ci95", "network_positions")}
    seconds = round(children_seconds() - before, 1)
    return {**point._asdict(), **kept, "cpu_seconds": seconds, "processor": get_cpu_info()["brand_raw"]}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def draw(axes: Axes, game: str, figures: dict[Point, dict[str, Any]]) -> None:
    for agent in PLAN[game]:
        rows = [figures[point] for point in points(game, agent) if point in figures]
        rows.sort(key=lambda row: row["budget"] or 0)
        times = [1000 * row["cpu_seconds"] / row["deals"] for row in rows]
        rates = [row["wins"] / row["deals"] for row in rows]
        (line,) = axes.plot(times, rates, "o-", label=agent)
        for time, rate, row in zip(times, rates, rows, strict=True):
            axes.vlines(time, *row["ci95"], color=line.get_color(), linewidth=1)
            if row["budget"]:
                label = f"{row['budget'] / 1000:g}k"
                axes.annotate(label, (time, rate), (4, -10), textcoords="offset points", fontsize=8)
    processors = {row["processor"] for point, row in figures.items() if point.game == game}
    axes.set(title=game, xscale="log", xlabel="\n".join(["CPU milliseconds a deal", *sorted(processors)]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("games", nargs="*", default=list(PLAN), help=", ".join(PLAN))
for game in parser.parse_args().games:
    for point in (point for agent in PLAN[game] for point in points(game, agent)):
        if point not in measured():
            line = json.dumps(measure(point))
            with FIGURES.open("a") as file:
                print(line, file=file)

figure, panels = pyplot.subplots(1, len(PLAN), figsize=(12, 4), layout="constrained")
for panel, game in zip(panels, PLAN, strict=True):
    draw(panel, game, measured())
panels[0].set(ylabel="deals won")
panels[0].legend(loc="lower right", frameon=False)
figure.savefig(FIGURES.with_suffix(".png"), dpi=90)
