import dataclasses

import numpy as np
import pytest
import solitaire_gym
from conftest import run, run_json
from solitaire_gym import evaluate


def assert_matches(result, line):
    fields = {
        name: value for name, value in dataclasses.asdict(result).items() if name not in ("seconds", "_tally")
    }
    assert fields == {name: tuple(line[name]) if name == "ci95" else line[name] for name in fields}


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def test_built_in_agents_score_as_in_the_command(tmp_path):
    agents = ["random", "greedy", "search"]
    lines = run_json(
        "eval", "tournament", "--deals=30", "--first-deal=5", "--seed=3", "--budget=9999", "--agent", *agents
    )
    results = [evaluate(agent, "tournament", 30, first_deal=5, seed=3, budget=9999) for agent in agents]
    for result, line in zip(results, lines, strict=True):
        assert_matches(result, line)
    assert_matches(
        solitaire_gym.solve("ten-across-no-refill", 99),
        run_json("solve", "ten-across-no-refill", "--deals=99")[0],
    )
    assert list(results[2].difference_from(results[0]).ci95) == lines[2]["difference"]["ci95"]


@pytest.mark.parametrize("game", ["tournament", "ten-across-classic"])
def test_an_onnx_export_scores_as_in_the_command(tmp_path, game):
    run("export", "pretrained", "--game", game, "--out", tmp_path / "model.onnx")
    (line,) = run_json("eval", game, "--agent", "pretrained", "--deals=200")
    assert_matches(evaluate(tmp_path / "model.onnx", game, 200), line)
    with pytest.raises(ValueError, match="reads the encoding"):
        evaluate(tmp_path / "model.onnx", game, 1, observation="board")


def test_actions_and_scores_are_two_ways_to_say_the_same(tmp_path):
    by_actions = evaluate(first_legal, "ten-across", 100, record=tmp_path / "games.jsonl")
    by_scores = evaluate(
        lambda _, masks: -np.arange(32.0) - masks, "ten-across", 100, batch_size=7, threads=2
    )
    assert by_actions == by_scores == evaluate(first_legal, "ten-across", positions=tmp_path / "games.jsonl")
    assert evaluate(first_legal, "ten-across", 100, allow_repeats=True).mean_moves > by_actions.mean_moves


def test_shards_add_up_to_the_whole():
    whole = evaluate("random", "ten-across-classic", 1001, seed=2)
    first, *later = (
        evaluate("random", "ten-across-classic", 1001, seed=2, shard=(part, 7)) for part in range(7)
    )
    joined = sum(later, first)
    assert joined == whole and joined.difference_from(whole) == whole.difference_from(whole)


def test_a_policys_faults_come_back_as_exceptions():
    def broken(observations, masks):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        evaluate(broken, "tournament", 5)
    cases = [
        (lambda _, masks: masks.argmin(axis=1), "mask forbids"),
        (lambda _, masks: masks[:, :3], r"shape \(5, 43\)"),
        (lambda _, masks: masks * np.nan, "NaN"),
        ("gredy", "did you mean `greedy`"),
    ]
    for policy, cause in cases:
        with pytest.raises(ValueError, match=cause):
            evaluate(policy, "tournament", 5)
