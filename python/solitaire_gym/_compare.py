"""`compare`, which is one name for the comparison of agents and that of runs."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, overload

from solitaire_gym.agents import Agent
from solitaire_gym.comparison import Comparison, compare_agents
from solitaire_gym.experiments import GroupComparison, compare_runs
from solitaire_gym.settings import FilePath


@overload
def compare(first: FilePath, /, *others: FilePath, **keywords: Any) -> GroupComparison: ...
@overload
def compare(
    agents: Mapping[str, Agent] | Iterable[FilePath], /, game: str, deals: int = ..., **keywords: Any
) -> Comparison: ...
@overload
def compare(folders: Iterable[FilePath], /, **keywords: Any) -> GroupComparison: ...
def compare(first: Any, /, *others: Any, **keywords: Any) -> Comparison | GroupComparison:
    """Compares agents in a game, or else sweeps and run folders over their seeds.

    `compare({"mine": policy, "greedy": "greedy"}, "tournament")` is `compare_agents`, and
    `compare("runs/a", "runs/b")` or `compare(["runs/a", "runs/b"])` is `compare_runs`.
    See those for the keywords.
    """
    if isinstance(first, str | os.PathLike):
        return compare_runs(first, *others, **keywords)
    if isinstance(first, Mapping) or others or "game" in keywords:
        return compare_agents(first, *others, **keywords)
    return compare_runs(*first, **keywords)
