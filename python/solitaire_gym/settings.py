"""The keywords, spaces and reset options that single and vector environments share."""

import json
import operator
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from solitaire_gym import _native

Observations = NDArray[np.uint8]
Masks = NDArray[np.int8]
Encoding = Literal["features", "board"]
Reward = Literal["progress", "sparse"]
OnIllegal = Literal["warn", "raise"]
RenderMode = Literal["ansi", "human", "rgb_array"]

METADATA: dict[str, Any] = {"render_modes": list(get_args(RenderMode)), "render_fps": 4}
WORD = 2**64
"""Seeds and deal numbers are below this."""

_Choice = TypeVar("_Choice")


@dataclass(frozen=True)
class Field:
    """`len` bytes of an observation that share a meaning, each from 0 to `max`."""

    name: str
    len: int
    max: int
    unordered: bool


@dataclass(frozen=True)
class ObservationSpec:
    """An observation is the `position` fields, then a matrix with a row for each byte of the `per_move`
    fields and a column for each action."""

    name: str
    version: int
    position: tuple[Field, ...]
    per_move: tuple[Field, ...]
    actions: int

    @classmethod
    def of(cls, settings: _native.Settings) -> "ObservationSpec":
        spec = json.loads(settings.spec())
        for part in ("position", "per_move"):
            spec[part] = tuple(Field(**field) for field in spec[part])
        return cls(**spec)

    def unpack(self, observations: Observations) -> dict[str, Observations]:
        """Views by field name: `[..., len]` for the position's and `[..., len, actions]` for the moves'."""
        views, start = {}, 0
        for fields, columns in ((self.position, ()), (self.per_move, (self.actions,))):
            for field in fields:
                end = start + field.len * (self.actions if columns else 1)
                views[field.name] = observations[..., start:end].reshape(
                    *observations.shape[:-1], field.len, *columns
                )
                start = end
        return views


def one_of(name: str, value: _Choice, choices: tuple[_Choice, ...]) -> _Choice:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def whole_number(name: str, value: Any, lowest: int = 0, highest: int = WORD - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not lowest <= number <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {number}")
    return number


def optional_count(name: str, value: int | None) -> int | None:
    return None if value is None else whole_number(name, value, 1)


def env_json(observation: Encoding, reward: Reward, assist: bool, max_steps: int | None) -> str:
    return json.dumps(
        {
            "observation": one_of("observation", observation, get_args(Encoding)),
            "reward": one_of("reward", reward, get_args(Reward)),
            "assist": bool(one_of("assist", assist, (True, False))),
            "max_steps": None if max_steps is None else whole_number("max_steps", max_steps, 1, 2**32 - 1),
        }
    )


def make_settings(game: str, rules: Mapping[str, bool] | None, env: str) -> _native.Settings:
    options = {
        key: bool(one_of(f"rule {key}", value, (True, False))) for key, value in dict(rules or {}).items()
    }
    return _native.Settings(game, json.dumps(options), env)


def observation_space(settings: _native.Settings) -> spaces.Space[Any]:
    return spaces.Box(0, np.frombuffer(settings.highs(), np.uint8).copy(), dtype=np.uint8)


def chosen_start(options: Mapping[str, Any] | None) -> tuple[int | None, str | None]:
    """The deal number and the position, as JSON, in a reset's options."""
    options = options or {}
    for key in options:
        one_of("a reset option", key, ("deal", "position"))
    deal, position = options.get("deal"), options.get("position")
    if deal is not None and position is not None:
        raise ValueError("give either a deal or a position, not both")
    return (
        None if deal is None else whole_number("deal", deal),
        position if position is None or isinstance(position, str) else json.dumps(position),
    )


def warn_of_illegal_action() -> None:
    warnings.warn(
        "an illegal action was taken: it changed nothing and counts toward the step limit. "
        'Choose from info["action_mask"], or pass on_illegal="raise". This warning is not repeated.',
        stacklevel=3,
    )
