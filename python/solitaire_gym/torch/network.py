"""What the two networks share: their way from and to a model file, and their use as an agent."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from solitaire_gym import _native, settings
from solitaire_gym.settings import Encoding, FilePath, Masks, Observations, ObservationSpec, Position

MASKED_LOGIT = -1e9


class Network(nn.Module):
    """From observations and masks, of any dtype, to masked logits and values.

    The parameters have the names that a model file gives them. A new network draws them from PyTorch's
    generator, with the distributions that `train` uses.
    """

    NAME: ClassVar[str]
    _KINDS: ClassVar[dict[str, type["Network"]]] = {}

    def __init_subclass__(cls) -> None:
        Network._KINDS.setdefault(cls.NAME, cls)

    def __init__(
        self, game: str, rules: Mapping[str, bool] | None, observation: Encoding, assist: bool, **sizes: int
    ) -> None:
        super().__init__()
        settings.needs_full_build("solitaire_gym.torch")
        checked = settings.changed(
            settings.make_settings(game, rules), observation=observation, assist=assist
        )
        seed = int(torch.randint(2**62, ()))
        self._take(_native.new_model(checked, json.dumps({"name": self.NAME, **sizes}), seed))

    @staticmethod
    def of_file(file: bytes) -> "Network":
        kind = Network._KINDS[json.loads(_native.read_model(file)[1])["name"]]
        network = kind.__new__(kind)
        nn.Module.__init__(network)
        network._take(file)
        return network

    def _take(self, file: bytes) -> None:
        self._file = file
        self._settings, _, parameters = _native.read_model(file)
        self.observation_spec = ObservationSpec.of(self._settings)
        env = json.loads(self._settings.arguments()[2])
        self.observation: Encoding = env["observation"]
        """The encoding that it reads."""
        self.assist: bool = env["assist"]
        self._build({name: torch.tensor(values).view(shape) for name, (shape, values) in parameters.items()})

    def _build(self, weights: dict[str, Tensor]) -> None:
        """Makes the layers from a model file's tensors."""
        raise NotImplementedError

    def policy(self) -> "TorchPolicy":
        """The agent that plays by this network as it is at the time, for `evaluate` and the like."""
        return TorchPolicy(self)

    def save(
        self,
        path: FilePath,
        *,
        steps: int = 0,
        deals: int | Iterable[int] | None = None,
        first_deal: int | None = None,
        positions: FilePath | Iterable[Position] | None = None,
    ) -> None:
        """Writes a `.safetensors` model, which `eval` and `--init` take, or an `.onnx` export.

        Args:
            steps: those that it was trained for in PyTorch.
            deals: with `first_deal` and `positions`, what its environments were given. By default the model
                counts as trained on all the training deals.
        """
        parameters = {}
        for name, tensor in self.state_dict().items():
            # Burn keeps a linear layer's weight as [inputs, outputs].
            stored = (tensor.T if name.endswith(".weight") else tensor).float().cpu()
            parameters[name] = (list(stored.shape), stored.flatten().numpy())
        pool = settings.pool_json(deals, first_deal, positions)
        _native.save_model(self._file, parameters, settings.whole_number("steps", steps), pool, path)


class TorchPolicy:
    """A network as a callable on NumPy arrays."""

    def __init__(self, network: Network) -> None:
        self.network, self.observation, self.__name__ = network, network.observation, network.NAME

    def __call__(self, observations: Observations, masks: Masks) -> tuple[NDArray[Any], NDArray[Any]]:
        device = next(self.network.parameters()).device
        with torch.no_grad():
            inputs = (torch.tensor(np.asarray(array), device=device) for array in (observations, masks))
            logits, values = self.network(*inputs)
        return logits.cpu().numpy(), values.cpu().numpy()


def linear(weights: dict[str, Tensor], name: str) -> nn.Linear:
    """The layer that a model file has under this name."""
    weight, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias")
    layer = nn.Linear(weight.shape[0], weight.shape[1], bias=bias is not None, device="meta")
    layer.weight = nn.Parameter(weight.T.contiguous())
    if bias is not None:
        layer.bias = nn.Parameter(bias)
    return layer


def spread(logits: Tensor, owners: Tensor, actions: Tensor, masks: Tensor) -> Tensor:
    """From the legal moves' logits to a row for each position."""
    return torch.full_like(masks, MASKED_LOGIT, dtype=logits.dtype).index_put((owners, actions), logits)
