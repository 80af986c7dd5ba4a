"""Every agent of the command, and every Python callable, in every place that takes one."""

import json
import os
import pickle
import shutil

import numpy as np
import onnxruntime
import pytest
from conftest import assert_matches, run, run_json
from solitaire_gym import Lookahead, SolitaireEnv, SolitaireVectorEnv, compare, evaluate, load_policy

BUDGETS = {"budget": 5000, "lookahead_budget": 300}
FLAGS = ["--budget=5000", "--lookahead-budget=300"]
NAMES = [
    "random",
    "search",
    "pretrained",
    "pretrained-board",
    "pretrained+lookahead",
    "RUN",
    "ONNX+lookahead",
]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    run("export", "pretrained", "--game=tournament", "--out", path)
    return path


@pytest.fixture
def name(request, trained, exported):
    return request.param.replace("RUN", str(trained)).replace("ONNX", str(exported))


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def finish(env, agent, **options):
    while not any(env.step(env.agent_action(agent, **options))[2:4]):
        pass
    return env.record()


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize("name", [*NAMES, "ONNX"], indirect=True)
def test_a_name_plays_the_commands_games(tmp_path, name):
    theirs, ours = tmp_path / "theirs.jsonl", tmp_path / "ours.jsonl"
    (line,) = run_json(
        "eval", "tournament", "--agent", name, "--deals=3", "--seed=2", *FLAGS, "--record", theirs
    )
    assert_matches(evaluate(name, "tournament", 3, seed=2, record=ours, **BUDGETS), line)
    assert records(ours) == records(theirs) and records(ours)[0]["agent"] == name

    # The environment's own encoding does not matter to a model.
    env = SolitaireEnv(observation="board", on_illegal="raise")
    env.reset(options={"deal": 0})
    assert finish(env, name, seed=2, **BUDGETS)["moves"] == records(theirs)[0]["moves"]
    assert env.record(agent=name) == records(theirs)[0]


