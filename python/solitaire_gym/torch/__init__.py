"""The two built-in networks as PyTorch modules (the `torch` extra). Their weights go to Burn and back."""

from collections.abc import Mapping

from solitaire_gym import _native, settings
from solitaire_gym.settings import FilePath
from solitaire_gym.torch.card_graph import CardGraph
from solitaire_gym.torch.move_scorer import MoveScorer
from solitaire_gym.torch.network import Network, TorchPolicy

__all__ = ["CardGraph", "MoveScorer", "Network", "TorchPolicy", "load"]


def load(name: FilePath, game: str, *, rules: Mapping[str, bool] | None = None) -> Network:
    """Opens `"pretrained"`, `"pretrained-board"`, a run folder or a `.safetensors` model for a game."""
    settings.needs_full_build("solitaire_gym.torch")
    return Network.of_file(_native.open_model(settings.make_settings(game, rules), name))
