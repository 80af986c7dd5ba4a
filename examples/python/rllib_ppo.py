"""RLlib's PPO learns Tournament with masked actions and remote env runners.

python examples/python/rllib_ppo.py --iterations 40
"""

import argparse
from typing import Any

import cluster
import solitaire_gym
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env
from solitaire_gym.torch import MoveScorer
from torch import Tensor

GAME = "tournament"


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """`features` shows which moves are legal, so the network masks its own logits."""

    def setup(self) -> None:
        self.network = MoveScorer(GAME)

    def _forward(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Tensor]:
        logits, _ = self.network(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: logits}

    def _forward_train(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Tensor]:
        logits, values = self.network(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: values}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        return self.network(batch[Columns.OBS])[1] if embeddings is None else embeddings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=40, help="batches of 4,096 steps")
    parser.add_argument("--runners", type=int, default=2, help="remote env runners")
    parser.add_argument("--deals", type=int, default=2_000, help="evaluation deals")
    arguments = parser.parse_args()

    cluster.connect(cpus=arguments.runners + 1)
    register_env("solitaire", lambda _: solitaire_gym.SolitaireEnv(GAME, on_illegal="raise"))
    algorithm = (
        PPOConfig()
        .environment("solitaire", disable_env_checking=True)
        .env_runners(num_env_runners=arguments.runners, num_envs_per_env_runner=32)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
        .training(
            train_batch_size_per_learner=4096,
            minibatch_size=1024,
            num_epochs=2,
            lr=3e-3,
            gamma=1.0,
            lambda_=0.92,
            clip_param=0.2,
            entropy_coeff=0.03,
            vf_loss_coeff=2.5,
            use_kl_loss=False,
            grad_clip=1.0,
        )
        .debugging(seed=0)
        .build_algo()
    )
    for iteration in range(1, arguments.iterations + 1):
        runners = algorithm.train()["env_runners"]
        print(f"iteration {iteration}: mean return {runners.get('episode_return_mean', float('nan')):.3f}")

    policy = algorithm.get_module().network.policy()
    for name, agent in [("RLlib", policy), ("random", "random")]:
        print(f"{name}: {solitaire_gym.evaluate(agent, GAME, arguments.deals)}")
    algorithm.stop()


if __name__ == "__main__":
    main()
