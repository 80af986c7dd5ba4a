"""The Gymnasium vector environment: one native call for a whole batch."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from solitaire_gym import _native, settings
from solitaire_gym.rendering import Frame, draw
from solitaire_gym.settings import (
    WORD,
    Encoding,
    Masks,
    Observations,
    ObservationSpec,
    OnIllegal,
    RenderMode,
    Reward,
)

Flags = NDArray[np.bool_]


class _Arrays(NamedTuple):
    """What a native call writes into."""

    observations: Observations
    masks: Masks
    rewards: NDArray[np.float32]
    flags: Flags
    """A row each for terminated, truncated, won and illegal."""
    finals: tuple[Observations, Masks] | None


class SolitaireVectorEnv(VectorEnv[Observations, ArrayLike, Any]):
    """Many solitaires that step together, with the results of `SyncVectorEnv` over `SolitaireEnv`.

    It takes the keywords of `SolitaireEnv`, and these.

    Args:
        autoreset_mode: when a finished game is replaced.
        threads: how many threads step a large batch; the results do not depend on it.
        copy: with `False`, each call writes over the arrays that the last one returned.
        max_episode_steps: Gymnasium's name for `max_steps`.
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
        on_illegal: OnIllegal = "warn",
        render_mode: RenderMode | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
    ) -> None:
        limit = min((limit for limit in (max_steps, max_episode_steps) if limit is not None), default=None)
        checked = settings.make_settings(game, rules, settings.env_json(observation, reward, assist, limit))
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
        self._games = _native.Batch(checked, options, None)

        self.action_names = tuple(checked.action_names())
        self.observation_spec = ObservationSpec.of(checked)
        self.single_action_space = spaces.Discrete(len(self.action_names))
        self.single_observation_space = settings.observation_space(checked)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._observation_shape = (self.num_envs, len(checked.highs()))
        self._mask_shape = (self.num_envs, len(self.action_names))
        self._every_row = np.ones(self.num_envs, np.bool_)
        self._arrays = self._allocate()
        self._has_warned = False
        self._is_seeded = np.zeros(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Starts a game in every row, or in those of `options["reset_mask"]`. Row `i` gets `seed + i`."""
        options = dict(options or {})
        chosen = np.array(options.pop("reset_mask", self._every_row))
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be bool of shape ({self.num_envs},), "
                f"not {chosen.dtype} of shape {chosen.shape}"
            )
        seeds = self._row_seeds(seed)
        arrays = self._allocate() if self.copy else self._arrays
        self._games.reset(
            [(row, seeds[row]) for row in np.flatnonzero(chosen).tolist()],
            *settings.chosen_start(options),
            arrays,
        )
        self._is_seeded |= chosen
        if self.render_mode == "human":
            self.render()
        no_rows = np.zeros((2, self.num_envs), np.bool_)
        return arrays.observations, _info(arrays.masks * chosen[:, None], no_rows[0], no_rows[1], chosen)

    def step(
        self, actions: ArrayLike
    ) -> tuple[Observations, NDArray[np.float32], Flags, Flags, dict[str, Any]]:
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"actions must have shape ({self.num_envs},), not {actions.shape}")
        if (kind := actions.dtype.kind) not in "iu":
            raise TypeError(f"actions must have an integer dtype, not {actions.dtype}")
        arrays = self._allocate() if self.copy else self._arrays
        # Always a copy, which is contiguous, aligned and in this machine's byte order.
        any_illegal = self._games.step(actions.astype(np.int64), kind == "i", arrays)
        if any_illegal and not self._has_warned:
            self._has_warned = True
            settings.warn_of_illegal_action()
        if self.render_mode == "human":
            self.render()

        observations, masks, rewards, flags, finals = arrays
        terminated, truncated, won, illegal = flags[0], flags[1], flags[2], flags[3]
        if finals is None or not (ended := terminated | truncated).any():
            return observations, rewards, terminated, truncated, _info(masks, won, illegal, self._every_row)
        info = _info(masks, won & ~ended, illegal & ~ended, self._every_row)
        final_observations = np.full(self.num_envs, None, object)
        for row in np.flatnonzero(ended).tolist():
            final_observations[row] = finals[0][row].copy()
        info["final_obs"], info["final_info"] = (
            final_observations,
            _info(finals[1] * ended[:, None], won, illegal & ended, ended),
        )
        info["_final_obs"], info["_final_info"] = ended, ended.copy()
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> Flags:
        """True for each legal action, a row for each environment."""
        return self._games.masks().view(np.bool_)

    def render(self) -> tuple[str | Frame, ...] | None:
        if self.render_mode == "rgb_array":
            return tuple(draw(layout) for layout in json.loads(self._games.layouts()))
        if self.render_mode == "human":
            print("\n".join(self._games.texts()))
        return tuple(self._games.texts()) if self.render_mode == "ansi" else None

    def _allocate(self) -> _Arrays:
        def view() -> tuple[Observations, Masks]:
            return np.empty(self._observation_shape, np.uint8), np.empty(self._mask_shape, np.int8)

        finals = view() if self.autoreset_mode is AutoresetMode.SAME_STEP else None
        return _Arrays(
            *view(), np.empty(self.num_envs, np.float32), np.zeros((4, self.num_envs), np.bool_), finals
        )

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
                seeds[row] = int(self.np_random.integers(WORD, dtype=np.uint64))
        return seeds


def _info(masks: Masks, won: Flags, illegal: Flags, rows: Flags) -> dict[str, Any]:
    """Gymnasium's form: beside each key, which rows have it."""
    return {
        "action_mask": masks,
        "_action_mask": rows.copy(),
        "won": won,
        "_won": rows.copy(),
        "illegal_action": illegal,
        "_illegal_action": rows.copy(),
    }
