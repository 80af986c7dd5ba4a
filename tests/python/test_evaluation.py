import json
import pickle

import numpy as np
import onnx
import pytest
import solitaire_gym
from conftest import ROOT, assert_matches, run, run_json
from solitaire_gym import evaluate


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


def test_only_the_same_game_rules_and_deals_are_paired():
    mine = evaluate("greedy", "ten-across", 20)
    for other, cause in [
        (evaluate("random", "ten-across", 20, first_deal=1), "deals 1 to 20"),
        (evaluate("random", "ten-across", 21), "deals 0 to 20"),
        (evaluate("random", "tournament", 20), "tournament"),
        (evaluate("random", "ten-across", 20, rules={"face_down": True}), "face_down=true"),
    ]:
        with pytest.raises(ValueError, match=cause):
            mine.difference_from(other)
    unassisted = evaluate("greedy", "ten-across", 20, assist=False)
    assert (unassisted.assist, unassisted.max_steps, unassisted.first_deal) == (False, 2000, 0)
    win_rate, _ = difference = pickle.loads(pickle.dumps(mine.difference_from(unassisted)))
    assert win_rate == pytest.approx(mine.win_rate - unassisted.win_rate)
    assert not difference.same_settings and mine.difference_from(mine).same_settings


def test_only_the_next_shard_of_a_job_is_added(tmp_path):
    def shard(index, policy="random", **keywords):
        return evaluate(policy, "tournament", 30, shard=(index, 3), **keywords)

    files = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for first_deal, file in enumerate(files):
        evaluate("random", "tournament", 30, first_deal=first_deal, record=file)
    for earlier, later, cause in [
        (shard(0), shard(0), "do not directly follow"),
        (shard(1), shard(0), "do not directly follow"),
        (shard(0), shard(2), "do not directly follow"),
        (shard(0), shard(1, seed=1), "seed"),
        (shard(0), shard(1, "greedy"), "policy"),
        (shard(0, first_legal), shard(1, first_legal, allow_repeats=True), "allow_repeats"),
        (shard(0, positions=files[0]), shard(1, positions=files[1]), "positions"),
    ]:
        with pytest.raises(ValueError, match=cause):
            earlier + later
    first, *rest = (shard(index, positions=files[0]) for index in range(3))
    assert sum(rest, first).difference_from(evaluate("random", "tournament", 30)).win_rate == 0


def test_a_released_pickle_opens():
    old = pickle.loads((ROOT / "tests/data/evaluation-v1.pickle").read_bytes())
    new = evaluate("greedy", "tournament", 100)
    assert (old, str(old), old.assist) == (new, str(new), None)
    with pytest.raises(ValueError, match="evaluate again"):
        new.difference_from(old)


def test_an_export_brings_its_settings_and_the_deals_that_it_saw(tmp_path):
    path = tmp_path / "model.onnx"
    run("export", "pretrained", "--game", "tournament", "--out", path)
    model = onnx.load(path)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    env = {**json.loads(metadata["env"]), "assist": False, "max_steps": 77}
    onnx.helper.set_model_props(
        model, {**metadata, "env": json.dumps(env), "trained_on": '{"deals": [[0, 49]]}'}
    )
    onnx.save(model, path)
    own = evaluate(path, "tournament", 10)
    assert (own.assist, own.max_steps, own.first_deal, own.trained_deals) == (False, 77, 50, 0)
    told = evaluate(path, "tournament", 10, first_deal=47, assist=True, max_steps=500)
    assert (told.assist, told.max_steps, told.first_deal, told.trained_deals) == (True, 500, 47, 3)
    assert str(told).endswith("trained on 3 of them")


def test_no_record_lands_on_a_model(tmp_path, trained):
    path = tmp_path / "model.onnx"
    run("export", trained, "--out", path)
    before = path.read_bytes()
    for write, cause in [
        (lambda: evaluate(path, "tournament", 1, record=path), "something else"),
        (lambda: solitaire_gym.SolitaireEnv().save_record(path), "other than records"),
        (lambda: solitaire_gym.solve("tournament", 1, record=trained / "model.safetensors"), "training run"),
        (lambda: solitaire_gym.SolitaireEnv().save_record(trained / "metrics.jsonl"), "training run"),
    ]:
        with pytest.raises(ValueError, match=cause):
            write()
    assert path.read_bytes() == before
