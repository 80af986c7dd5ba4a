"""What can play: the agents that the command knows by name, and Python callables."""

import functools
import json
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_gym import _native, settings
from solitaire_gym.networks import LoadedPolicy
from solitaire_gym.onnx_policy import OnnxPolicy
from solitaire_gym.settings import Device, Encoding, FilePath, Masks, Observations, ObservationSpec

Policy = Callable[[Observations, Masks], ArrayLike | tuple[ArrayLike, ArrayLike | None]]
"""From observations and masks to an action for each row, or to a score for each row and action, or to a
pair of those scores and a value for each row. An attribute `observation` names the encoding that it reads."""

_Floats = NDArray[np.float32]
_LOOKAHEAD = "+lookahead"


class Lookahead:
    """An agent that searches with a policy's scores and values, as `+lookahead` does after a name.

    Make it once and keep it: it first plays a few games to learn what the values predict, and from then on
    `agent_action` remembers its plans.

    Args:
        policy: a callable that returns scores and values, or the name of a network.
        budget: as `--lookahead-budget`; by default the call's `lookahead_budget`.
    """

    def __init__(self, policy: Policy | FilePath, budget: int | None = None) -> None:
        self.policy = policy
        self.budget = settings.optional_count("budget", budget)
        self._opened: dict[object, _native.Agent] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.policy, self.budget)


Agent = Policy | Lookahead | FilePath
"""A callable, or anything that the command's `--agent` takes."""


@dataclass(frozen=True)
class PlayOptions:
    """How an agent plays. Each option concerns only the agents that have a use for it."""

    budget: int | None = None
    lookahead_budget: int | None = None
    sample: bool = False
    allow_repeats: bool = False
    batch_size: int = 256
    device: Device = "cpu"

    def checked(self) -> "PlayOptions":
        return PlayOptions(
            settings.optional_count("budget", self.budget),
            settings.optional_count("lookahead_budget", self.lookahead_budget),
            bool(self.sample),
            bool(self.allow_repeats),
            settings.whole_number("batch_size", self.batch_size, 1, 2**20),
            self.device,
        )


class Player(NamedTuple):
    """An agent that is ready to play one game."""

    native: _native.Agent
    name: str
    threads: int | None = None
    """How many threads should call it, if not all."""
    files: tuple[str, ...] = ()
    """What it was read from, which no output may replace."""


def open_player(
    agent: Agent, game: _native.Settings, options: PlayOptions, observation: Encoding | None = None
) -> Player:
    """`observation` is the encoding that it must read. A callable that names none reads that of `game`."""
    options, lookahead = options.checked(), agent if isinstance(agent, Lookahead) else None
    policy = agent.policy if isinstance(agent, Lookahead) else agent
    if lookahead is not None and lookahead.budget is not None:
        options = replace(options, lookahead_budget=lookahead.budget)
    if callable(policy):
        return _open_callable(policy, game, options, observation, lookahead)
    if not isinstance(policy, str | os.PathLike):
        raise TypeError(f"an agent must be a name, a path or a callable, not {policy!r}")
    name = os.fspath(policy) + ("" if lookahead is None else _LOOKAHEAD)
    if _native.LIGHT_BUILD and name.lower().endswith(".onnx"):
        # This build has no ONNX runtime of its own.
        return _open_callable(OnnxPolicy(name), game, options, observation, None)._replace(name=name)

    named = _open_named(name, game.arguments(), options)
    if named.stamps != _stamps(named.player.files):
        _open_named.cache_clear()
        named = _open_named(name, game.arguments(), options)
    if observation is not None and named.observation not in (None, observation):
        raise ValueError(f"{name}: the model reads the encoding {named.observation}, not {observation}")
    if named.other_rules is not None:
        warnings.warn(f"{name} was trained on other rules: {named.other_rules}", stacklevel=3)
    return named.player


class _Named(NamedTuple):
    player: Player
    stamps: list[object]
    observation: Encoding | None
    other_rules: str | None


