"""The parts that need PyTorch or Ray; see docs/python.md for the command."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from solitaire_gym import SolitaireEnv, compare, sweep
from solitaire_gym.sb3 import SolitaireVecEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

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
            np.testing.assert_equal({key: info[key] for key in info.keys() - {"is_success"}}, expected_info)
            endings.add((info.get("is_success"), info["TimeLimit.truncated"]))
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
    assert {(True, False), (False, True)} <= endings


def test_methods_and_attributes_are_those_of_the_rows_that_are_named():
    ours = SolitaireVecEnv("tournament", 3)
    theirs = DummyVecEnv([SolitaireEnv] * 3)
    for envs in (ours, theirs):
        envs.seed(3)
        envs.reset()
        envs.step(np.array(envs.env_method("agent_action", "greedy")))
    for name, keywords in [
        ("reset", {"indices": [0]}),
        ("reset", {"indices": -1, "seed": 8}),
        ("record", {}),
    ]:
        np.testing.assert_equal(*(envs.env_method(name, **keywords) for envs in (ours, theirs)))
    assert ours.env_method("record")[1]["moves"] != ours.env_method("record")[0]["moves"]
    for name in ("action_space", "observation_space", "render_mode", "action_names"):
        assert ours.get_attr(name, [0, 2]) == theirs.get_attr(name, [0, 2])
    assert ours.metadata["render_fps"] == theirs.metadata["render_fps"]
    assert ours.has_attr("action_masks") and not ours.has_attr("absent")
    ours.set_attr("note", "mine")
    assert ours.get_attr("note", 1) == ["mine"]


@pytest.mark.parametrize("mode", ["human", "ansi", "rgb_array"])
def test_it_renders_as_stable_baselines_own_does(mode, capsys):
    shown = []
    for envs in (
        SolitaireVecEnv("tournament", 2, render_mode=mode),
        DummyVecEnv([lambda: SolitaireEnv(render_mode=mode)] * 2),
    ):
        envs.seed(0)
        envs.reset()
        shown.append((envs.render(), capsys.readouterr().out))
    np.testing.assert_equal(*shown)
    assert bool(shown[0][1]) == (mode == "human")


def test_a_monitor_logs_the_wins():
    envs, results = VecMonitor(SolitaireVecEnv("ten-across-classic", 16), info_keywords=("won",)), set()
    envs.seed(0)
    envs.reset()
    for _ in range(200):
        infos = envs.step(np.array(envs.env_method("agent_action", "greedy")))[3]
        results |= {(info["episode"]["won"], info["episode"]["r"] > 1) for info in infos if "episode" in info}
    assert results == {(True, True), (False, False)}


def test_maskable_ppo_learns_tournament():
    assert win_rate(example("maskable_ppo.py", "--steps=400000", "--deals=1000"), "MaskablePPO") > 6


def test_rllib_learns_tournament_over_ray():
    assert win_rate(example("rllib_ppo.py", "--iterations=25", "--deals=1000"), "RLlib") > 1


def test_an_evaluation_over_ray_equals_one_process():
    output = example(
        "ray_evaluate.py", "--game=ten-across-classic", "--agent=random", "--deals=5001", "--check"
    )
    assert "the same result" in output


def test_a_sweep_over_ray_has_the_weights_of_a_local_one(tmp_path):
    example(
        "ray_sweep.py", "--vary=ppo.entropy=0.02,0.1", "--seeds=2", "--steps=20000", "--out", tmp_path / "ray"
    )
    local = sweep("tournament", {"ppo.entropy": [0.02, 0.1]}, seeds=2, steps=20000, out=tmp_path / "local")
    for ours, theirs in zip(compare(tmp_path / "ray"), local, strict=True):
        assert ours.win_rates == theirs.win_rates
        for pair in zip(ours.runs, theirs.runs, strict=True):
            assert len({(run / "model.safetensors").read_bytes() for run in pair}) == 1


def test_the_python_of_the_pytorch_page_runs(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (EXAMPLES / "../../docs/pytorch.md").read_text(), re.DOTALL)
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout.count("% of") == 3, done.stderr
