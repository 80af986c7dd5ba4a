"""Draws the README's picture: a game, and the learning curve of a Tournament run.

pip install . matplotlib && python scripts/draw-pictures.py runs/tournament
"""

import argparse
import json
from pathlib import Path

import numpy as np
import solitaire_gym
from matplotlib import pyplot
from matplotlib.ticker import PercentFormatter

BATCHES_PER_POINT = 50

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run", type=Path)
batches = [json.loads(line) for line in (parser.parse_args().run / "metrics.jsonl").read_text().splitlines()]
figure, (table, curve) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")

env = solitaire_gym.SolitaireEnv("tournament", render_mode="rgb_array")
env.reset(options={"deal": 3})
for _ in range(14):
    env.step(env.agent_action("greedy"))
table.imshow(np.asarray(env.render())[:430, :585])
table.set_axis_off()

groups = [batches[first : first + BATCHES_PER_POINT] for first in range(0, len(batches), BATCHES_PER_POINT)]
rates = [
    np.average([b.get("win_rate", 0) for b in group], weights=[b["games"] for b in group]) for group in groups
]
curve.plot([group[-1]["seconds"] for group in groups], rates, label="training games, actions sampled")
validations = [
    (batch["seconds"], batch["validation_win_rate"]) for batch in batches if "validation_win_rate" in batch
]
curve.plot(*zip(*validations, strict=True), "ko", label="1,000 validation deals")
for agent, style in (("greedy", "--"), ("random", ":")):
    result = solitaire_gym.evaluate(agent, "tournament", 20_000, first_deal=2**31)
    curve.axhline(result.win_rate, color="grey", linestyle=style, label=agent)
curve.set(xlabel="seconds of training on two cores", ylabel="Tournament games won")
curve.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
curve.spines[["top", "right"]].set_visible(False)
curve.legend(loc="center right", frameon=False)
figure.savefig(Path(__file__).parents[1] / "docs/tournament.png", dpi=90)