@functools.lru_cache(maxsize=8)
def _open_named(name: str, game: tuple[str, str, str], options: PlayOptions) -> _Named:
    """The latest are kept, since `agent_action` asks for one at every move."""
    native = _native.Agent.named(_native.Settings(*game), name, options)
    described = json.loads(native.describe())
    player = Player(native, name, files=tuple(described["files"]))
    return _Named(player, _stamps(player.files), described["observation"], described["other_rules"])


def _stamps(files: tuple[str, ...]) -> list[object]:
    """Changes when one of the files does, as a run's model does while it trains."""
    try:
        return [(each.st_ino, each.st_mtime_ns, each.st_size) for each in map(os.stat, files)]
    except OSError:
        return [object()]


def _open_callable(
    policy: Policy,
    game: _native.Settings,
    options: PlayOptions,
    observation: Encoding | None,
    lookahead: Lookahead | None,
) -> Player:
    own = getattr(policy, "observation", None)
    own = own if isinstance(own, str) and own in get_args(Encoding) else None
    game = settings.changed(game, observation=observation or own)
    name = getattr(policy, "__name__", type(policy).__name__)
    identity = getattr(policy, "__qualname__", type(policy).__qualname__)
    threads: int | None = 1
    files: tuple[str, ...] = ()
    trained_on = None
    if isinstance(policy, OnnxPolicy | LoadedPolicy):
        policy.check_reads(ObservationSpec.of(game))
        game = settings.changed(game, assist=policy.assist, max_steps=policy.max_steps)
        identity = f"the model {policy.digest:.16}"
    if isinstance(policy, OnnxPolicy):
        name, files = os.fspath(policy.path), (os.fspath(policy.path),)
        trained_on = policy.metadata.get("trained_on", "null") if "env" in policy.metadata else None
    elif isinstance(policy, LoadedPolicy):
        name, files, trained_on, threads = policy.name, policy.files, policy.trained_on, None

    native = _native.Agent.callable(game, _as_assessor(policy), identity, options, trained_on)
    if lookahead is None:
        return Player(native, name, threads, files)
    request = (game.arguments(), options)
    if request not in lookahead._opened:
        lookahead._opened[request] = native.looking_ahead(game, options)
    return Player(lookahead._opened[request], name + _LOOKAHEAD, threads, files)


def _as_assessor(policy: Policy) -> Callable[[Observations, Masks], tuple[_Floats, _Floats | None]]:
    """The policy as the native module calls it. Its arrays are new, contiguous and in native byte order."""

    def assess(observations: Observations, masks: Masks) -> tuple[_Floats, _Floats | None]:
        allowed = masks != 0
        answer: Any = policy(observations, masks)
        # Two rows of actions or of scores are no pair.
        if isinstance(answer, tuple | list) and len(answer) == 2 and np.ndim(answer[0]) == 2:
            scores, values = answer
            return _logits(scores, allowed), None if values is None else _values(values, len(masks))
        return _logits(answer, allowed), None

    return assess


def _logits(given: ArrayLike, allowed: NDArray[np.bool_]) -> _Floats:
    answer, shape = np.asarray(given), allowed.shape
    if answer.shape == shape:
        return answer.astype(np.float32, order="C")
    if answer.shape != shape[:1] or answer.dtype.kind not in "iu":
        raise ValueError(
            f"a policy must return integer actions of shape {shape[:1]} or scores of shape {shape}, "
            f"not {answer.dtype} of shape {answer.shape}"
        )
    chosen = (np.arange(shape[1]) == answer[:, None]) & allowed
    if not (is_allowed := chosen.any(axis=1)).all():
        raise ValueError(f"the policy chose action {answer[~is_allowed][0]}, which its mask forbids")
    return np.where(chosen, 0, -np.inf).astype(np.float32)


def _values(given: ArrayLike, rows: int) -> _Floats:
    values = np.asarray(given)
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"a policy's values must have shape ({rows},) or ({rows}, 1), not {values.shape}")
    return values.reshape(rows).astype(np.float32)
