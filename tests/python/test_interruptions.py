"""Ctrl-C, failures and forks, each in a process of its own where it could hang."""

import os
import subprocess
import sys

import pytest
import solitaire_gym
from conftest import run

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")

INTERRUPT = """
import os, signal, threading, time
from solitaire_gym import *

def slow(observations, masks):
    time.sleep(0.05)
    return masks.argmax(axis=1)

def endless_records():
    os.mkfifo("records")
    def write():
        with open("records", "w") as pipe:
            while True:
                pipe.write(line * 100)
    line = '{{"game": "tournament", "deal": 0}}\\n'
    threading.Thread(target=write, daemon=True).start()
    return "records"

def dealt(game, deal):
    env = SolitaireEnv(game)
    env.reset(options=dict(deal=deal))
    return env

# With these limits, one deal keeps the solver busy for too long; `search` likewise in GAME.
HARD_DEAL, LIMITS, GAME = 3905, dict(budget=10**9, memory_mb=4000), "tournament-two-deals"
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
began = time.monotonic()
try:
    {call}
except KeyboardInterrupt:
    print(time.monotonic() - began - 0.3, flush=True)
    os._exit(0)
"""

FORK = """
import os, signal, sys
from solitaire_gym import *

def work(envs):
    observations, *_ = envs.step(envs.action_masks().argmax(axis=1))
    results = [evaluate(agent, "tournament", 50, threads=2) for agent in ("greedy", model)]
    return observations.tobytes(), results, solve("ten-across", 20, threads=2).winnable

model = OnnxPolicy("model.onnx")
used, unused, twin = (SolitaireVectorEnv("tournament", 512, threads=3) for _ in range(3))
for envs in (used, unused, twin):
    envs.reset(seed=0)
    work(envs)
expected = work(twin)
if os.fork() == 0:
    signal.alarm(30)
    is_same = work(used) == expected
    del used, unused, twin, envs, model
    os._exit(not is_same)
assert os.wait()[1] == 0 and work(used) == expected
"""


def python(script, folder):
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    "call",
    [
        "solve('tournament', first_deal=HARD_DEAL, threads=1, **LIMITS)",
        "solve('tournament', first_deal=HARD_DEAL, threads=4, **LIMITS)",
        "evaluate('search', GAME, budget=10**9, threads=1)",
        "evaluate('search', GAME, budget=10**9, threads=16)",
        "evaluate('random', GAME, 10**9)",
        "evaluate(slow, GAME, threads=4)",
        "evaluate('random', GAME, positions=endless_records())",
        "dealt('tournament', HARD_DEAL).solve(**LIMITS)",
        "dealt(GAME, 27).agent_action('search', budget=10**9)",
    ],
)
def test_ctrl_c_is_answered(tmp_path, call):
    assert float(python(INTERRUPT.format(call=call), tmp_path).stdout) < 3


def test_ctrl_c_stops_reading_decisions(tmp_path):
    (tmp_path / "many.jsonl").write_text('{"game": "tournament", "deal": 0}\n' * 5_000_000)
    assert float(python(INTERRUPT.format(call="load_decisions('many.jsonl')"), tmp_path).stdout) < 3


@pytest.mark.parametrize("job", ["evaluate('greedy', ", "solve("])
def test_ctrl_c_leaves_an_existing_file_alone(tmp_path, job):
    (tmp_path / "old.jsonl").write_text("mine")
    call = job + "'ten-across', 10**9, record='old.jsonl')"
    said = python(INTERRUPT.format(call=call), tmp_path).stderr
    records = len(run("replay", tmp_path / "old.partial.jsonl", "--check").splitlines())
    assert f"old.partial.jsonl holds its first {records} records" in said
    assert (tmp_path / "old.jsonl").read_text() == "mine"


def test_a_policy_that_fails_keeps_the_finished_records(tmp_path, capsys):
    calls = iter(range(300))

    def tiring(observations, masks):
        if next(calls, None) is None:
            raise KeyError("mine")
        return masks.argmax(axis=1)

    with pytest.raises(KeyError, match="mine"):
        solitaire_gym.evaluate(tiring, "tournament", batch_size=1, record=tmp_path / "games.jsonl")
    assert [path.name for path in tmp_path.iterdir()] == ["games.partial.jsonl"]
    assert "games.partial.jsonl holds its first" in capsys.readouterr().err


def test_a_forked_child_gets_the_same_results(tmp_path):
    run("export", "pretrained", "--game", "tournament", "--out", tmp_path / "model.onnx")
    python(FORK, tmp_path)
