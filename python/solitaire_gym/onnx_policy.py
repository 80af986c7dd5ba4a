"""Playing by an ONNX export."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_gym.settings import Encoding, ObservationSpec, exactly


class OnnxPolicy:
    """A model from `solitaire-gym export`, run by onnxruntime (the `onnx` extra). Calling it gives logits."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        import onnxruntime

        self.path = Path(path).absolute()
        contents = self.path.read_bytes()
        try:
            self.session = onnxruntime.InferenceSession(contents, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base class.
            raise ValueError(f"{path}: not an ONNX model, or damaged: {error}") from error
        self.metadata: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        if not {"env", "encoding", "encoding_version"} <= self.metadata.keys():
            raise ValueError(f"{path}: not a solitaire-gym export; its metadata names no encoding")
        env = json.loads(self.metadata["env"])
        self.observation: Encoding = env["observation"]
        self.assist: bool = env.get("assist", True)
        self.max_steps: int | None = env.get("max_steps")
        self.digest = hashlib.sha256(contents).hexdigest()

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float32]:
        """The logits of a batch, or of a single observation. The masks may be booleans."""
        arrays = exactly("observations", observations, np.uint8), exactly("masks", masks, np.int8)
        inputs, batch = self.session.get_inputs(), arrays[0].shape[:-1][:1]
        size, actions = (value.shape[1] for value in inputs)
        if (arrays[0].shape, arrays[1].shape) != ((*batch, size), (*batch, actions)):
            raise ValueError(
                f"{self.metadata['encoding']} needs observations of {size} bytes and masks of {actions}, "
                f"one of each or as many rows of each, not shapes {arrays[0].shape} and {arrays[1].shape}"
            )
        rows = {value.name: np.atleast_2d(array) for value, array in zip(inputs, arrays, strict=True)}
        (logits,) = self.session.run(["logits"], rows)
        return np.reshape(logits, arrays[1].shape)

    def check_reads(self, spec: ObservationSpec) -> None:
        """Raises `ValueError` unless the model was trained on this encoding."""
        name, version = self.metadata["encoding"], self.metadata["encoding_version"]
        if (name, version) != (spec.name, str(spec.version)):
            raise ValueError(
                f"{self.path}: the model reads the encoding {name}, version {version}, "
                f"not {spec.name}, version {spec.version}"
            )
