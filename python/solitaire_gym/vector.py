"""The Gymnasium vector environment: one native call for a whole batch."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from solitaire_gym import _native, settings
from solitaire_gym.agents import Agent, PlayOptions, open_player
from solitaire_gym.env import SolitaireEnv
from solitaire_gym.rendering import Frame
from solitaire_gym.settings import (
    WORD,
    Encoding,
    FilePath,
    Masks,
    Observations,
    ObservationSpec,
    OnIllegal,
    Position,
    RenderMode,
    Reward,
)

Flags = NDArray[np.bool_]

# Looking these up in each step would take a tenth of a small batch's time.
_BOOL, _INT8, _UINT8 = np.dtype(np.bool_), np.dtype(np.int8), np.dtype(np.uint8)
_INT64, _FLOAT32 = np.dtype(np.int64), np.dtype(np.float32)
_SAME_STEP = AutoresetMode.SAME_STEP


class _Arrays(NamedTuple):
    """What a native call writes into."""

    observations: Observations
    masks: Masks
    rewards: NDArray[np.float32]
    flags: Flags
    """A row each for terminated, truncated, won and illegal, and then three that a step sets to true."""
    finals: tuple[Observations, Masks] | None


_Results = tuple[_Arrays, Flags, Flags, dict[str, Any]]
"""Some arrays, and the views of them that a step returns: terminated, truncated and the info."""


class SolitaireVectorEnv(VectorEnv[Observations, ArrayLike, Any]):
    """Many solitaires that step together, with the results of `SyncVectorEnv` over `SolitaireEnv`.

    It takes the keywords of `SolitaireEnv`, and these.

    Args:
        autoreset_mode: when a finished game is replaced.
        threads: how many threads step a large batch; the results do not depend on it.
        copy: with `False`, each call writes over the arrays that the last one returned.
        max_episode_steps: as Gymnasium's `TimeLimit`, it can only shorten a game; -1 leaves it as it is.
    """

    def __init__(
        self,
        game: str = "tournament",
        num_envs: int = 1,
        *,
        observation: Encoding = "features",
        reward: Reward = "progress",
        assist: bool = True,
        rules: Mapping[str, bool] | None = None,
        max_steps: int | None = None,
        deals: int | Iterable[int] | None = None,
        first_deal: int | None = None,
        positions: FilePath | Iterable[Position] | None = None,
        on_illegal: OnIllegal = "warn",
        render_mode: RenderMode | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
    ) -> None:
        env = settings.env_json(observation, reward, assist, max_steps)
        checked = _time_limited(settings.make_settings(game, rules, env), max_episode_steps)
        self.num_envs = settings.whole_number("num_envs", num_envs, 1)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**settings.METADATA, "autoreset_mode": self.autoreset_mode}
        self.render_mode = settings.one_of("render_mode", render_mode, (None, *get_args(RenderMode)))
        self.copy = copy
        pass_illegal = settings.one_of("on_illegal", on_illegal, get_args(OnIllegal)) == "warn"
        options = (
            self.num_envs,
            self.autoreset_mode.value,
            pass_illegal,
            settings.whole_number("threads", threads, 1),
        )
        self._games = _native.Batch(checked, options, None, settings.pool_json(deals, first_deal, positions))

        self.action_names = tuple(checked.action_names())
        self.observation_spec = ObservationSpec.of(checked)
        self.single_action_space = spaces.Discrete(len(self.action_names))
        self.single_observation_space = settings.observation_space(checked)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._observation_shape = (self.num_envs, len(checked.highs()))
        self._mask_shape = (self.num_envs, len(self.action_names))
        self._has_warned = False
        self._is_seeded = np.zeros(self.num_envs, np.bool_)

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a view would no longer follow its array."""
        return {name: value for name, value in vars(self).items() if name != "_reused"}

    @property
    def np_random(self) -> np.random.Generator:
        """Assigning a generator fixes every row's later deals, as a seed does."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._games.seed([settings.random_seed(generator) for _ in range(self.num_envs)])
        self._np_random, self._np_random_seed = generator, -1
        self._is_seeded[:] = True

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Starts a game in every row, or in those of `options["reset_mask"]`. Row `i` gets `seed + i`."""
        options = dict(options or {})
        chosen = np.array(options.pop("reset_mask", np.ones(self.num_envs, np.bool_)))
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be bool of shape ({self.num_envs},), "
                f"not {chosen.dtype} of shape {chosen.shape}"
            )
        seeds = self._row_seeds(seed)
        arrays = (self._allocate() if self.copy else self._reused)[0]
        self._games.reset(
            [(row, seeds[row]) for row in np.flatnonzero(chosen).tolist()],
            *settings.chosen_start(options, "reset_mask"),
            arrays,
        )
        self._is_seeded |= chosen
        if self.render_mode == "human":
            self.render()
        no_rows = np.zeros_like(chosen)
        return arrays.observations, _info_of_some(chosen, arrays.masks, no_rows, no_rows)

    def step(
        self, actions: ArrayLike
    ) -> tuple[Observations, NDArray[np.float32], Flags, Flags, dict[str, Any]]:
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"actions must have shape ({self.num_envs},), not {actions.shape}")
        if (kind := actions.dtype.kind) not in "iu":
            raise TypeError(f"actions must have an integer dtype, not {actions.dtype}")
        arrays, terminated, truncated, info = self._allocate() if self.copy else self._reused
        any_illegal = self._games.step(actions.astype(_INT64, copy=False).tobytes(), kind == "i", arrays)
        if any_illegal and not self._has_warned:
            self._has_warned = True
            settings.warn_of_illegal_action()
        if self.render_mode == "human":
            self.render()

        observations, _, rewards, _, finals = arrays
        if finals is None or not (ended := terminated | truncated).any():
            return observations, rewards, terminated, truncated, info.copy()
        return observations, rewards, terminated, truncated, _with_finals(info, *finals, ended)

    def action_masks(self) -> Flags:
        """True for each legal action, a row for each environment."""
        return self._games.masks().view(np.bool_)

    def agent_action(
        self,
        agent: Agent = "greedy",
        *,
        budget: int | None = None,
        lookahead_budget: int | None = None,
        sample: bool = False,
        allow_repeats: bool = False,
        seed: int = 0,
    ) -> NDArray[np.int64]:
        """In row `i`, what `SolitaireEnv.agent_action` gives with `seed + i`. A network gets whole batches.

        A row whose game is over gets an action of its mask, so the result can always be passed to `step`.
        """
        options = PlayOptions(budget, lookahead_budget, sample, allow_repeats)
        return self._advise(agent, options, seed, seed_step=1)

    def render(self) -> tuple[str | Frame, ...] | None:
        frames = () if self.render_mode is None else self.call("render")
        return frames if self.render_mode in ("ansi", "rgb_array") else None

    def call(self, name: str, *args: Any, **keywords: Any) -> tuple[Any, ...]:
        """A method's result or an attribute of each row's `SolitaireEnv`, such as `position` or `record`."""
        return tuple(self.call_rows(range(self.num_envs), name, *args, **keywords))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """As in `SyncVectorEnv`, this is `call` without arguments."""
        return self.call(name)

    def call_rows(self, rows: Iterable[int], name: str, /, *args: Any, **keywords: Any) -> list[Any]:
        """`call` for some of the rows."""
        if name == "step":
            raise ValueError("the rows of a batch step together; call the batch's own step")
        # These change the batch or its agents' plans, or are much faster for all rows at once.
        if name == "reset":
            return self._reset_rows(self._checked(rows), *args, **keywords)
        if name == "agent_action":
            return list(self._advise_alike(*args, **keywords)[self._checked(rows)].tolist())
        if name == "action_masks":
            return list(self.action_masks(*args, **keywords)[self._checked(rows)])
        found = self.row_attributes(rows, name)
        return [each(*args, **keywords) if callable(each) else each for each in found]

    def row_attributes(self, rows: Iterable[int], name: str) -> list[Any]:
        """An attribute of each row's copy, or else the batch's own."""
        return [getattr(env if hasattr(env, name) else self, name) for env in self.copy_rows(rows)]

    def copy_rows(self, rows: Iterable[int]) -> list[SolitaireEnv]:
        """Each row as an environment of its own, with the same game so far and the same later deals."""
        games = self._games.copy_rows(self._checked(rows))
        if not games:
            return []
        first = SolitaireEnv.__new__(SolitaireEnv)
        first._set_up(games[0], self._games.options[2], self.render_mode)
        first._np_random, first._np_random_seed, first._is_seeded = self.np_random, self.np_random_seed, True
        envs = [copy.copy(first) for _ in games]
        for env, game in zip(envs, games, strict=True):
            env._game = game
        return envs

    def _checked(self, rows: Iterable[int]) -> list[int]:
        """Negative rows count from the end, as in a list."""
        try:
            return list(map(range(self.num_envs).__getitem__, rows))
        except IndexError:
            raise IndexError(f"a row is outside a batch of {self.num_envs}") from None

    def _reset_rows(
        self, rows: list[int], *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> list[tuple[Observations, dict[str, Any]]]:
        chosen = np.isin(np.arange(self.num_envs), rows)
        observations, info = self.reset(
            seed=[seed] * self.num_envs, options={**(options or {}), "reset_mask": chosen}
        )
        return [(observations[row].copy(), settings.reset_info(info["action_mask"][row])) for row in rows]

    def _advise(self, agent: Agent, options: PlayOptions, seed: int, seed_step: int) -> NDArray[np.int64]:
        player = open_player(agent, self._games.settings, options)
        seeds = (settings.whole_number("seed", seed), seed_step)
        return self._games.advise(player.native, seeds, player.threads or self._games.options[3])

    def _advise_alike(self, agent: Agent = "greedy", *, seed: int = 0, **options: Any) -> NDArray[np.int64]:
        """Each row's own `agent_action`, with the same seed in all."""
        return self._advise(agent, PlayOptions(**options), seed, seed_step=0)

    def _allocate(self) -> _Results:
        observations, masks = np.empty(self._observation_shape, _UINT8), np.empty(self._mask_shape, _INT8)
        has_finals = self.autoreset_mode is _SAME_STEP
        finals = (np.empty_like(observations), np.empty_like(masks)) if has_finals else None
        flags = np.zeros((7, self.num_envs), _BOOL)
        arrays = _Arrays(observations, masks, np.empty(self.num_envs, _FLOAT32), flags, finals)
        info = _info(masks, flags[2], flags[3], (flags[4], flags[5], flags[6]))
        return arrays, flags[0], flags[1], info

    @cached_property
    def _reused(self) -> _Results:
        """What every call writes over, with `copy=False`."""
        return self._allocate()

    def _row_seeds(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        """A row that has never had a seed, and gets none, gets a random one."""
        given: Sequence[int | None]
        if seed is None:
            given = [None] * self.num_envs
        elif isinstance(seed, Sequence) or (isinstance(seed, np.ndarray) and seed.ndim > 0):
            given = seed
        else:
            first = settings.whole_number("seed", seed)
            super().reset(seed=first)
            given = [(first + row) % WORD for row in range(self.num_envs)]
        if len(given) != self.num_envs:
            raise ValueError(f"got {len(given)} seeds for {self.num_envs} environments")
        seeds = [None if row_seed is None else settings.whole_number("seed", row_seed) for row_seed in given]
        for row in np.flatnonzero(~self._is_seeded).tolist():
            if seeds[row] is None:
                seeds[row] = settings.random_seed(self.np_random)
        return seeds


def _time_limited(game: _native.Settings, max_episode_steps: int | None) -> _native.Settings:
    if max_episode_steps is None or max_episode_steps == -1:
        return game
    limit = settings.whole_number("max_episode_steps", max_episode_steps, 1)
    if limit > game.step_limit():
        warnings.warn(
            f"games are truncated after {game.step_limit()} steps, and max_episode_steps can only lower "
            f"that; pass max_steps={limit} to raise it",
            stacklevel=3,
        )
    return settings.changed(game, max_steps=min(limit, game.step_limit()))


def _info(masks: Masks, won: Flags, illegal: Flags, rows: Sequence[Flags]) -> dict[str, Any]:
    """Gymnasium's form: beside each of the three keys, which rows have it."""
    return {
        "action_mask": masks,
        "_action_mask": rows[0],
        "won": won,
        "_won": rows[1],
        "illegal_action": illegal,
        "_illegal_action": rows[2],
    }


def _info_of_some(rows: Flags, masks: Masks, won: Flags, illegal: Flags) -> dict[str, Any]:
    return _info(masks * rows[:, None], won & rows, illegal & rows, [rows.copy() for _ in range(3)])


def _with_finals(
    info: dict[str, Any], observations: Observations, masks: Masks, ended: Flags
) -> dict[str, Any]:
    """A step's info where the games that `ended` were replaced at once: theirs goes under `final_info`."""
    won, illegal = info["won"], info["illegal_action"]
    final_observations = np.full(len(ended), None, object)
    for row in np.flatnonzero(ended).tolist():
        final_observations[row] = observations[row].copy()
    return {
        **info,
        "won": won & ~ended,
        "illegal_action": illegal & ~ended,
        "final_obs": final_observations,
        "final_info": _info_of_some(ended, masks, won, illegal),
        "_final_obs": ended,
        "_final_info": ended.copy(),
    }
