"""Sweeps over settings and seeds, and the comparison of runs."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

from solitaire_gym import _native
from solitaire_gym.settings import Device, FilePath, Split, needs_full_build, optional_count, whole_number
from solitaire_gym.table import Table, Tabular
from solitaire_gym.training import as_text, config_request, dotted


@dataclass(frozen=True)
class GroupDifference:
    """A group's mean win rate less the first group's."""

    win_rate: float
    ci95: tuple[float, float]
    covers_seeds: bool
    verdict: str
    """`"better"`, `"worse"`, or a phrase such as `"cannot tell with 3 seeds"`."""
    same_settings: bool
    """Whether both had the same rules, `assist` and step limit. If not, those are part of the difference."""


@dataclass(frozen=True)
class Group:
    """Runs that differ only in seed: a line of `compare --json`."""

    settings: dict[str, Any]
    """Those that differ between the groups."""
    seeds: list[int]
    runs: list[Path]
    win_rates: list[float]
    diverged: list[int]
    """The seeds whose training diverged. Each counts as winning nothing."""
    win_rate: float
    ci95: tuple[float, float]
    covers_seeds: bool
    """False with one seed: the interval then covers only the deals."""
    random_win_rate: float
    split: Split
    first_deal: int
    deals: int
    difference: GroupDifference | None = None

    @classmethod
    def _of(cls, line: dict[str, Any]) -> "Group":
        line = {**line, "ci95": tuple(line["ci95"]), "runs": list(map(Path, line["runs"]))}
        if difference := line.get("difference"):
            line["difference"] = GroupDifference(**{**difference, "ci95": tuple(difference["ci95"])})
        return cls(**line)


@dataclass(frozen=True, repr=False)
class GroupComparison(Tabular, Sequence[Group]):
    """The groups, each compared with the first. It prints as the table of `compare`."""

    groups: list[Group]
    table: Table

    @classmethod
    def _of(cls, answer_json: str) -> "GroupComparison":
        answer = json.loads(answer_json)
        for warning in answer["warnings"]:
            warnings.warn(warning, stacklevel=3)
        return cls(list(map(Group._of, answer["groups"])), Table(**answer["table"]))

    @overload
    def __getitem__(self, index: int) -> Group: ...
    @overload
    def __getitem__(self, index: slice) -> list[Group]: ...
    def __getitem__(self, index: int | slice) -> Group | list[Group]:
        return self.groups[index]

    def __len__(self) -> int:
        return len(self.groups)


@dataclass(frozen=True)
class RunOutcome:
    """How one of a sweep's runs ended."""

    name: str
    win_rate: float
    """On the validation deals; 0 if it diverged."""
    divergence: str | None
    """What went wrong, if it diverged."""

    @classmethod
    def _of(cls, name: str, outcome_json: str) -> "RunOutcome":
        outcome = json.loads(outcome_json)
        if "finished" in outcome:
            return cls(name, outcome["finished"]["win_rate"], None)
        return cls(name, 0.0, outcome["diverged"]["message"])


@dataclass(frozen=True)
class PlannedRun:
    """One run of a sweep. It can be pickled, and trained on a machine that has any files that it names."""

    name: str
    """That of its folder in the sweep, such as `ppo.entropy=0.1,seed=0`."""
    _json: str = field(repr=False)

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self._json)["config"])

    def train(self, folder: FilePath, *, threads: int = 1, device: Device = "cpu") -> RunOutcome:
        """Does in `folder` whatever is left of this run. `threads` is the sweep's `threads_per_run`."""
        needs_full_build("Training")
        outcome = _native.train_planned(self._json, folder, whole_number("threads", threads, 1), device)
        return RunOutcome._of(self.name, outcome)


def sweep(
    game_or_config: FilePath,
    vary: Mapping[str, Any] | None = None,
    *,
    out: FilePath,
    seeds: int = 5,
    steps: float | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    rules: Mapping[str, bool] | None = None,
    init: FilePath | None = None,
    imitate: FilePath | None = None,
    report: FilePath | None = None,
    threads: int | None = None,
    threads_per_run: int = 1,
    device: Device = "cpu",
    callback: Callable[[RunOutcome], object] | None = None,
) -> GroupComparison:
    """Trains every combination on every seed, and compares them on the validation deals, as the command does.

    It takes the keywords of `train`. The runs that `out` already has are kept, or finished.

    Args:
        vary: the values to try for each config key, such as `{"ppo.entropy": [0.02, 0.1]}`. The first values
            are those that the others are compared with.
        seeds: how many, counted up from `seed`.
        report: a web page to write, with the learning curves.
        threads: those of all runs together; by default all cores.
        threads_per_run: a run's weights depend on this.
        callback: called on this thread when a run has ended. An exception from it stops the sweep.
    """
    needs_full_build("Training")

    def tell(name: str, outcome: str) -> None:
        if callback is not None:
            callback(RunOutcome._of(name, outcome))

    config = config_request(game_or_config, settings, rules, steps, seconds, seed, init, imitate)
    counts = optional_count("threads", threads), whole_number("threads_per_run", threads_per_run, 1)
    return GroupComparison._of(_native.sweep(_plan(config, vary, seeds), out, counts, device, report, tell))


def plan_sweep(
    game_or_config: FilePath,
    vary: Mapping[str, Any] | None = None,
    *,
    seeds: int = 5,
    steps: float | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    rules: Mapping[str, bool] | None = None,
    init: FilePath | None = None,
    imitate: FilePath | None = None,
) -> list[PlannedRun]:
    """The runs that `sweep` would train with these arguments, for a scheduler of your own."""
    needs_full_build("Training")
    config = config_request(game_or_config, settings, rules, steps, seconds, seed, init, imitate)
    return [PlannedRun(*run) for run in _native.plan_sweep(_plan(config, vary, seeds))]


def _plan(config: dict[str, Any], vary: Mapping[str, Any] | None, seeds: int) -> str:
    varied = []
    for key, values in dotted(vary or {}):
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"{key} needs a list of values to try, not {values!r}")
        varied.append((key, [as_text(key, value) for value in values]))
    return json.dumps({"config": config, "vary": varied, "seeds": whole_number("seeds", seeds, 1)})


def compare_runs(
    *folders: FilePath,
    split: Split = "validation",
    deals: int | None = None,
    report: FilePath | None = None,
    threads: int | None = None,
    device: Device = "cpu",
) -> GroupComparison:
    """Groups the runs that differ only in seed, and compares each group with the first, as the command does.

    Args:
        folders: sweeps and run folders.
        split: `"validation"`, the deals to choose on, or `"evaluation"`, those to report on.
        deals: by default the runs' `report.evaluation_deals`.
        report: a web page to write, with the learning curves.
    """
    needs_full_build("compare")
    counts = optional_count("deals", deals), optional_count("threads", threads)
    paths = [os.fspath(folder) for folder in folders]
    return GroupComparison._of(_native.compare_runs(paths, split, *counts, device, report))
