"""sb3-contrib's MaskablePPO learns Tournament, with the network and the PPO settings of `train`.

python examples/python/maskable_ppo.py --steps 1000000
"""

import argparse
import time
from typing import Any

import solitaire_gym
import torch
from move_scorer import MoveScorer
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from solitaire_gym.sb3 import SolitaireVecEnv
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn


class Scorer(nn.Module):
    """Takes the place of Stable-Baselines3's MLP; its "latent" outputs are the logits and the value."""

    def __init__(self, spec: solitaire_gym.ObservationSpec) -> None:
        super().__init__()
        self.network = MoveScorer(spec)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observations)
        return logits, values.unsqueeze(1)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]


class MoveScorerPolicy(MaskableActorCriticPolicy):
    def __init__(self, *args: Any, spec: solitaire_gym.ObservationSpec, **keywords: Any) -> None:
        self.spec = spec
        super().__init__(*args, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = Scorer(self.spec)
        self.action_net, self.value_net = nn.Identity(), nn.Identity()
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--deals", type=int, default=5_000, help="evaluation deals")
    arguments = parser.parse_args()

    envs = SolitaireVecEnv("tournament", num_envs=256)
    model = MaskablePPO(
        MoveScorerPolicy,
        envs,
        policy_kwargs={"spec": envs.batch.observation_spec},
        n_steps=32,
        batch_size=2048,
        n_epochs=1,
        learning_rate=lambda remaining: 3e-3 * max(remaining, 0),
        gamma=1.0,
        gae_lambda=0.92,
        ent_coef=0.05,
        vf_coef=2.5,
        max_grad_norm=1.0,
        seed=0,
    )
    began = time.perf_counter()
    model.learn(arguments.steps)
    seconds = time.perf_counter() - began
    print(
        f"{model.num_timesteps} steps in {seconds:.1f} s: {model.num_timesteps / seconds:.0f} steps a second"
    )

    @torch.no_grad()
    def policy(observations: Any, masks: Any) -> Any:
        return model.policy.mlp_extractor.forward_actor(
            torch.as_tensor(observations, device=model.device)
        ).cpu()

    for name, agent in [("MaskablePPO", policy), ("random", "random")]:
        print(f"{name}: {solitaire_gym.evaluate(agent, 'tournament', arguments.deals)}")


if __name__ == "__main__":
    main()
