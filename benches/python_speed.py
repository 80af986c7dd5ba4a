"""Steps a second from Python; a JSON line for each measurement. Words on the command line filter them.

A step includes the observation, the mask and resets. The actions are drawn ahead: a run of random legal
play is recorded, and then replayed from the same seed.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from solitaire_gym import ENV_IDS

RECORDED_STEPS = 2**18
Work = Callable[[], int]


def vector(game: str, envs: int, **keywords: Any) -> Work:
    env, random = gymnasium.make_vec(ENV_IDS[game], envs, **keywords), np.random.default_rng(0)
    _, info = env.reset(seed=0)
    recorded = []
    for _ in range(min(max(RECORDED_STEPS // envs, 64), 16_384)):
        masks = info["action_mask"]
        recorded.append((random.random(masks.shape, np.float32) + masks).argmax(axis=1))
        info = env.step(recorded[-1])[4]

    def work() -> int:
        env.reset(seed=0)
        for actions in recorded:
            env.step(actions)
        return len(recorded) * envs

    return work


def single(game: str) -> Work:
    env, random = gymnasium.make(ENV_IDS[game]), np.random.default_rng(0)
    recorded: list[int] = []

    def play(choose: Callable[[int, Any], int]) -> int:
        _, info = env.reset(seed=0)
        for step in range(20_000):
            _, _, terminated, truncated, info = env.step(choose(step, info))
            if terminated or truncated:
                _, info = env.reset()
        return len(recorded)

    def draw(step: int, info: Any) -> int:
        recorded.append(int(random.choice(np.flatnonzero(info["action_mask"]))))
        return recorded[-1]

    play(draw)
    return partial(play, lambda step, info: recorded[step])


def measurements() -> Iterator[tuple[str, Callable[[], Work]]]:
    for game in ENV_IDS:
        yield f"{game} single features", partial(single, game)
        shapes: list[dict[str, Any]] = [{}]
        if game in ("ten-across", "tournament"):
            shapes += [{"envs": envs} for envs in (1, 16, 4096, 65_536)]
            shapes += [
                {"envs": 4096, "threads": 2},
                {"envs": 65_536, "threads": 2},
                {"copy": True},
                {"assist": False},
            ]
        for observation in ("board", "features"):
            for shape in shapes:
                keywords = {"envs": 256, "threads": 1, "copy": False, "assist": True, **shape}
                name = " ".join(
                    [game, "vector", observation, *(f"{key}={value}" for key, value in keywords.items())]
                )
                yield name, partial(vector, game, observation=observation, **keywords)


def rate(work: Work) -> float:
    """The median of three runs of at least a third of a second."""
    rates = []
    for _ in range(3):
        steps, began = 0, time.perf_counter()
        while time.perf_counter() - began < 1 / 3:
            steps += work()
        rates.append(steps / (time.perf_counter() - began))
    return statistics.median(rates)


if __name__ == "__main__":
    for name, prepare in measurements():
        if set(sys.argv[1:]) <= set(name.split()):
            print(json.dumps({"name": name, "steps_per_second": round(rate(prepare()))}), flush=True)
