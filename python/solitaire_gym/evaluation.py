"""Evaluating any policy with the harness of the `eval` command."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from solitaire_gym import _native, settings
from solitaire_gym.agents import Agent, Player, PlayOptions, open_player
from solitaire_gym.agents import Policy as Policy
from solitaire_gym.settings import Device, Encoding, FilePath, Split, whole_number


class _Interval(NamedTuple):
    win_rate: float
    ci95: tuple[float, float]


class Difference(_Interval):
    """One win rate less another on the same deals, with its paired 95% interval. It unpacks as those two."""

    same_settings: bool = True
    """Whether both had the same `assist` and step limit. If not, those are part of the difference."""

    def __new__(cls, win_rate: float, ci95: tuple[float, float], same_settings: bool = True) -> "Difference":
        difference = super().__new__(cls, win_rate, ci95)
        difference.same_settings = same_settings
        return difference

    def __repr__(self) -> str:
        return f"Difference(win_rate={self.win_rate}, ci95={self.ci95}, same_settings={self.same_settings})"


@dataclass(frozen=True)
class Evaluation:
    """The fields of `eval --json`. Two are equal if their games went the same way, whatever the time taken;
    `a + b` joins a shard to the one that directly follows it in the same job, and refuses any other."""

    deals: int
    wins: int
    lost: int
    truncated: int
    win_rate: float
    ci95: tuple[float, float]
    mean_moves: float
    moves_per_win: float | None
    mean_cards_built: float
    seconds: float = field(compare=False)
    _tally: str = field(repr=False, compare=False)
    # The defaults are what an evaluation that was pickled without these fields shows.
    assist: bool | None = field(default=None, compare=False)
    max_steps: int | None = field(default=None, compare=False)
    """The step limit that applied."""
    first_deal: int | None = field(default=None, compare=False)
    """`None` for listed positions."""
    trained_deals: int = field(default=0, compare=False)
    """How many of the deals the model was trained on."""
    network_positions: float = field(default=0.0, compare=False)
    """The mean number of positions that the agent showed a network in a game."""

    @classmethod
    def _of(cls, tally: str) -> "Evaluation":
        summary = json.loads(_native.summarise(tally))
        return cls(**{**summary, "ci95": tuple(summary["ci95"])}, _tally=tally)

    def __str__(self) -> str:
        low, high = (100 * bound for bound in self.ci95)
        result = f"won {self.win_rate:.2%} of {self.deals} deals (95% interval {low:.2f} to {high:.2f})"
        return f"{result}, but was trained on {self.trained_deals} of them" if self.trained_deals else result

    def __add__(self, later: "Evaluation") -> "Evaluation":
        if not isinstance(later, Evaluation):
            return NotImplemented
        return self._of(_native.join_tallies(self._tally, later._tally))

    def difference_from(self, baseline: "Evaluation") -> Difference:
        """This win rate less that of `baseline`. Different games, rules or deals are a `ValueError`."""
        win_rate, (low, high), same_settings = _native.tally_difference(self._tally, baseline._tally)
        return Difference(win_rate, (low, high), same_settings)


def evaluate(
    policy: Agent,
    game: str,
    deals: int = 10_000,
    *,
    split: Split = "evaluation",
    first_deal: int | None = None,
    positions: FilePath | None = None,
    seed: int = 0,
    observation: Encoding | None = None,
    assist: bool | None = None,
    rules: Mapping[str, bool] | None = None,
    max_steps: int | None = None,
    sample: bool = False,
    allow_repeats: bool = False,
    batch_size: int = 256,
    budget: int | None = None,
    lookahead_budget: int | None = None,
    device: Device = "cpu",
    threads: int | None = None,
    shard: tuple[int, int] = (0, 1),
    record: FilePath | None = None,
    name: str | None = None,
) -> Evaluation:
    """Plays each deal once, as `solitaire-gym eval` does.

    Args:
        policy: a callable, or any agent of the command, such as `"greedy"`, `"pretrained+lookahead"`, a run
            folder or an ONNX file.
        split: `"validation"`, the deals to tune on, or `"evaluation"`, those to report on.
        first_deal: by default the split's first; for a model, the first after those that it was trained on.
        positions: a file of records whose starts are played instead of numbered deals.
        observation: the encoding that a callable reads; by default its own `observation`, or `"features"`.
        assist: on by default; a model has its own.
        max_steps: by default 500, or 2,000 without `assist`; a model may have its own.
        sample: draw from the softmax of the scores instead of taking the highest.
        allow_repeats: leave in the masks the actions that return to an earlier position.
        budget: the most positions that `"search"` looks at in one search.
        lookahead_budget: as the command's `--lookahead-budget`.
        threads: by default all cores, but only the calling thread for a callable of your own.
        shard: `(i, n)` plays only the `i`-th of `n` consecutive parts of the deals.
        record: a file to write the games to. An unfinished job never replaces an existing one.
        name: what the records call the agent; by default its own name.
    """
    checked = settings.make_settings(game, rules)
    options = PlayOptions(budget, lookahead_budget, sample, allow_repeats, batch_size, device)
    player = open_player(policy, checked, options, observation)
    player = player if name is None else player._replace(name=name)
    job = job_options(deals, split, first_deal, positions, threads, shard, record)
    request = match_request([player], job, seed, assist, max_steps)
    return Evaluation._of(_native.evaluate(checked, player.native, json.dumps(request)))


def match_request(
    players: Sequence[Player], job: dict[str, Any], seed: int, assist: bool | None, max_steps: int | None
) -> dict[str, Any]:
    """Who is to play the job's deals, and how."""
    return {
        **job,
        "players": [{"name": player.name, "threads": job["threads"] or player.threads} for player in players],
        "models": [file for player in players for file in player.files],
        "seed": whole_number("seed", seed),
        "assist": None if assist is None else settings.flag("assist", assist),
        "max_steps": settings.step_limit(max_steps),
    }


def job_options(
    deals: int,
    split: Split,
    first_deal: int | None,
    positions: FilePath | None,
    threads: int | None,
    shard: tuple[int, int],
    record: FilePath | None,
) -> dict[str, Any]:
    """Which deals the native module is to work on, and how."""
    if split != "evaluation" and (first_deal is not None or positions is not None):
        raise ValueError("give either a split, or first_deal or positions")
    return {
        "deals": whole_number("deals", deals, 1),
        "split": split,
        "first_deal": None if first_deal is None else whole_number("first_deal", first_deal),
        "positions": None if positions is None else os.fspath(positions),
        "threads": settings.optional_count("threads", threads),
        "shard": [whole_number("shard", part) for part in shard],
        "record": None if record is None else os.fspath(record),
    }
