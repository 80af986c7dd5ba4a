import copy
import json
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
import solitaire_gym
from conftest import run_json
from gymnasium.utils.env_checker import check_env, data_equivalence

IDS = [
    f"solitaire_gym/{name}-v0"
    for name in ["TenAcross", "TenAcrossNoRefill", "TenAcrossClassic", "Tournament", "TournamentTwoDeals"]
]
CLASSIC, TOURNAMENT = IDS[2], IDS[3]


def play(env, steps, choose=lambda env: np.flatnonzero(env.unwrapped.action_masks())[-1]):
    results = []
    for _ in range(steps):
        results.append(env.step(choose(env)))
        if results[-1][2] or results[-1][3]:
            results.append(env.reset())
    return tuple(results)


def finish(env, agent):
    actions = []
    while True:
        actions.append(env.agent_action(agent))
        *_, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            return actions, info["won"]


@pytest.mark.filterwarnings("ignore:an illegal action")
@pytest.mark.filterwarnings("error:.*WARN")
@pytest.mark.parametrize("observation", ["features", "board"])
@pytest.mark.parametrize("env_id", IDS)
def test_gymnasium_accepts_it(env_id, observation):
    check_env(gymnasium.make(env_id, observation=observation).unwrapped)


def test_a_deal_and_its_position_start_the_same_game():
    env = gymnasium.make(TOURNAMENT, observation="board").unwrapped
    observation, info = by_deal = env.reset(options={"deal": 2**64 - 1})
    position = env.position()
    env.reset()
    assert data_equivalence(env.reset(options={"position": position}), by_deal, exact=True)
    codes = [13 * "CDHS".index(suit) + "A23456789TJQK".index(rank) + 1 for rank, suit in position["r"]]
    assert env.observation_spec.unpack(observation)["reserves"].tolist() == codes
    assert info["action_mask"].dtype == np.int8 and env.action_names[20] == "deal or redeal"


def test_unseeded_environments_differ():
    records = [solitaire_gym.SolitaireEnv() for _ in range(2)]
    for env in records:
        env.reset()
    assert records[0].record()["deal"] != records[1].record()["deal"]


def test_an_illegal_action_spends_a_step_and_warns_once():
    env = gymnasium.make(TOURNAMENT, max_steps=2)
    before, _ = env.reset(seed=0)
    with pytest.warns(UserWarning, match="illegal action"):
        after, reward, _, truncated, info = env.step(42)
    assert (after == before).all() and (reward, truncated, info["illegal_action"]) == (0, False, True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert env.step(42)[3] is True
    strict = gymnasium.make(TOURNAMENT, on_illegal="raise")
    strict.reset(seed=0)
    with pytest.raises(ValueError, match="action 42"):
        strict.step(42)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"game": "turnament"}, "did you mean `tournament`"),
        ({"observation": "pixels"}, "observation must be one of"),
        ({"rules": {"gahter": True}}, "did you mean `gather`"),
        ({"rules": {"gather": "no"}}, "rule gather"),
        ({"assist": "false"}, "assist"),
        ({"max_steps": 10**7}, "max_steps"),
        ({"render_mode": "window"}, "render_mode"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        solitaire_gym.SolitaireEnv(**keywords)


def test_a_bad_action_or_reset_is_named_and_changes_nothing():
    env = solitaire_gym.SolitaireEnv()
    env.reset(seed=1)
    before = env.record()
    for action in [-1, 43, 2**70, 1.5, "deal", np.zeros(2, int), None]:
        with pytest.raises((TypeError, ValueError), match="action must be"):
            env.step(action)
    bad_options = [
        ({"deal": -1}, "deal"),
        ({"dael": 1}, "dael"),
        ({"position": {"t": []}}, "position: missing field"),
        ({"position": {**env.position(), "fa": [1, 0, 0, 0]}}, "3 of AC"),
    ]
    for options, cause in bad_options:
        with pytest.raises(ValueError, match=cause):
            env.reset(options=options)
    assert env.record() == before


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_matches_through_later_resets(duplicate):
    env = gymnasium.make(CLASSIC, max_steps=30)
    env.reset(seed=3)
    play(env, 7)
    twin = duplicate(env)
    assert twin.unwrapped.record() == env.unwrapped.record()
    assert data_equivalence(play(twin, 100), play(env, 100), exact=True)


@pytest.mark.parametrize("env_id", [CLASSIC, TOURNAMENT])
@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_resampling_changes_only_what_is_unseen(env_id, render_mode):
    env = gymnasium.make(env_id, render_mode=render_mode).unwrapped
    env.reset(seed=4)
    position, twin = env.position(), env.resampled(seed=1)
    assert env.position() == position != twin.position() == env.resampled(seed=1).position()
    assert np.array_equal(twin.render(), env.render())
    assert twin.agent_action("search", budget=10_000) == env.agent_action("search", budget=10_000)
    shown = [each.reset(options={"position": each.position()}) for each in (env, twin)]
    assert data_equivalence(*shown, exact=True)


@pytest.mark.parametrize("assist", [True, False])
@pytest.mark.parametrize("game", ["ten-across", "tournament"])
def test_a_saved_game_replays_and_becomes_arrays(tmp_path, game, assist):
    env, path = solitaire_gym.SolitaireEnv(game, assist=assist), tmp_path / "games.jsonl"
    first, info = env.reset(options={"deal": 2**31})
    actions, won = finish(env, "search")
    env.save_record(path)
    path.write_text(path.read_text().strip())
    env.save_record(path)
    assert won and [replay["outcome"] for replay in run_json("replay", path)] == ["won", "won"]

    decisions = solitaire_gym.load_decisions(path, assist=assist)
    assert decisions.actions.tolist() == actions * 2 and decisions.won.all()
    assert decisions.games.tolist() == [0] * len(actions) + [1] * len(actions)
    env.reset(options={"deal": 2**31})
    steps = [env.step(action) for action in actions[:-1]]
    assert np.array_equal(decisions.observations[: len(actions)], [first] + [step[0] for step in steps])
    masks = [info["action_mask"]] + [step[4]["action_mask"] for step in steps]
    assert np.array_equal(decisions.masks[: len(actions)], masks)

    path.write_text(json.dumps({"game": game, "deal": 0, "moves": ["t0>t0"]}))
    with pytest.raises(ValueError, match="line 1: move 1"):
        solitaire_gym.load_decisions(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        solitaire_gym.load_decisions(tmp_path / "absent.jsonl")


@pytest.mark.parametrize("assist", [True, False])
def test_the_solvers_actions_win(assist):
    env = solitaire_gym.SolitaireEnv("tournament", assist=assist, on_illegal="raise")
    env.reset(seed=5)
    solution = env.solve()
    assert [env.step(action) for action in solution.actions][-1][4]["won"]
    assert (solution.outcome, solution.moves) == ("won", env.record()["moves"])
