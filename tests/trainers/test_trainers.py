"""The parts that need PyTorch or Ray; see docs/python.md for the command."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from solitaire_gym import SolitaireEnv
from solitaire_gym.sb3 import SolitaireVecEnv
from stable_baselines3.common.vec_env import DummyVecEnv

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def example(name, *arguments):
    done = subprocess.run([sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def win_rate(output, name):
    return float(re.search(rf"{name}: won ([\d.]+)%", output)[1])


def test_the_vec_env_equals_stable_baselines_own():
    ours = SolitaireVecEnv("ten-across", 5, max_steps=40)
    theirs = DummyVecEnv([lambda: SolitaireEnv("ten-across", max_steps=40)] * 5)
    for envs in (ours, theirs):
        envs.seed(3)
        envs.set_options([{}, {"deal": 4}, {}, {}, {}])
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    random, endings = np.random.default_rng(0), set()
    for _ in range(200):
        masks = np.stack(ours.env_method("action_masks"))
        np.testing.assert_array_equal(masks, theirs.env_method("action_masks"))
        actions = (random.random(masks.shape) + masks).argmax(axis=1)
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        for pair in zip(arrays, expected, strict=True):
            np.testing.assert_array_equal(*pair)
        for info, expected_info in zip(infos, expected_infos, strict=True):
            for key in ("terminal_observation", "TimeLimit.truncated"):
                np.testing.assert_array_equal(info.get(key), expected_info.get(key))
            endings.add((info.get("is_success"), info["TimeLimit.truncated"]))
    assert {(True, False), (False, True)} <= endings


def test_maskable_ppo_learns_tournament():
    assert win_rate(example("maskable_ppo.py", "--steps=400000", "--deals=1000"), "MaskablePPO") > 6


def test_rllib_learns_tournament_over_ray():
    assert win_rate(example("rllib_ppo.py", "--iterations=25", "--deals=1000"), "RLlib") > 1


def test_an_evaluation_over_ray_equals_one_process():
    output = example(
        "ray_evaluate.py", "--game=ten-across-classic", "--agent=random", "--deals=5001", "--check"
    )
    assert "the same result" in output
