"""Times PPO on Tournament's card graph in Burn, and on the same network in PyTorch, on the same threads.

    pip install '.[torch]'
    python benches/card_graph_pytorch.py --threads 1

Both start from `pretrained-board`, take batches of the same size and learn from every step. The PyTorch
network is `solitaire_gym.torch.CardGraph`. Like ours, it works only on the seen cards and the legal moves.
"""

import argparse
import statistics
import tempfile
import time

import solitaire_gym
import solitaire_gym.torch
import torch

ENVS, ROLLOUT_STEPS, MINIBATCHES = 256, 32, 8


def pytorch_speed(batches: int, chunk: int) -> float:
    network = solitaire_gym.torch.load("pretrained-board", "tournament")
    optimizer = torch.optim.Adam(network.parameters(), 2e-4, fused=True)
    envs = solitaire_gym.SolitaireVectorEnv(
        "tournament", ENVS, observation="board", autoreset_mode="SameStep"
    )
    (boards, info), began = envs.reset(seed=0), time.perf_counter()
    for _ in range(batches):
        steps = []
        for _ in range(ROLLOUT_STEPS):
            inputs = torch.from_numpy(boards), torch.from_numpy(info["action_mask"])
            with torch.no_grad():
                logits, values = network(*inputs)
            actions = torch.multinomial(logits.softmax(1), 1)
            boards, rewards, *_, info = envs.step(actions[:, 0].numpy())
            steps.append(
                (
                    *inputs,
                    actions,
                    logits.log_softmax(1).gather(1, actions)[:, 0],
                    torch.from_numpy(rewards) - values,
                )
            )
        # One-step errors stand in for the advantages, whose estimation takes no time to speak of.
        seen, masks, chosen, played, advantages = map(torch.cat, zip(*steps, strict=True))
        for minibatch in torch.randperm(len(seen)).chunk(MINIBATCHES):
            optimizer.zero_grad()
            for rows in minibatch.split(chunk):
                logits, values = network(seen[rows], masks[rows])
                logits, advantage = logits.log_softmax(1), advantages[rows]
                ratio = (logits.gather(1, chosen[rows])[:, 0] - played[rows]).exp()
                surrogate = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
                loss = (
                    (values - values.detach() - advantage).square()
                    - surrogate
                    + 0.02 * (logits.exp() * logits).sum(1)
                )
                (loss.sum() / len(minibatch)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
    return batches * ENVS * ROLLOUT_STEPS / (time.perf_counter() - began)


def burn_speed(batches: int, threads: int) -> float:
    settings = {
        "ppo": {"envs": ENVS, "rollout_steps": ROLLOUT_STEPS, "minibatches": MINIBATCHES, "learn_from": 1},
        "report": {"validation_deals": 0, "evaluation_deals": 1},
        "optimizer": "adam",
    }
    with tempfile.TemporaryDirectory() as out:
        steps = batches * ENVS * ROLLOUT_STEPS
        result = solitaire_gym.train(
            "tournament", init="pretrained-board", steps=steps, settings=settings, threads=threads, out=out
        )
    return result.steps / result.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batches", type=int, default=6)
    parser.add_argument("--rounds", type=int, default=3, help="of the two in turn")
    parser.add_argument(
        "--chunk", type=int, default=256, help="the positions of one backward pass in PyTorch"
    )
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    rounds = [
        (burn_speed(arguments.batches, arguments.threads), pytorch_speed(arguments.batches, arguments.chunk))
        for _ in range(arguments.rounds)
    ]
    burn, pytorch = map(statistics.median, zip(*rounds, strict=True))
    print(f"Burn: {burn:.0f} steps a second; PyTorch: {pytorch:.0f}; ratio {burn / pytorch:.1f}")


if __name__ == "__main__":
    main()
