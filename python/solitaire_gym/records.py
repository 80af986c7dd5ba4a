"""Records as training data."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_gym import _native, settings
from solitaire_gym.settings import Encoding, Masks, Observations


class Decisions(NamedTuple):
    """A row for each decision in a file of records."""

    observations: Observations
    masks: Masks
    actions: NDArray[np.int64]
    games: NDArray[np.int64]
    """Which record the row is from, counted from 0."""
    won: NDArray[np.bool_]
    """Whether that game was won."""


def load_decisions(
    path: str | os.PathLike[str], *, observation: Encoding = "features", assist: bool = True
) -> Decisions:
    """Checks the records in a file, and returns what an agent would have seen and done in them."""
    game, observations, masks, actions, games, won = _native.read_decisions(
        path, settings.env_json(observation, "progress", assist, None)
    )
    return Decisions(
        observations.reshape(-1, len(game.highs())),
        masks.reshape(-1, len(game.action_names())),
        actions,
        games,
        won,
    )
