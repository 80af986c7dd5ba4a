"""What Gymnasium and the tools around it expect of an environment."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import minari
import numpy as np
import pytest
from conftest import ROOT
from solitaire_gym import ENV_IDS, SolitaireEnv, SolitaireVectorEnv

pytestmark = pytest.mark.filterwarnings("ignore:an illegal action")
TOURNAMENT, ILLEGAL = ENV_IDS["tournament"], 42


@pytest.mark.parametrize("make", [SolitaireEnv, SolitaireVectorEnv])
def test_other_tools_options_are_ignored_but_a_misspelling_is_not(make):
    env = make()
    plain, _ = env.reset(options={"deal": 3})
    assert np.array_equal(env.reset(options={"deal": 3, "minari_autoseed": False, "task": 1})[0], plain)
    for key, meant in [("Deal", "deal"), ("deals", "deal"), ("postion", "position")]:
        with pytest.raises(ValueError, match=f"`{key}`; did you mean `{meant}`"):
            env.reset(options={key: 3})


def test_a_misspelt_reset_mask_does_not_reset_every_row():
    with pytest.raises(ValueError, match="did you mean `reset_mask`"):
        SolitaireVectorEnv().reset(options={"resetmask": np.ones(1, bool)})


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_a_minari_dataset_recovers_its_environment_and_replays(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    made = gymnasium.make(ENV_IDS["ten-across"], observation="board", rules={"face_down": True}, deals=1000)
    env = minari.DataCollector(made, record_infos=True)
    for reset in [{"seed": 1}, {}, {"options": {"deal": 7, "minari_autoseed": False}}]:
        env.reset(**reset)
        while not any(env.step(env.unwrapped.agent_action("greedy"))[2:4]):
            pass
    env.create_dataset("solitaire/greedy-v0", algorithm_name="greedy")

    dataset = minari.load_dataset("solitaire/greedy-v0")
    recovered = dataset.recover_environment()
    assert dataset.total_episodes == 3 and dataset.total_steps > 10
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        seed = about.get("seed")
        first, info = recovered.reset(seed=None if seed is None else int(seed), options=about.get("options"))
        observations, rewards, terminated, _, infos = zip(*map(recovered.step, episode.actions), strict=True)
        np.testing.assert_array_equal([first, *observations], episode.observations)
        np.testing.assert_array_equal(
            [each["action_mask"] for each in (info, *infos)], episode.infos["action_mask"]
        )
        assert (list(rewards), list(terminated)) == (episode.rewards.tolist(), episode.terminations.tolist())


@pytest.mark.filterwarnings("ignore:games are truncated after")
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"max_episode_steps": 7}, 7),
        ({"max_episode_steps": 1000}, 500),
        ({"max_episode_steps": -1}, 500),
        ({"max_episode_steps": 1000, "assist": False}, 1000),
        ({"max_episode_steps": 1000, "max_steps": 700}, 700),
        ({"max_episode_steps": -1, "max_steps": 1000}, 1000),
    ],
)
def test_both_vectorizations_truncate_at_the_same_step(mode, keywords, expected):
    envs = gymnasium.make_vec(TOURNAMENT, 1, mode, **keywords)
    envs.reset(seed=0)
    assert next(steps for steps in range(1, 3000) if envs.step([ILLEGAL])[3][0]) == expected


def test_a_time_limit_without_effect_says_what_to_pass():
    with pytest.warns(UserWarning, match="pass max_steps=1000"):
        gymnasium.make_vec(TOURNAMENT, max_episode_steps=1000)


def test_an_assigned_generator_fixes_the_deals():
    def deals(seed, earlier_seed):
        env, envs = (
            gymnasium.make(TOURNAMENT),
            SolitaireVectorEnv(num_envs=2, max_steps=1, autoreset_mode="SameStep"),
        )
        drawn = []
        for each in (env, envs):
            each.reset(seed=earlier_seed)
            each.np_random = np.random.default_rng(seed)
            assert each.np_random_seed == -1
        for _ in range(3):
            env.reset()
            envs.step([ILLEGAL] * 2)
            drawn += [record["deal"] for record in (env.unwrapped.record(), *envs.call("record"))]
        return drawn

    assert deals(1, earlier_seed=0) == deals(1, earlier_seed=9) == deals(1, earlier_seed=None)
    assert not set(deals(1, earlier_seed=0)) & set(deals(2, earlier_seed=0))


@pytest.mark.parametrize("copy", [True, False])
def test_threads_that_share_a_batch_take_turns(copy):
    shared, alone = (SolitaireVectorEnv("tournament", 512, max_steps=7, copy=copy) for _ in range(2))
    for envs in (shared, alone):
        envs.reset(seed=0)

    def work(envs):
        for _ in range(50):
            envs.step(np.full(512, 20))
            envs.action_masks()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [shared] * 4))
    for _ in range(4):
        work(alone)
    assert shared.call("record") == alone.call("record")


def test_threads_that_share_an_environment_take_turns():
    env = SolitaireEnv()
    env.reset(seed=0)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: env.agent_action("pretrained-board"), range(100)))) == 1


def test_a_policy_cannot_use_the_environment_that_is_asking_it():
    env = SolitaireEnv()
    env.reset(seed=0)
    with pytest.raises(RuntimeError, match="in the middle of a call"):
        env.agent_action(lambda *_: [env.agent_action("greedy")])
    assert env.action_masks()[env.agent_action("greedy")]


def test_environments_that_the_release_pickled_go_on_as_they_did():
    env, envs, expected = pickle.loads((ROOT / "tests/data/environments-v1.pickle").read_bytes())
    assert json.loads(expected["record"]) == env.record()
    for action, observation in expected["single"]:
        seen, _, terminated, truncated, _ = env.step(action)
        assert seen.tobytes() == observation
        if terminated or truncated:
            env.reset()
    assert envs.action_masks()[range(2), envs.agent_action("pretrained")].all()
    for actions, observations in expected["vector"]:
        assert envs.step(actions)[0].tobytes() == observations
    assert all(record["deal"] >= 2**32 for record in envs.call("record"))
