"""Several agents on the same deals, as the `eval` command compares them."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from solitaire_gym import _native, settings
from solitaire_gym.agents import Agent, PlayOptions, open_player
from solitaire_gym.evaluation import Evaluation, job_options, match_request
from solitaire_gym.settings import Device, Encoding, FilePath, Split
from solitaire_gym.table import Table, Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular, Mapping[str, Evaluation]):
    """Each agent's evaluation by its name. It prints as the table of `eval`."""

    evaluations: dict[str, Evaluation]
    table: Table

    def __getitem__(self, name: str) -> Evaluation:
        return self.evaluations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.evaluations)

    def __len__(self) -> int:
        return len(self.evaluations)


def compare_agents(
    agents: Mapping[str, Agent] | Iterable[FilePath],
    game: str,
    deals: int = 10_000,
    *,
    report: FilePath | None = None,
    ceiling: bool = False,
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
    record: FilePath | None = None,
) -> Comparison:
    """Plays each agent on the same deals, and compares it with the first. It has the keywords of `evaluate`.

    Args:
        agents: by the names that the table is to show, or a list of the command's names.
        report: a web page to write, with the results and some of the games.
        ceiling: also solve the deals, and add to the table the share of the winnable ones that each won.
        observation: the encoding of the callables that name none of their own; `"features"` by default.
    """
    settings.needs_full_build("compare")
    named = agents if isinstance(agents, Mapping) else {os.fspath(agent): agent for agent in agents}
    checked = settings.changed(settings.make_settings(game, rules), observation=observation)
    options = PlayOptions(budget, lookahead_budget, sample, allow_repeats, batch_size, device)
    players = [open_player(agent, checked, options)._replace(name=str(name)) for name, agent in named.items()]
    job = job_options(deals, split, first_deal, positions, threads, (0, 1), record)
    request = {
        **match_request(players, job, seed, assist, max_steps),
        "ceiling": bool(ceiling),
        "report": None if report is None else os.fspath(report),
    }
    answer = json.loads(
        _native.compare_agents(checked, [each.native for each in players], json.dumps(request))
    )
    for warning in answer["warnings"]:
        warnings.warn(warning, stacklevel=2)
    evaluations = (Evaluation._of(json.dumps(tally)) for tally in answer["tallies"])
    return Comparison(dict(zip(named, evaluations, strict=True)), Table(**answer["table"]))
