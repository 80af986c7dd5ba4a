"""sb3-contrib's MaskablePPO learns Tournament, with the network and the PPO settings of `train`.

python examples/python/maskable_ppo.py --steps 1000000
"""

import argparse
import time

import solitaire_gym
from sb3_contrib import MaskablePPO
from solitaire_gym.sb3 import NetworkPolicy, SolitaireVecEnv
from solitaire_gym.torch import CardGraph, MoveScorer
from stable_baselines3.common.utils import set_random_seed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--deals", type=int, default=5_000, help="evaluation deals")
    parser.add_argument("--board", action="store_true", help="train the card graph on the cards alone")
    parser.add_argument("--out", help="a .safetensors or .onnx file to save the network in")
    arguments = parser.parse_args()

    set_random_seed(0)
    network = CardGraph("tournament") if arguments.board else MoveScorer("tournament")
    model = MaskablePPO(
        NetworkPolicy,
        SolitaireVecEnv("tournament", num_envs=256, observation=network.observation),
        policy_kwargs={"network": network},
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

    trained = model.policy.network
    if arguments.out:
        trained.save(arguments.out, steps=model.num_timesteps)
    for name, agent in [("MaskablePPO", trained.policy()), ("random", "random")]:
        print(f"{name}: {solitaire_gym.evaluate(agent, 'tournament', arguments.deals)}")


if __name__ == "__main__":
    main()
