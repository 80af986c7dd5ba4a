"""The PyTorch networks against Burn, and PyTorch's ONNX exports against the modules that they came from."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import solitaire_gym
import solitaire_gym.torch
import torch
from sb3_contrib import MaskablePPO
from solitaire_gym import ENV_IDS, SolitaireVectorEnv, evaluate, load_policy, train
from solitaire_gym.sb3 import NetworkPolicy, SolitaireVecEnv
from solitaire_gym.torch import CardGraph, MoveScorer
from torch import nn

TINY = {"ppo.envs": 32, "report.validation_deals": 20, "report.evaluation_deals": 20}
GAME = "ten-across-classic"


def positions(game, observation, assist=True):
    """Those of whole games, with their last positions."""
    envs, seen = SolitaireVectorEnv(game, 4, observation=observation, assist=assist), []
    envs.reset(seed=0)
    for _ in range(150):
        observations, *_, info = envs.step(envs.agent_action("pretrained" if assist else "random"))
        seen.append((observations, info["action_mask"]))
    return [np.concatenate(column) for column in zip(*seen, strict=True)]


def assert_agree(network, name, game):
    inputs = positions(game, network.observation, network.assist)
    for ours, burns in zip(network.policy()(*inputs), load_policy(name, game)(*inputs), strict=True):
        np.testing.assert_allclose(ours, burns, atol=1e-4, rtol=0)


@pytest.mark.parametrize("game", ENV_IDS)
@pytest.mark.parametrize("name", ["pretrained", "pretrained-board"])
def test_a_pretrained_network_agrees_with_burn(name, game):
    assert_agree(solitaire_gym.torch.load(name, game), name, game)


def test_a_move_scorer_that_reads_the_board_agrees_with_burn(tmp_path):
    settings = {**TINY, "env.observation": "board", "network.name": "move-scorer"}
    network = solitaire_gym.torch.load(train(GAME, steps=1, settings=settings, out=tmp_path), GAME)
    assert_agree(network, tmp_path, GAME)


@pytest.mark.parametrize("extension", ["safetensors", "onnx"])
@pytest.mark.parametrize(
    "make",
    [lambda: MoveScorer(GAME, width=24, hidden=8), lambda: CardGraph(GAME, assist=False, rounds=2, heads=2)],
)
def test_a_new_network_follows_pytorchs_seed_and_saves(tmp_path, make, extension):
    first, same, other = (torch.manual_seed(seed) and make() for seed in (0, 0, 1))
    assert torch.equal(first.value.weight, same.value.weight)
    assert not torch.equal(first.value.weight, other.value.weight)
    pickle.loads(pickle.dumps(copy.deepcopy(first))).save(tmp_path / f"model.{extension}")
    assert_agree(first, tmp_path / f"model.{extension}", GAME)


@pytest.mark.parametrize("name", ["pretrained", "pretrained-board"])
def test_a_network_that_maskable_ppo_tuned_is_a_model_like_any_other(tmp_path, name):
    given = solitaire_gym.torch.load(name, GAME)
    envs = SolitaireVecEnv(GAME, 8, observation=given.observation, deals=range(50))
    model = MaskablePPO(NetworkPolicy, envs, policy_kwargs={"network": given}, n_steps=16, n_epochs=1, seed=0)
    model.learn(256).save(tmp_path / "sb3.zip")
    tuned, path = MaskablePPO.load(tmp_path / "sb3.zip").policy.network, tmp_path / "tuned.safetensors"
    assert torch.equal(tuned.value.weight, model.policy.network.value.weight)
    assert not torch.equal(tuned.value.weight, given.value.weight)

    tuned.save(path, steps=256, deals=range(50))
    assert_agree(tuned, path, GAME)
    played = evaluate(path, GAME, 100)
    assert played.first_deal == 50 and played == evaluate(tuned.policy(), GAME, 100, first_deal=50)
    assert train(GAME, init=path, steps=1, settings=TINY, out=tmp_path / "run").start.first_deal == 50


def test_what_does_not_fit_is_named(tmp_path):
    with pytest.raises(ValueError, match="observation='board'"):
        MaskablePPO(NetworkPolicy, SolitaireVecEnv(GAME), policy_kwargs={"network": CardGraph(GAME)})
    with pytest.raises(ValueError, match="multiple of 16"):
        CardGraph(GAME, width=20)
    network, path = MoveScorer(GAME), tmp_path / "model.safetensors"
    network.save(path)
    with pytest.raises(ValueError, match="reads the encoding ten-across/features"):
        solitaire_gym.torch.load(path, "tournament")
    network.value.bias.data[0] = torch.nan
    with pytest.raises(ValueError, match=r"`value\.bias` are not finite"):
        network.save(path)
    network.value = nn.Linear(3, 3)
    with pytest.raises(ValueError, match="does not fit"):
        network.save(path)
    assert evaluate(path, GAME, 2).deals == 2


class Plain(nn.Module):
    def __init__(self, size, actions):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(size, 32), nn.LayerNorm(32), nn.GELU())
        self.scores, self.value = nn.Linear(32, actions), nn.Linear(32, 1)

    def forward(self, observations, masks):
        hidden = self.body(observations.float() / 16)
        return self.scores(hidden).masked_fill(masks == 0, -1e9), self.value(hidden)


class Exportable(nn.Module):
    """A MaskablePPO policy's scores and values, as docs/pytorch.md wraps it."""

    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observations):
        actor, critic = self.policy.mlp_extractor(self.policy.extract_features(observations))
        return self.policy.action_net(actor), self.policy.value_net(critic)


def plain(envs):
    return Plain(*envs.observation_space.shape, envs.action_space.n), 2


def maskable_ppo(envs):
    return Exportable(MaskablePPO("MlpPolicy", envs, n_steps=16, seed=0).learn(256).policy), 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(("make", "observation"), [(plain, "board"), (maskable_ppo, "features")])
def test_an_export_with_pytorchs_defaults_plays_the_modules_games(tmp_path, make, observation, dynamo):
    torch.manual_seed(0)
    module, inputs = make(SolitaireVecEnv(GAME, 4, observation=observation))
    example = tuple(torch.from_numpy(array[:1]) for array in positions(GAME, observation)[:inputs])
    torch.onnx.export(module.eval(), example, tmp_path / "model.onnx", dynamo=dynamo)

    @torch.no_grad()
    def policy(*arrays):
        return module(*map(torch.from_numpy, arrays[:inputs]))

    evaluate(policy, GAME, 100, observation=observation, record=tmp_path / "module.jsonl")
    command = [sys.executable, "-m", "solitaire_gym", "eval", GAME, "--deals=100", "--agent=model.onnx"]
    subprocess.run([*command, "--record=onnx.jsonl"], cwd=tmp_path, check=True)
    theirs, ours = (
        [json.loads(line)["moves"] for line in (tmp_path / name).read_text().splitlines()]
        for name in ("module.jsonl", "onnx.jsonl")
    )
    assert ours == theirs and len(ours) == 100
