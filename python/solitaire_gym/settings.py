"""The keywords, spaces and reset options that single and vector environments share."""

import json
import operator
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from solitaire_gym import _native

Observations = NDArray[np.uint8]
Masks = NDArray[np.int8]
Encoding = Literal["features", "board"]
Reward = Literal["progress", "sparse"]
OnIllegal = Literal["warn", "raise"]
RenderMode = Literal["ansi", "human", "rgb_array"]
Split = Literal["evaluation", "validation"]
Device = Literal["cpu", "gpu"]
FilePath = str | os.PathLike[str]
Position = Mapping[str, Any] | str
"""A position as records write it, or its JSON."""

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


def exactly(name: str, values: ArrayLike, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    """The same numbers as a contiguous array of `dtype`."""
    given = np.asarray(values)
    with np.errstate(invalid="ignore"):
        converted = np.ascontiguousarray(given, dtype)
    if given.dtype != dtype and not np.array_equal(converted, given):
        raise ValueError(f"{name} must be whole numbers that fit {converted.dtype}")
    return converted


def flag(name: str, value: bool) -> bool:
    return bool(one_of(name, value, (True, False)))


def step_limit(max_steps: int | None) -> int | None:
    return None if max_steps is None else whole_number("max_steps", max_steps, 1, 2**32 - 1)


def env_json(observation: Encoding, reward: Reward, assist: bool, max_steps: int | None) -> str:
    return json.dumps(
        {
            "observation": one_of("observation", observation, get_args(Encoding)),
            "reward": one_of("reward", reward, get_args(Reward)),
            "assist": flag("assist", assist),
            "max_steps": step_limit(max_steps),
        }
    )


def rule_options(rules: Mapping[str, bool] | None) -> dict[str, bool]:
    return {key: flag(f"rule {key}", value) for key, value in dict(rules or {}).items()}


def make_settings(game: str, rules: Mapping[str, bool] | None, env: str = "{}") -> _native.Settings:
    return _native.Settings(game, json.dumps(rule_options(rules)), env)


def changed(settings: _native.Settings, **changes: Any) -> _native.Settings:
    """The same game, with other values for those of the environment's settings that are not `None`."""
    game, rules, env = settings.arguments()
    given = {key: value for key, value in changes.items() if value is not None}
    return _native.Settings(game, rules, env_json(**{**json.loads(env), **given}))


def pool_json(
    deals: int | Iterable[int] | None, first_deal: int | None, positions: FilePath | Iterable[Position] | None
) -> str | None:
    """What an environment draws its games from; `None` for all the training deals."""
    if deals is not None and positions is not None:
        raise ValueError("give either deals or positions, not both")
    if first_deal is not None and (deals is None or isinstance(deals, Iterable)):
        raise ValueError("first_deal needs a number of deals, such as deals=1000")
    if isinstance(positions, str | os.PathLike):
        return json.dumps({"file": os.fspath(positions)})
    if isinstance(positions, Mapping):
        raise TypeError("positions must be a list of positions or the path of a file, not one position")
    if positions is not None:
        return json.dumps({"positions": [_position_json(position) for position in positions]})
    if isinstance(deals, range) and deals.step == 1:
        first_deal, deals = deals.start, deals.stop - deals.start
    if isinstance(deals, Iterable):
        return json.dumps({"numbers": [whole_number("a deal", deal) for deal in deals]})
    if deals is None:
        return None
    first = None if first_deal is None else whole_number("first_deal", first_deal)
    return json.dumps({"range": {"first": first, "count": whole_number("deals", deals, 1)}})


def _position_json(position: Position) -> str:
    return position if isinstance(position, str) else json.dumps(position)


def random_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(WORD, dtype=np.uint64))


def needs_full_build(what: str) -> None:
    if _native.LIGHT_BUILD:
        raise RuntimeError(_native.missing(what))


def observation_space(settings: _native.Settings) -> spaces.Space[Any]:
    return spaces.Box(0, np.frombuffer(settings.highs(), np.uint8).copy(), dtype=np.uint8)


def chosen_start(options: Mapping[str, Any] | None, *other_options: str) -> tuple[int | None, str | None]:
    """The deal number and the position, as JSON, in a reset's options. Other tools' options are ignored."""
    options = options or {}
    for key in options:
        _native.check_spelling("reset option", str(key), ["deal", "position", *other_options])
    deal, position = options.get("deal"), options.get("position")
    if deal is not None and position is not None:
        raise ValueError("give either a deal or a position, not both")
    return (
        None if deal is None else whole_number("deal", deal),
        None if position is None else _position_json(position),
    )


def reset_info(mask: Masks) -> dict[str, Any]:
    return {"action_mask": mask, "won": False, "illegal_action": False}


def warn_of_illegal_action() -> None:
    warnings.warn(
        "an illegal action was taken: it changed nothing and counts toward the step limit. "
        'Choose from info["action_mask"], or pass on_illegal="raise". This warning is not repeated.',
        stacklevel=3,
    )
