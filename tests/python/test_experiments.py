"""`sweep`, `compare` and `hint`, against the command."""

import dataclasses
import json
import pickle

import pytest
import solitaire_gym
from conftest import TINY, TINY_SETTINGS, run_json

PLAN = {"vary": {"ppo.entropy": [0.02, 0.1]}, "seeds": 2, "steps": 5000, "settings": TINY_SETTINGS}


def test_a_sweep_has_the_commands_weights_and_figures(tmp_path):
    ours, theirs, ended = tmp_path / "ours", tmp_path / "theirs", []
    flags = ["--vary=ppo.entropy=0.02,0.1", "--seeds=2", "--steps=5000", *TINY]
    lines = run_json("sweep", "ten-across-classic", *flags, "--out", theirs)
    groups = solitaire_gym.sweep(
        "ten-across-classic", **PLAN, out=ours, report=ours / "report.html", callback=ended.append
    )
    for group, line in zip(groups, lines, strict=True):
        assert (group.settings, group.win_rates, list(group.ci95)) == (
            line["settings"],
            line["win_rates"],
            line["ci95"],
        )
    assert groups[1].difference.verdict == lines[1]["difference"]["verdict"]
    assert "ppo.entropy=0.1" in str(groups) and (ours / "report.html").exists()
    assert solitaire_gym.compare(ours).groups == solitaire_gym.compare([ours]).groups == groups.groups

    planned = pickle.loads(pickle.dumps(solitaire_gym.plan_sweep("ten-across-classic", **PLAN)))
    assert sorted(run.name for run in planned) == sorted(outcome.name for outcome in ended)
    assert planned[3].train(tmp_path / "alone") in ended
    folders = (tmp_path / "alone", ours / planned[3].name, theirs / planned[3].name)
    assert len({(folder / "model.safetensors").read_bytes() for folder in folders}) == 1


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({"ppo.entrpy": [0.1]}, "ppo.entropy"),
        ({"ppo.entropy": 0.1}, "list of values"),
        ({"seed": [1]}, "seed"),
    ],
)
def test_a_bad_sweep_makes_nothing(tmp_path, vary, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        solitaire_gym.sweep("tournament", vary, out=tmp_path / "sweep")
    assert not any(tmp_path.iterdir())


def without_none(advice):
    return dataclasses.asdict(advice, dict_factory=lambda pairs: {k: v for k, v in pairs if v is not None})


@pytest.mark.parametrize("agent", ["greedy", "pretrained", "pretrained-board+lookahead"])
def test_a_hint_is_the_commands(tmp_path, agent):
    records = [
        {"game": "tournament", "deal": 1, "moves": ["t1>fa:S"]},
        {"game": "ten-across-classic", "deal": 3},
    ]
    path = tmp_path / "games.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    advice = solitaire_gym.hint(path, agent, lookahead_budget=2000)
    assert advice == [solitaire_gym.hint(record, agent, lookahead_budget=2000) for record in records]
    for ours, line in zip(
        advice, run_json("hint", path, "--agent", agent, "--lookahead-budget=2000"), strict=True
    ):
        ours = without_none(ours)
        assert ours.get("value") == pytest.approx(line.get("value"))
        for move, expected in zip(ours["moves"], line["moves"], strict=True):
            assert move.pop("probability", None) == pytest.approx(expected.pop("probability", None))
            assert move == expected


def test_a_hint_takes_unseen_cards_and_callables_and_names_a_bad_line(tmp_path):
    env = solitaire_gym.SolitaireEnv()
    env.reset(seed=0)
    start = env.position()
    unseen = {
        "game": "tournament",
        "start": {**start, "stock": " ".join("??" for _ in start["stock"].split())},
    }
    policy = solitaire_gym.load_policy("pretrained", "tournament")
    assert solitaire_gym.hint(unseen, policy) == solitaire_gym.hint(env.record(), "pretrained")

    (tmp_path / "games.jsonl").write_text(
        json.dumps(unseen) + '\n{"game": "tournament", "deal": 1, "moves": ["x"]}'
    )
    with pytest.raises(ValueError, match=r"games\.jsonl, line 2"):
        solitaire_gym.hint(tmp_path / "games.jsonl", "greedy")
