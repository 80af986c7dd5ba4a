"""The batched environment and the built-in networks for Stable-Baselines3 (the `sb3` extra)."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices
from torch import Tensor, nn

from solitaire_gym.settings import METADATA, Observations, reset_info
from solitaire_gym.torch import Network
from solitaire_gym.vector import SolitaireVectorEnv


class SolitaireVecEnv(VecEnv):
    """Takes the keywords of `SolitaireVectorEnv`. MaskablePPO finds its masks with no wrapper."""

    def __init__(self, game: str = "tournament", num_envs: int = 1, **keywords: Any) -> None:
        self.batch = SolitaireVectorEnv(
            game, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, copy=True, **keywords
        )
        self._actions: NDArray[Any] = np.zeros(num_envs, np.int64)
        super().__init__(num_envs, self.batch.single_observation_space, self.batch.single_action_space)
        self.metadata["render_fps"] = METADATA["render_fps"]

    def reset(self) -> Observations:
        if any(options != self._options[0] for options in self._options):
            for row, options in enumerate(self._options):
                observations, _ = self.batch.reset(
                    seed=self._seeds, options={**options, "reset_mask": np.arange(self.num_envs) == row}
                )
        else:
            observations, _ = self.batch.reset(seed=self._seeds, options=self._options[0])
        self.reset_infos = [reset_info(mask) for mask in self.action_masks().view(np.int8)]
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Observations, NDArray[np.float32], NDArray[np.bool_], list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.batch.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [
            {"action_mask": mask, "won": False, "illegal_action": illegal, "TimeLimit.truncated": False}
            for mask, illegal in zip(info["action_mask"], info["illegal_action"].tolist(), strict=True)
        ]
        for row in np.flatnonzero(ended).tolist():
            final = info["final_info"]
            self.reset_infos[row] = reset_info(info["action_mask"][row])
            infos[row] = {
                "action_mask": final["action_mask"][row],
                "won": bool(final["won"][row]),
                "illegal_action": bool(final["illegal_action"][row]),
                "TimeLimit.truncated": bool(truncated[row]),
                "terminal_observation": info["final_obs"][row],
                "is_success": bool(final["won"][row]),
            }
        return observations, rewards, ended, infos

    def action_masks(self) -> NDArray[np.bool_]:
        return self.batch.action_masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Calls a method of `SolitaireEnv`, such as `action_masks`, `record` or `reset`, for these rows."""
        return self.batch.call_rows(self._get_indices(indices), method_name, *args, **keywords)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self.batch.row_attributes(self._get_indices(indices), attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ValueError("the environments of a batch share their attributes; set one for all of them")
        setattr(self.batch, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return self.batch.call("render") if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        self.batch.close()


class _Heads(nn.Module):
    """Takes the place of Stable-Baselines3's MLP; its "latent" outputs are the logits and the value."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observations)
        return logits, values.unsqueeze(1)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]


class NetworkPolicy(MaskableActorCriticPolicy):
    """A MaskablePPO policy that trains a copy of `policy_kwargs["network"]`, from `solitaire_gym.torch`."""

    def __init__(self, *args: Any, network: Network, **keywords: Any) -> None:
        # In a list, so that PyTorch does not take it for a part of this module.
        self._given = [network]
        super().__init__(*args, **keywords)

    @property
    def network(self) -> Network:
        """The network as trained so far."""
        trained: Network = self.mlp_extractor.network
        return trained

    def _build(self, lr_schedule: Schedule) -> None:
        network, spec = copy.deepcopy(self._given[0]), self._given[0].observation_spec
        size = sum(field.len for field in spec.position) + spec.actions * sum(f.len for f in spec.per_move)
        if self.observation_space.shape != (size,):
            raise ValueError(
                f"the network reads {spec.name}, which has {size} bytes, but the environment's "
                f"observations have the shape {self.observation_space.shape}; give it the same game, and "
                f"observation={network.observation!r}"
            )
        self.mlp_extractor = _Heads(network)
        self.action_net, self.value_net = nn.Identity(), nn.Identity()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "network": self._given[0]}
