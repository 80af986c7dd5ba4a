"""Playing by an ONNX export."""

import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from solitaire_gym.settings import Encoding, Masks, Observations, ObservationSpec


class OnnxPolicy:
    """A model from `solitaire-gym export`, run by onnxruntime (the `onnx` extra). Calling it gives logits."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        import onnxruntime

        self._path = Path(path)
        contents = self._path.read_bytes()
        try:
            self.session = onnxruntime.InferenceSession(contents, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base class.
            raise ValueError(f"{path}: not an ONNX model, or damaged: {error}") from error
        self.metadata: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        if not {"env", "encoding", "encoding_version"} <= self.metadata.keys():
            raise ValueError(f"{path}: not a solitaire-gym export; its metadata names no encoding")
        self.observation: Encoding = json.loads(self.metadata["env"])["observation"]

    def __call__(self, observations: Observations, masks: Masks) -> NDArray[np.float32]:
        (logits,) = self.session.run(["logits"], {"observation": observations, "action_mask": masks})
        return np.asarray(logits)

    def check_reads(self, spec: ObservationSpec) -> None:
        """Raises `ValueError` unless the model was trained on this encoding."""
        name, version = self.metadata["encoding"], self.metadata["encoding_version"]
        if (name, version) != (spec.name, str(spec.version)):
            raise ValueError(
                f"{self._path}: the model reads the encoding {name}, version {version}, "
                f"not {spec.name}, version {spec.version}"
            )
