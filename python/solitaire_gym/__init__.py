"""Gymnasium environments for the solitaires Ten Across and Tournament. Importing registers them."""

import gymnasium

from solitaire_gym import _native
from solitaire_gym.env import SolitaireEnv
from solitaire_gym.evaluation import Difference, Evaluation, evaluate
from solitaire_gym.onnx_policy import OnnxPolicy
from solitaire_gym.records import Decisions, load_decisions
from solitaire_gym.settings import Field, ObservationSpec
from solitaire_gym.solver import Solution, Winnability, solve
from solitaire_gym.vector import SolitaireVectorEnv

__all__ = [
    "ENV_IDS",
    "Decisions",
    "Difference",
    "Evaluation",
    "Field",
    "ObservationSpec",
    "OnnxPolicy",
    "SolitaireEnv",
    "SolitaireVectorEnv",
    "Solution",
    "Winnability",
    "evaluate",
    "load_decisions",
    "solve",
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
