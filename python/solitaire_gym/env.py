"""The Gymnasium environment that plays one game at a time."""

import copy
import json
from collections.abc import Iterable, Mapping
from typing import Any, get_args

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from solitaire_gym import _native, settings
from solitaire_gym.agents import Agent, PlayOptions, open_player
from solitaire_gym.rendering import Frame, draw
from solitaire_gym.settings import (
    WORD,
    Encoding,
    FilePath,
    Observations,
    ObservationSpec,
    OnIllegal,
    Position,
    RenderMode,
    Reward,
)
from solitaire_gym.solver import Solution


class SolitaireEnv(gymnasium.Env[Observations, int]):
    """One solitaire. `info` holds `action_mask`, `won` and `illegal_action`.

    Args:
        game: such as `"tournament"`; each registered id sets it.
        observation: `"features"` describes each legal move; `"board"` is small and lossless.
        reward: `"sparse"` is 1 for the win; `"progress"` adds the change in the share of the game done.
        assist: whether the moves that need no decision are made for the agent.
        rules: rule options to override, such as `{"deal_any_time": True}`.
        max_steps: the step limit; 500 by default, or 2,000 without `assist`.
        deals: what resets draw from: a number of deals from `first_deal`, or a range or list of deal numbers.
            By default they draw from all the training deals.
        first_deal: by default the first training deal, 2**32.
        positions: a list of positions to draw from instead, or a file of records whose starts are those.
        on_illegal: with `"warn"`, an illegal action spends a step; with `"raise"`, it is a `ValueError`.
        render_mode: `"ansi"` returns text, `"human"` prints it, and `"rgb_array"` returns a picture.
    """

    metadata = settings.METADATA

    def __init__(
        self,
        game: str = "tournament",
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
    ) -> None:
        checked = settings.make_settings(
            game, rules, settings.env_json(observation, reward, assist, max_steps)
        )
        pass_illegal = settings.one_of("on_illegal", on_illegal, get_args(OnIllegal)) == "warn"
        native = _native.Single(checked, None, settings.pool_json(deals, first_deal, positions))
        self._set_up(native, pass_illegal, render_mode)

    def _set_up(self, game: _native.Single, pass_illegal: bool, render_mode: str | None) -> None:
        checked = game.settings
        # Gymnasium's vector environments write their autoreset mode into this.
        self.metadata = dict(self.metadata)
        self.render_mode = settings.one_of("render_mode", render_mode, (None, *get_args(RenderMode)))
        self.action_names = tuple(checked.action_names())
        self.action_space = spaces.Discrete(len(self.action_names))  # type: ignore[assignment]
        self.observation_space = settings.observation_space(checked)
        self.observation_spec = ObservationSpec.of(checked)
        self._game = game
        self._pass_illegal = pass_illegal
        self._has_warned = False
        self._is_seeded = False

    @property
    def np_random(self) -> np.random.Generator:
        """Assigning a generator fixes the deals from the next reset on, as a seed does."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._is_seeded = generator, -1, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Starts a random deal, or the `deal` or `position` in `options`."""
        if isinstance(seed, np.integer | np.ndarray):
            seed = settings.whole_number("seed", seed)
        super().reset(seed=seed)
        if seed is None and not self._is_seeded:
            seed = settings.random_seed(self.np_random)
        observation, mask = self._game.reset(
            None if seed is None else seed % WORD, *settings.chosen_start(options)
        )
        self._is_seeded = True
        if self.render_mode == "human":
            self.render()
        return observation, settings.reset_info(mask)

    def step(self, action: int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        action = settings.whole_number("action", action, 0, len(self.action_names) - 1)
        (observation, mask), reward, terminated, truncated, won, illegal = self._game.step(
            action, self._pass_illegal
        )
        if illegal and not self._has_warned:
            self._has_warned = True
            settings.warn_of_illegal_action()
        if self.render_mode == "human":
            self.render()
        return (
            observation,
            reward,
            terminated,
            truncated,
            {"action_mask": mask, "won": won, "illegal_action": illegal},
        )

    def render(self) -> str | Frame | None:
        if self.render_mode == "rgb_array":
            return draw(json.loads(self._game.layout()))
        if self.render_mode == "human":
            print(self._game.text())
        return self._game.text() if self.render_mode == "ansi" else None

    def action_masks(self) -> NDArray[np.bool_]:
        """True for each legal action, as sb3-contrib asks for it."""
        return self._game.mask().view(np.bool_)

    def agent_action(
        self,
        agent: Agent = "greedy",
        *,
        budget: int | None = None,
        lookahead_budget: int | None = None,
        sample: bool = False,
        allow_repeats: bool = False,
        seed: int = 0,
    ) -> int:
        """The action of any agent that `evaluate` takes. No agent sees more than a player does.

        A model reads its own encoding, and a callable that names none reads this environment's.
        """
        options = PlayOptions(budget, lookahead_budget, sample, allow_repeats)
        player = open_player(agent, self._game.settings, options)
        return self._game.advise(player.native, settings.whole_number("seed", seed))

    def solve(self, *, budget: int | None = None, memory_mb: int | None = None) -> Solution:
        """Decides the present position, seeing every card."""
        record, actions = self._game.solve(
            settings.optional_count("budget", budget), settings.optional_count("memory_mb", memory_mb)
        )
        solved = json.loads(record)
        return Solution(solved["outcome"], solved["moves"], actions)

    def resampled(self, seed: int | None = None) -> "SolitaireEnv":
        """A copy to plan with: the cards that the player has not seen are drawn afresh."""
        seed = settings.random_seed(self.np_random) if seed is None else settings.whole_number("seed", seed)
        twin = copy.copy(self)
        twin._game, twin._np_random = copy.copy(self._game), copy.deepcopy(self._np_random)
        twin._game.resample(seed)
        return twin

    def position(self) -> dict[str, Any]:
        """The whole position as records write it, hidden cards included."""
        return dict(json.loads(self._game.position()))

    def record(self, agent: str | None = None) -> dict[str, Any]:
        """The game so far, as a record that names `agent` as its player."""
        return dict(json.loads(self._game.record(agent)))

    def save_record(self, path: FilePath, agent: str | None = None) -> None:
        """Appends the game so far to a file of records."""
        self._game.save_record(path, agent)