def test_a_loaded_policy_gives_the_exports_logits_and_values(exported):
    envs = SolitaireVectorEnv("tournament", 300)
    observations, info = envs.reset(seed=0)
    inputs = {"observation": observations, "action_mask": info["action_mask"]}
    expected = onnxruntime.InferenceSession(exported).run(["logits", "value"], inputs)
    for name in ("pretrained", exported):
        policy = pickle.loads(pickle.dumps(load_policy(name, "tournament")))
        one = policy(observations[7].tolist(), envs.action_masks()[7])
        for ours, row, theirs in zip(policy(observations, envs.action_masks()), one, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
            np.testing.assert_allclose(row, theirs[7], rtol=0, atol=1e-4)
            assert row.shape == theirs[7].shape
    assert policy(observations[:0], info["action_mask"][:0]).logits.shape == (0, 43)


def test_what_is_no_network_or_no_batch_is_refused():
    for name, cause in [
        ("greedy", "no network"),
        ("pretrained+lookahead", "no network"),
        ("pretraned", "`pretrained`"),
    ]:
        with pytest.raises(ValueError, match=cause):
            load_policy(name, "tournament")
    policy, (observations, info) = load_policy("pretrained-board", "tournament"), SolitaireVectorEnv().reset()
    with pytest.raises(ValueError, match="tournament/board"):
        policy(observations, info["action_mask"])
    for agent in (policy, "pretrained-board"):
        with pytest.raises(ValueError, match="reads the encoding"):
            evaluate(agent, "tournament", 1, observation="features")
    with pytest.raises(ValueError, match="reads the encoding"):
        evaluate(policy, "ten-across", 1)
    with pytest.raises(TypeError, match="an agent must be"):
        evaluate(3, "tournament", 1)


@pytest.mark.parametrize("game", ["tournament", "ten-across-classic"])
def test_a_callable_with_values_looks_ahead_as_its_network_does(game):
    network = load_policy("pretrained", game)

    def mine(observations, masks):
        logits, values = network(observations, masks)
        return logits.astype(float), values[:, None]

    assert evaluate(mine, game, 30) == evaluate(network, game, 30) == evaluate("pretrained", game, 30)
    agent = Lookahead(mine, budget=5000)
    named = evaluate("pretrained+lookahead", game, 6, lookahead_budget=5000)
    ours = evaluate(agent, game, 6)
    assert ours == named == evaluate(Lookahead("pretrained", 5000), game, 6) != evaluate(mine, game, 6)
    assert ours.network_positions == named.network_positions > 0

    envs = [SolitaireEnv(game), SolitaireEnv(game)]
    for env in envs:
        env.reset(seed=1)
    assert finish(envs[0], agent) == finish(envs[1], "pretrained+lookahead", lookahead_budget=5000)


def test_a_lookaheads_faults_come_back_as_exceptions():
    network, broken = load_policy("pretrained", "tournament"), []

    def fragile(observations, masks):
        if broken:
            raise KeyError("mine")
        return network(observations, masks)

    agent = Lookahead(fragile, budget=50)
    before = evaluate(agent, "tournament", 2)
    broken.append(True)
    with pytest.raises(KeyError, match="mine"):
        evaluate(agent, "tournament", 2)
    broken.clear()
    assert evaluate(agent, "tournament", 2) == before
    for policy, cause in [
        (first_legal, "needs a value"),
        (lambda _, masks: (masks, masks), r"values must have shape"),
        ("greedy", "only a network"),
    ]:
        with pytest.raises(ValueError, match=cause):
            evaluate(Lookahead(policy), "tournament", 2)


def test_two_actions_in_a_tuple_are_not_taken_for_scores_and_values():
    as_tuple = evaluate(lambda _, masks: tuple(masks.argmax(axis=1)), "tournament", 2)
    assert (
        as_tuple
        == evaluate(lambda _, masks: tuple(masks), "tournament", 2)
        == evaluate(first_legal, "tournament", 2)
    )


def test_a_name_follows_its_file(tmp_path, trained):
    path = tmp_path / "model.safetensors"
    shutil.copy(trained / "model.safetensors", path)
    assert evaluate(path, "tournament", 20) == evaluate(trained, "tournament", 20)
    run("export", "pretrained", "--game=tournament", "--out", path)
    assert evaluate(path, "tournament", 20) == evaluate("pretrained", "tournament", 20)
    os.remove(path)
    with pytest.raises(ValueError, match="no such run folder or model file"):
        evaluate(path, "tournament", 20)


def test_shards_add_up_only_for_the_same_weights(tmp_path, trained):
    copy = shutil.copytree(trained, tmp_path / "elsewhere")
    first = evaluate(trained, "tournament", 10, shard=(0, 2))
    assert first + evaluate(copy, "tournament", 10, shard=(1, 2)) == evaluate(trained, "tournament", 10)
    for other in ("pretrained", f"{trained}+lookahead"):
        with pytest.raises(ValueError, match="cannot add"):
            first + evaluate(other, "tournament", 10, shard=(1, 2), lookahead_budget=1)


def test_a_model_of_other_rules_plays_with_a_warning(trained):
    with pytest.warns(UserWarning, match="was trained on other rules: tournament"):
        assert evaluate(trained, "tournament-two-deals", 5).deals == 5


def test_a_comparison_has_the_commands_table_and_page(tmp_path, trained):
    names = ["random", "greedy", str(trained)]
    printed = run("eval", "tournament", "--deals=40", "--agent", *names, "--report", tmp_path / "theirs.html")
    result = compare(names, "tournament", 40, report=tmp_path / "ours.html")
    assert str(result) == printed.rstrip() and list(result) == names
    assert result["greedy"] == evaluate("greedy", "tournament", 40)
    ours, theirs = (page_data(tmp_path / name) for name in ("ours.html", "theirs.html"))
    assert ours == theirs and len(ours["agents"]) == 3


def page_data(path):
    """What a page draws itself from, less the times."""
    text = path.read_text()
    decoder = json.JSONDecoder(
        object_hook=lambda fields: {key: fields[key] for key in fields.keys() - {"seconds"}}
    )
    return decoder.raw_decode(text, text.index('{"agents"'))[0]


def test_callables_are_compared_and_named_in_records(tmp_path):
    network, seen = load_policy("pretrained-board", "tournament"), set()

    def on_the_board(observations, masks):
        return network(observations, masks)

    def on_features(observations, masks):
        seen.add(observations.shape[1:])
        return first_legal(observations, masks)

    on_the_board.observation = "board"
    agents = {"<b>mine</b>": on_features, "board": on_the_board}
    result = compare(agents, "tournament", 4, report=tmp_path / "page.html", record=tmp_path / "games.jsonl")
    assert result["board"] == evaluate("pretrained-board", "tournament", 4)
    assert seen == {SolitaireEnv().observation_space.shape}
    assert [record["agent"] for record in records(tmp_path / "games.jsonl")] == ["<b>mine</b>"] * 4 + [
        "board"
    ] * 4
    assert page_data(tmp_path / "page.html")["table"] == result.table.cells
    assert "<b>" not in result._repr_html_() and "<b>mine" not in (tmp_path / "page.html").read_text()

    for keywords, expected in [({}, "first_legal"), ({"name": "first"}, "first")]:
        evaluate(first_legal, "tournament", 1, record=tmp_path / "one.jsonl", **keywords)
        assert records(tmp_path / "one.jsonl")[0]["agent"] == expected


def test_a_report_that_cannot_be_written_is_refused_before_any_game(tmp_path, exported):
    def never(observations, masks):
        raise AssertionError("a game was played")

    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=r"page\.html|file"):
        compare({"mine": never}, "tournament", report=tmp_path / "file/page.html")
    with pytest.raises(ValueError, match="something else"):
        compare({"mine": never, "model": exported}, "tournament", report=exported)
    with pytest.raises(ValueError, match="no agent"):
        compare({}, "tournament")
