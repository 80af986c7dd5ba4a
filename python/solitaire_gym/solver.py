"""Deciding which deals can be won, with every card in view."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from solitaire_gym import _native, settings
from solitaire_gym.evaluation import job_options
from solitaire_gym.settings import FilePath, Split


class Solution(NamedTuple):
    """What the solver found out about a position."""

    outcome: Literal["won", "unwinnable", "unknown"]
    moves: list[str]
    """The winning moves, as in a record."""
    actions: list[int]
    """The same, as actions of the environment that was asked."""


@dataclass(frozen=True)
class Winnability:
    """The fields of `solve --json`. `ci95` counts the unknown deals against both of its bounds."""

    deals: int
    winnable: int
    unwinnable: int
    unknown: int
    ci95: tuple[float, float]
    seconds: float


def solve(
    game: str,
    deals: int = 10_000,
    *,
    split: Split = "evaluation",
    first_deal: int | None = None,
    positions: FilePath | None = None,
    rules: Mapping[str, bool] | None = None,
    budget: int | None = None,
    memory_mb: int | None = None,
    threads: int | None = None,
    record: FilePath | None = None,
) -> Winnability:
    """Solves each deal, as `solitaire-gym solve` does, within `budget` positions and `memory_mb`."""
    options = json.dumps(job_options(deals, split, first_deal, positions, threads, (0, 1), record))
    limits = settings.optional_count("budget", budget), settings.optional_count("memory_mb", memory_mb)
    found = json.loads(_native.solve(settings.make_settings(game, rules), options, *limits))
    return Winnability(**{**found, "ci95": tuple(found["ci95"])})
