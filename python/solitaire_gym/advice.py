"""Advice on a real position, as the `hint` command gives it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, overload

from solitaire_gym import _native, settings
from solitaire_gym.agents import Agent, PlayOptions, open_player
from solitaire_gym.settings import FilePath


@dataclass(frozen=True)
class NamedMove:
    """A move in the notation of records, and in words."""

    move: str
    words: str


@dataclass(frozen=True)
class RankedMove(NamedMove):
    """A legal move, and what the agent makes of it."""

    kind: Literal["automatic", "choice", "repeat", "needless"]
    then: list[NamedMove]
    """The moves that go with it, as far as the first that turns up a card."""
    probability: float | None = None


@dataclass(frozen=True)
class Advice:
    """A line of `hint --json`."""

    game: str
    outcome: str
    moves: list[RankedMove]
    """Each legal move, best first."""
    value: float | None = None
    guesses: int | None = None
    """How many orders of the `??` were voted on, if a player with a perfect memory would know them."""

    @classmethod
    def _of(cls, line: dict[str, Any]) -> "Advice":
        moves = [{**each, "then": [NamedMove(**later) for later in each["then"]]} for each in line["moves"]]
        return cls(**{**line, "moves": [RankedMove(**each) for each in moves]})


@overload
def hint(records: Mapping[str, Any], agent: Agent = ..., **keywords: Any) -> Advice: ...
@overload
def hint(records: FilePath, agent: Agent = ..., **keywords: Any) -> list[Advice]: ...
def hint(
    records: Mapping[str, Any] | FilePath,
    agent: Agent = "search",
    *,
    assist: bool | None = None,
    seed: int = 0,
    **options: Any,
) -> Advice | list[Advice]:
    """Ranks the moves after a record's last one. Its start may have `??` for the cards not yet seen.

    Args:
        records: one record, such as `env.record()` gives, or the path of a file, which gets a list.
        agent: any that `evaluate` takes. A network also gives probabilities and a value.
        options: `budget`, `lookahead_budget`, `sample`, `allow_repeats` and `device`, as for `evaluate`.
    """
    play = PlayOptions(**options)
    record = json.dumps(dict(records)) if isinstance(records, Mapping) else None
    path = None if isinstance(records, Mapping) else os.fspath(records)
    lines = _native.hint(
        record,
        path,
        lambda game: open_player(agent, game, play).native,
        None if assist is None else settings.flag("assist", assist),
        settings.whole_number("seed", seed),
    )
    advice = [Advice._of(line) for line in json.loads(lines)]
    return advice[0] if isinstance(records, Mapping) else advice
