"""Evaluating any policy with the harness of the `eval` command."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_gym import _native, settings
from solitaire_gym.onnx_policy import OnnxPolicy
from solitaire_gym.settings import Encoding, Masks, Observations, whole_number

Policy = Callable[[Observations, Masks], ArrayLike]
"""From observations and masks to an action for each row, or to a score for each row and action."""

FilePath = str | os.PathLike[str]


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
    policy: Policy | FilePath,
    game: str,
    deals: int = 10_000,
    *,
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
    threads: int | None = None,
    shard: tuple[int, int] = (0, 1),
    record: FilePath | None = None,
) -> Evaluation:
    """Plays each deal once, as `solitaire-gym eval` does.

    Args:
        policy: a callable, the name of a built-in agent, or the path of an ONNX export.
        first_deal: 0 by default; for an export, the first from which it was trained on none of the deals.
        positions: a file of records whose starts are played instead of numbered deals.
        observation: the encoding that a callable reads; `"features"` by default.
        assist: on by default; an export has its own.
        max_steps: by default 500, or 2,000 without `assist`; an export may have its own.
        sample: draw from the softmax of the scores instead of taking the highest.
        allow_repeats: leave in the masks the actions that return to an earlier position.
        budget: the most positions that `"search"` looks at in one search.
        threads: by default all cores for a built-in agent, and the calling thread for a callable.
        shard: `(i, n)` plays only the `i`-th of `n` consecutive parts of the deals.
        record: a file to write the games to. An unfinished job never replaces an existing one.
    """
    if not callable(policy) and os.fspath(policy).lower().endswith(".onnx"):
        policy = OnnxPolicy(policy)
    model = policy if isinstance(policy, OnnxPolicy) else None
    if model is not None:
        observation = observation or model.observation
        assist = model.assist if assist is None else assist
        max_steps = model.max_steps if max_steps is None else max_steps
    observation, assist = observation or "features", True if assist is None else assist
    checked = settings.make_settings(
        game, rules, settings.env_json(observation, "progress", assist, max_steps)
    )
    if model is not None:
        model.check_reads(settings.ObservationSpec.of(checked))
    options = {
        **job_options(
            deals,
            first_deal,
            positions,
            1 if threads is None and callable(policy) else threads,
            shard,
            record,
        ),
        "seed": whole_number("seed", seed),
        "budget": settings.optional_count("budget", budget),
        "sample": bool(sample),
        "allow_repeats": bool(allow_repeats),
        "batch_size": whole_number("batch_size", batch_size, 1, 2**20),
        "model": None if model is None else os.fspath(model.path),
        "trained_on": None if model is None else model.metadata.get("trained_on"),
        "labels": _labels(policy, observation, sample, allow_repeats) if callable(policy) else {},
    }
    agent = _as_logits(policy) if callable(policy) else os.fspath(policy)
    return Evaluation._of(_native.evaluate(checked, agent, json.dumps(options)))


def job_options(
    deals: int,
    first_deal: int | None,
    positions: FilePath | None,
    threads: int | None,
    shard: tuple[int, int],
    record: FilePath | None,
) -> dict[str, Any]:
    """Which deals the native module is to work on, and how."""
    return {
        "deals": whole_number("deals", deals, 1),
        "first_deal": None if first_deal is None else whole_number("first_deal", first_deal),
        "positions": None if positions is None else os.fspath(positions),
        "threads": settings.optional_count("threads", threads),
        "shard": [whole_number("shard", part) for part in shard],
        "record": None if record is None else os.fspath(record),
    }


def _labels(policy: Policy, observation: Encoding, sample: bool, allow_repeats: bool) -> dict[str, str]:
    """What tells the shards of one job from those of another, in any process."""
    name = getattr(policy, "__qualname__", type(policy).__qualname__)
    return {
        "policy": f"the model {policy.digest:.16}" if isinstance(policy, OnnxPolicy) else name,
        "observation": observation,
        "sample": str(bool(sample)),
        "allow_repeats": str(bool(allow_repeats)),
    }


def _as_logits(policy: Policy) -> Callable[[Observations, Masks], NDArray[np.float32]]:
    def logits(observations: Observations, masks: Masks) -> NDArray[np.float32]:
        allowed = masks != 0
        answer = np.asarray(policy(observations, masks))
        if answer.shape == masks.shape:
            # Always a copy, which is contiguous, aligned and in this machine's byte order.
            return answer.astype(np.float32, order="C")
        if answer.shape != masks.shape[:1] or answer.dtype.kind not in "iu":
            raise ValueError(
                f"a policy must return integer actions of shape {masks.shape[:1]} or scores of shape "
                f"{masks.shape}, not {answer.dtype} of shape {answer.shape}"
            )
        chosen = (np.arange(masks.shape[1]) == answer[:, None]) & allowed
        if not (is_allowed := chosen.any(axis=1)).all():
            raise ValueError(f"the policy chose action {answer[~is_allowed][0]}, which its mask forbids")
        return np.where(chosen, 0, -np.inf).astype(np.float32)

    return logits
