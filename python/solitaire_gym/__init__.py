"""Gymnasium environments for the solitaires Ten Across and Tournament. Importing registers them."""

import gymnasium

from solitaire_gym import _native
from solitaire_gym._compare import compare
from solitaire_gym.advice import Advice, NamedMove, RankedMove, hint
from solitaire_gym.agents import Lookahead
from solitaire_gym.comparison import Comparison, compare_agents
from solitaire_gym.env import SolitaireEnv
from solitaire_gym.evaluation import Difference, Evaluation, evaluate
from solitaire_gym.experiments import (
    Group,
    GroupComparison,
    GroupDifference,
    PlannedRun,
    RunOutcome,
    compare_runs,
    plan_sweep,
    sweep,
)
from solitaire_gym.networks import LoadedPolicy, PolicyOutput, load_policy
from solitaire_gym.onnx_policy import OnnxPolicy
from solitaire_gym.records import Decisions, load_decisions
from solitaire_gym.settings import Field, ObservationSpec
from solitaire_gym.solver import Solution, Winnability, solve
from solitaire_gym.training import Metrics, TrainResult, train
from solitaire_gym.vector import SolitaireVectorEnv

__all__ = [
    "ENV_IDS",
    "Advice",
    "Comparison",
    "Decisions",
    "Difference",
    "Evaluation",
    "Field",
    "Group",
    "GroupComparison",
    "GroupDifference",
    "LoadedPolicy",
    "Lookahead",
    "Metrics",
    "NamedMove",
    "ObservationSpec",
    "OnnxPolicy",
    "PlannedRun",
    "PolicyOutput",
    "RankedMove",
    "RunOutcome",
    "SolitaireEnv",
    "SolitaireVectorEnv",
    "Solution",
    "TrainResult",
    "Winnability",
    "compare",
    "compare_agents",
    "compare_runs",
    "evaluate",
    "hint",
    "load_decisions",
    "load_policy",
    "plan_sweep",
    "solve",
    "sweep",
    "train",
]

ENV_IDS: dict[str, str] = {
    game: f"solitaire_gym/{game.title().replace('-', '')}-v0" for game in _native.game_names()
}
"""The Gymnasium id of each game."""

for _game, _id in ENV_IDS.items():
    gymnasium.register(
        _id,
        entry_point="solitaire_gym:SolitaireEnv",
        vector_entry_point="solitaire_gym:SolitaireVectorEnv",
        kwargs={"game": _game},
    )
