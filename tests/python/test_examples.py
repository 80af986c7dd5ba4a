"""The Rust examples and the Python in the docs, run for real."""

import re
import sys

import pytest
from conftest import BUILD, ROOT, run


def example(name, *arguments):
    return run(*arguments, program=BUILD / "examples" / name)


def win_rates(output):
    return {name: float(rate) for name, rate in re.findall(r"(\w+): won ([\d.]+)%", output)}


def test_train_and_evaluate(tmp_path):
    (tmp_path / "short.toml").write_text(
        'game = "tournament"\nsteps = 400_000\nreport.evaluation_deals = 10_000'
    )
    rates = win_rates(example("train", tmp_path / "short.toml", tmp_path / "run"))
    assert rates["network"] > 5 > rates["random"]
    assert win_rates(example("evaluate", tmp_path / "run")) == rates


def test_random_play():
    assert "finished" in example("random_play")


@pytest.mark.parametrize(("name", "agent"), [("custom_agent", "rollouts"), ("custom_network", "perceptron")])
def test_custom_players_beat_random_play(name, agent):
    rates = win_rates(example(name))
    assert rates[agent] > rates["random"]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_in_the_docs_runs(tmp_path, page):
    run("export", "pretrained", "--game", "tournament", "--out", tmp_path / "model.onnx")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    run("-W", "error::UserWarning", "-c", "\n".join(blocks), program=sys.executable, cwd=tmp_path)
