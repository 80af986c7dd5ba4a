import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from solitaire_gym import ENV_IDS, SolitaireVectorEnv

pytestmark = pytest.mark.filterwarnings("ignore:an illegal action")


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.object_:
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs)


def mostly_legal(masks, random):
    return (random.random(masks.shape) + masks * (random.random((len(masks), 1)) < 0.9)).argmax(axis=1)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("game", ENV_IDS)
@pytest.mark.parametrize("reuse", [False, True])
def test_it_equals_sync_vector_env(game, mode, reuse):
    ours = gymnasium.make_vec(ENV_IDS[game], 6, autoreset_mode=mode, max_steps=45, copy=not reuse)
    theirs = gymnasium.make_vec(ENV_IDS[game], 6, "sync", {"autoreset_mode": mode}, max_steps=45)
    assert isinstance(ours, SolitaireVectorEnv) and ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    random, endings = np.random.default_rng(0), 0
    for reset in [
        {"seed": 7},
        {"seed": [2**64 - 1, None, 3, 3, 0, 1]},
        {"seed": 1, "options": {"deal": 5}},
        {},
    ]:
        assert_same(ours.reset(**reset), theirs.reset(**reset))
        for _ in range(100):
            actions = mostly_legal(ours.action_masks(), random)
            result = ours.step(actions)
            assert_same(result, theirs.step(actions))
            ended = result[2] | result[3]
            endings += ended.sum()
            if mode is AutoresetMode.DISABLED and ended.any():
                assert_same(
                    ours.reset(options={"reset_mask": ended}), theirs.reset(options={"reset_mask": ended})
                )
    assert endings > 40


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_arrays_are_safe_to_keep_unless_reuse_is_asked_for(mode):
    envs, random = (
        SolitaireVectorEnv("tournament", 4, autoreset_mode=mode, max_steps=3),
        np.random.default_rng(0),
    )
    kept = [envs.reset(seed=0)]
    copies = copy.deepcopy(kept)
    for _ in range(10):
        kept.append(envs.step(mostly_legal(envs.action_masks(), random)))
        copies.append(copy.deepcopy(kept[-1]))
    assert_same(kept, copies)
    reusing = SolitaireVectorEnv("tournament", 4, copy=False)
    assert reusing.reset()[0] is reusing.step([0] * 4)[0]


@pytest.mark.parametrize("copies", [True, False])
def test_threads_and_pickling_change_nothing(copies):
    one, three = (SolitaireVectorEnv("ten-across", 500, threads=threads, copy=copies) for threads in (1, 3))
    random = np.random.default_rng(0)
    assert_same(one.reset(seed=1), three.reset(seed=1))
    for step in range(60):
        actions = mostly_legal(one.action_masks(), random)
        assert_same(one.step(actions), three.step(actions))
        if step == 30:
            three = pickle.loads(pickle.dumps(three))


def test_bad_input_is_named_and_changes_nothing():
    envs = SolitaireVectorEnv("tournament", 3, on_illegal="raise", render_mode="ansi")
    envs.reset(seed=0)
    legal, before = envs.action_masks().argmax(axis=1).tolist(), envs.render()
    cases = [
        ([0, 0], r"shape \(3,\)"),
        ([[0], [0], [0]], "shape"),
        ([0.0, 0.0, 0.0], "float64"),
        ([True, False, True], "bool"),
        ([*legal[:2], -1], "environment 2: action -1"),
        ([*legal[:2], 43], "environment 2: action 43 is outside"),
        ([*legal[:2], 42], "environment 2: action 42 .* not legal"),
    ]
    for actions, cause in cases:
        with pytest.raises((TypeError, ValueError), match=cause):
            envs.step(actions)
    for reset, cause in [
        ({"seed": [1]}, "1 seeds"),
        ({"seed": -1}, "seed"),
        ({"options": {"reset_mask": [1]}}, "reset_mask"),
    ]:
        with pytest.raises(ValueError, match=cause):
            envs.reset(**reset)
    assert envs.render() == before
    with pytest.raises(ValueError, match="environments"):
        SolitaireVectorEnv("tournament", 10**9)
