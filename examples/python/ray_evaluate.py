"""An evaluation split over Ray tasks, with exactly the result of one process.

python examples/python/ray_evaluate.py --agent greedy --deals 100000 --check
"""

import argparse
import os

import cluster
import ray
import solitaire_gym


@ray.remote
def play_shard(agent: str, game: str, deals: int, shard: tuple[int, int]) -> solitaire_gym.Evaluation:
    return solitaire_gym.evaluate(agent, game, deals, shard=shard, threads=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="tournament")
    parser.add_argument(
        "--agent", default="greedy", help="a built-in agent, or an ONNX file that every node can read"
    )
    parser.add_argument("--deals", type=int, default=100_000)
    parser.add_argument("--shards", type=int, default=16)
    parser.add_argument(
        "--check", action="store_true", help="also play all the deals in this process, and compare"
    )
    arguments = parser.parse_args()
    job = (
        os.path.abspath(arguments.agent) if os.path.exists(arguments.agent) else arguments.agent,
        arguments.game,
        arguments.deals,
    )

    cluster.connect()
    first, *later = ray.get(
        [play_shard.remote(*job, (index, arguments.shards)) for index in range(arguments.shards)]
    )
    result = sum(later, first)
    print(f"{arguments.agent}: {result}\nrandom: {solitaire_gym.evaluate('random', *job[1:])}")
    if arguments.check:
        if result != solitaire_gym.evaluate(*job):
            raise SystemExit("One process gives another result.")
        print("One process gives the same result.")


if __name__ == "__main__":
    main()
