"""A batch's rows as environments of their own, and the deals that they draw."""

import json
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from solitaire_gym import ENV_IDS, SolitaireEnv, SolitaireVectorEnv, evaluate

pytestmark = pytest.mark.filterwarnings("ignore:an illegal action")


def both(game, envs, mode=AutoresetMode.NEXT_STEP, **keywords):
    """The native batch, and Gymnasium's over single environments."""
    return (
        gymnasium.make_vec(ENV_IDS[game], envs, autoreset_mode=mode, **keywords),
        gymnasium.make_vec(ENV_IDS[game], envs, "sync", {"autoreset_mode": mode}, **keywords),
    )


def step(pair, actions):
    for envs in pair:
        _, _, terminated, truncated, _ = envs.step(actions)
        if envs.autoreset_mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            envs.reset(options={"reset_mask": ended})


def assert_same_rows(pair, *names):
    for name in names:
        assert data_equivalence(*(envs.call(name) for envs in pair), exact=True), name


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("game", "limit"), [("tournament", 40), ("ten-across-classic", 700)])
def test_call_equals_sync_vector_envs(game, limit, mode):
    """Illegal actions make the games long, so that they outlast a trimming of the batch's log."""
    pair, random = list(both(game, 3, mode, max_steps=limit, render_mode="ansi")), np.random.default_rng(0)
    for reset in [{"seed": 1}, {"options": {"deal": 5}}]:
        for envs in pair:
            envs.reset(**reset)
        for turn in range(800):
            masks = pair[0].action_masks()
            plays_legally = random.random((3, 1)) < [[1], [0.5], [0.02]]
            step(pair, (random.random(masks.shape) + (masks == plays_legally)).argmax(axis=1))
            if turn % 53 == 0:
                assert_same_rows(pair, "action_masks", "position", "record", "render", "action_names")
            if turn == 20:
                pair[0] = pickle.loads(pickle.dumps(pair[0]))
    assert pair[0].get_attr("action_space") == pair[1].get_attr("action_space")


def test_a_call_can_reset_or_save_but_not_step(tmp_path):
    pair = both("ten-across", 3)
    assert data_equivalence(*(envs.call("reset", seed=4) for envs in pair), exact=True)
    step(pair, pair[0].agent_action())
    pair[0].call("save_record", tmp_path / "games.jsonl", agent="greedy")
    saved = tuple(map(json.loads, (tmp_path / "games.jsonl").read_text().splitlines()))
    assert saved == pair[1].call("record", "greedy") and saved[0]["moves"]
    with pytest.raises(ValueError, match="step together"):
        pair[0].call("step", 0)
    with pytest.raises(AttributeError, match="posiion"):
        pair[0].get_attr("posiion")
    with pytest.raises(IndexError, match="batch of 3"):
        pair[0].copy_rows([3])


def test_a_rows_copy_has_its_later_deals_and_leaves_it_alone():
    envs = SolitaireVectorEnv("tournament", 3)
    envs.reset(seed=0)
    before, (twin,) = envs.call("record"), envs.copy_rows([-1])
    twin.step(twin.agent_action())
    twin.reset()
    assert envs.call("record") == before
    envs.reset()
    assert twin.record() == envs.call("record")[2]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("agent", ["random", "greedy", "search", "pretrained", "pretrained+lookahead"])
def test_a_batch_of_advice_is_that_of_single_environments(agent, mode):
    pair = both("ten-across-classic", 3, mode, max_steps=25, on_illegal="raise")
    options = {"budget": 2000, "lookahead_budget": 300}
    for envs in pair:
        envs.reset(seed=0)
    for _ in range(60):
        actions = pair[0].agent_action(agent, seed=5, **options)
        for row, env in enumerate(pair[1].envs):
            if env.unwrapped.record()["outcome"] == "playing":
                assert actions[row] == env.unwrapped.agent_action(agent, seed=5 + row, **options)
        step(pair, actions)


def test_a_callable_gets_whole_batches_and_threads_change_nothing():
    sizes = []

    def last_legal(observations, masks):
        sizes.append(observations.shape)
        return masks * np.arange(masks.shape[1])

    one, three = (SolitaireVectorEnv("tournament", 50, observation="board", threads=n) for n in (1, 3))
    observations, info = one.reset(seed=0)
    three.reset(seed=0)
    assert one.agent_action(last_legal).tolist() == [np.flatnonzero(mask)[-1] for mask in info["action_mask"]]
    assert sizes == [observations[info["action_mask"].sum(axis=1) > 1].shape]
    assert one.agent_action("pretrained").tolist() == three.agent_action("pretrained").tolist()
    assert one.call("agent_action", "random", seed=1) == tuple(
        env.agent_action("random", seed=1) for env in one.copy_rows(range(50))
    )


def starts(envs, key, resets=40):
    envs.reset(seed=0)
    drawn = []
    for _ in range(resets):
        drawn += [record[key] for record in envs.call("record")]
        envs.step(np.array(envs.call("agent_action")))
    return drawn


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"deals": 3}, {2**32, 2**32 + 1, 2**32 + 2}),
        ({"deals": 2, "first_deal": 0}, {0, 1}),
        ({"deals": range(2**64 - 2, 2**64)}, {2**64 - 2, 2**64 - 1}),
        ({"deals": range(10, 40, 10)}, {10, 20, 30}),
        ({"deals": np.array([7, 9])}, {7, 9}),
    ],
)
def test_games_are_drawn_from_the_given_deals(keywords, expected):
    ours, theirs = (
        starts(envs, "deal")
        for envs in both("tournament", 4, AutoresetMode.SAME_STEP, max_steps=1, **keywords)
    )
    assert ours == theirs and set(ours) == expected


def test_games_are_drawn_from_the_given_positions(tmp_path):
    evaluate("random", "ten-across", 3, record=tmp_path / "games.jsonl")
    positions = [json.loads(line)["start"] for line in (tmp_path / "games.jsonl").read_text().splitlines()]
    for given in (positions, [json.dumps(position) for position in positions], tmp_path / "games.jsonl"):
        pair = both("ten-across", 4, AutoresetMode.SAME_STEP, max_steps=1, positions=given)
        drawn = starts(pickle.loads(pickle.dumps(pair[0])), "start")
        assert all(start in positions for start in drawn) and all(start in drawn for start in positions)
        for envs in pair:
            envs.reset(seed=3)
        assert_same_rows(pair, "record")


@pytest.mark.parametrize("make", [SolitaireEnv, SolitaireVectorEnv])
def test_deals_that_cannot_be_drawn_are_named(make):
    position = SolitaireEnv().position()
    for keywords, cause in [
        ({"deals": 0}, "deals must be from 1"),
        ({"deals": []}, "at least one deal"),
        ({"deals": [1.5]}, "a deal must be an integer"),
        ({"deals": 3, "first_deal": 2**64 - 2}, "last deal number"),
        ({"first_deal": 3}, "needs a number of deals"),
        ({"deals": 3, "positions": [position]}, "not both"),
        ({"positions": position}, "not one position"),
        ({"positions": [position, {"t": []}]}, r"positions\[1\]: missing field"),
        ({"positions": "absent.jsonl"}, "absent.jsonl"),
    ]:
        with pytest.raises((TypeError, ValueError, FileNotFoundError), match=cause):
            make(**keywords)
