"""The trainer of the `train` command."""

import json
import numbers
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from solitaire_gym import _native
from solitaire_gym.comparison import compare_agents
from solitaire_gym.evaluation import Evaluation
from solitaire_gym.settings import Device, FilePath, needs_full_build, optional_count, rule_options


@dataclass(frozen=True)
class Metrics:
    """What one batch showed: its line of `metrics.jsonl`. A figure is `None` where nothing gave it."""

    steps: int
    seconds: float
    fraction_done: float
    steps_per_second: float
    games: int
    """The games that ended in this batch."""
    figures: dict[str, float]
    """The algorithm's own, such as `policy_loss` and `entropy`."""
    win_rate: float | None = None
    """Of the games that ended, which were played with sampled actions."""
    mean_return: float | None = None
    mean_length: float | None = None
    validation_win_rate: float | None = None
    """On the validation deals, after the batches in which they were played. Tune on this one."""

    @classmethod
    def _of(cls, line: str, fraction_done: float) -> "Metrics":
        figures = json.loads(line)
        named = {field.name: figures.pop(field.name) for field in fields(cls) if field.name in figures}
        return cls(**named, fraction_done=fraction_done, figures=figures)


@dataclass(frozen=True)
class TrainResult:
    """A run, and how it plays on unseen deals. It stands for its folder, so it can be passed as an agent."""

    run: Path
    finished: bool
    """False if the callback stopped it. `resume=True` then goes on."""
    steps: int
    model_steps: int
    """The steps behind the network that the folder stands for, which may be an earlier and better one."""
    seconds: float
    evaluation: Evaluation
    random: Evaluation
    """Random play on the same deals."""
    greedy: Evaluation
    start: Evaluation | None = None
    """The `init` model of a finished run."""

    @property
    def win_rate(self) -> float:
        return self.evaluation.win_rate

    @property
    def ci95(self) -> tuple[float, float]:
        """The win rate's 95% interval, which covers the deals but not the seed."""
        return self.evaluation.ci95

    def __fspath__(self) -> str:
        return os.fspath(self.run)

    def __str__(self) -> str:
        return (
            f"{self.run}: after {self.steps} steps in {self.seconds:.1f} s it {self.evaluation}; "
            f"greedy play won {self.greedy.win_rate:.2%}, and random play {self.random.win_rate:.2%}"
        )


def train(
    game_or_config: FilePath,
    *,
    steps: float | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    out: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    rules: Mapping[str, bool] | None = None,
    init: FilePath | None = None,
    imitate: FilePath | None = None,
    resume: bool = False,
    threads: int | None = None,
    device: Device = "cpu",
    callback: Callable[[Metrics], object] | None = None,
) -> TrainResult:
    """Trains a network without the GIL, and evaluates it on unseen deals, as `solitaire-gym train` does.

    Ctrl-C, or an exception from the callback, saves a checkpoint and is then raised.

    Args:
        game_or_config: a game's name, or the path of a TOML config.
        steps: how long to train, such as `1e7`; or give `seconds`. By default the config says.
        out: the run folder; by default `runs/GAME`, then `runs/GAME-2` and so on.
        settings: config keys to override, such as `{"ppo.entropy": 0.05}` or `{"ppo": {"entropy": 0.05}}`.
        init: a model file, a run folder, `"pretrained"` or `"pretrained-board"` to start from.
        imitate: learn from this named agent, or from a `.jsonl` file of records, instead of with PPO.
        resume: go on from the folder's checkpoint, if it has one.
        threads: by default all cores.
        callback: called on this thread after each batch. Returning `False` stops the run.
    """
    needs_full_build("Training")

    def goes_on(line: str, fraction_done: float) -> bool:
        answer = callback(Metrics._of(line, fraction_done)) if callback else None
        return not isinstance(answer, bool | np.bool_) or bool(answer)

    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    request = {
        "config": config_request(game_or_config, settings, rules, steps, seconds, seed, init, imitate),
        "out": None if out is None else os.fspath(out),
        "resume": bool(resume),
        "threads": optional_count("threads", threads),
        "device": device,
    }
    answer = json.loads(_native.train(json.dumps(request), None if callback is None else goes_on))
    run = Path(answer.pop("run"))
    if finished := "tallies" in answer:
        tallies = answer.pop("tallies")
        played = {name: Evaluation._of(json.dumps(tally)) for name, tally in tallies.items() if tally}
    else:
        # The absolute path, since a folder may have the name of a built-in agent.
        agents: dict[str, FilePath] = {"evaluation": run.absolute(), "random": "random", "greedy": "greedy"}
        played = compare_agents(
            agents, **answer.pop("to_evaluate"), threads=threads, device=device
        ).evaluations
    return TrainResult(run, finished, **{**answer, **played})


def config_request(
    source: FilePath,
    settings: Mapping[str, Any] | None,
    rules: Mapping[str, bool] | None,
    steps: float | None,
    seconds: float | None,
    seed: int | None,
    init: FilePath | None,
    imitate: FilePath | None,
) -> dict[str, Any]:
    """A config for the native module. The keywords win over `settings`, as the command's flags do."""
    if steps is not None and seconds is not None:
        raise ValueError("give either steps or seconds, not both")
    flags = {"steps": steps, "seconds": seconds, "seed": seed, "init": init, "imitation.teacher": imitate}
    given = {key: value for key, value in flags.items() if value is not None}
    layers = [settings or {}, {"rules": rule_options(rules)}, given]
    pairs = [(key, as_text(key, value)) for layer in layers for key, value in dotted(layer)]
    return {"source": os.fspath(source), "settings": pairs}


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested tables as dotted keys."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def as_text(key: str, value: Any) -> str:
    """A value as one would type it after `--set KEY=`."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, numbers.Real):
        return str(value)
    raise TypeError(f"{key} must be a number, a bool, text or a path, not {value!r}")
