"""The command's networks as Python callables."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_gym import _native, settings
from solitaire_gym.settings import Device, Encoding, FilePath, ObservationSpec, exactly


class PolicyOutput(NamedTuple):
    """What a network makes of some positions."""

    logits: NDArray[np.float32]
    """A row for each position. A masked action has -1e9."""
    values: NDArray[np.float32] | None
    """A value for each position, unless the network has none."""


class LoadedPolicy:
    """A network that runs in Rust, without the GIL. `load_policy` makes one."""

    def __init__(self, name: str, game: _native.Settings, device: Device) -> None:
        self.name = name
        self._game, self._device = game, device
        self._native = _native.Agent.network(game, name, device)
        described = json.loads(self._native.describe())
        self.observation: Encoding = described["observation"]
        self.assist: bool | None = described["assist"]
        """As it was trained; `None` for an ONNX model that does not say."""
        self.max_steps: int | None = described["max_steps"]
        self.trained_on = None if self.assist is None else json.dumps(described["trained_on"])
        self.digest: str = described["digest"]
        self.files: tuple[str, ...] = tuple(described["files"])
        reads = settings.changed(game, observation=self.observation)
        self.observation_spec = ObservationSpec.of(reads)
        self._widths = len(reads.highs()), self.observation_spec.actions

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> PolicyOutput:
        """Takes a batch, or one observation and its mask; the output then has no batch axis either."""
        observations, masks = (
            exactly("observations", observations, np.uint8),
            exactly("masks", masks, np.int8),
        )
        rows = observations.shape[:-1]
        if len(rows) > 1 or (observations.shape, masks.shape) != tuple((*rows, n) for n in self._widths):
            raise ValueError(
                f"{self.name} reads observations of {self._widths[0]} bytes ({self.observation_spec.name}) "
                f"and masks of {self._widths[1]} actions, not shapes {observations.shape} and {masks.shape}"
            )
        logits, values = self._native.assess(np.atleast_2d(observations), np.atleast_2d(masks))
        return PolicyOutput(logits.reshape(masks.shape), None if values is None else values.reshape(rows))

    def check_reads(self, spec: ObservationSpec) -> None:
        """Raises `ValueError` unless the model was trained on this encoding."""
        if spec != self.observation_spec:
            raise ValueError(
                f"{self.name}: the model reads the encoding {self.observation_spec.name}, not {spec.name}"
            )

    def __repr__(self) -> str:
        return f"<LoadedPolicy {self.name!r}, which reads {self.observation_spec.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the name and not the weights."""
        return type(self), (self.name, self._game, self._device)


def load_policy(
    name: FilePath, game: str, *, rules: Mapping[str, bool] | None = None, device: Device = "cpu"
) -> LoadedPolicy:
    """Opens `"pretrained"`, `"pretrained-board"`, a run folder, a model file or an ONNX file for a game.

    Calling the result on observations and masks gives logits and values. It is also an agent.
    """
    settings.needs_full_build("load_policy")
    return LoadedPolicy(os.fspath(name), settings.make_settings(game, rules), device)
