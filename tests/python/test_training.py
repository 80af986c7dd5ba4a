"""`train` and the installed command, against the command that Cargo built."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from conftest import COMMAND, TINY, TINY_SETTINGS, run, run_json
from solitaire_gym import evaluate, train

SCRIPT = Path(sysconfig.get_path("scripts")) / "solitaire-gym"


def weights(folder):
    return {
        name: array.tobytes()
        for name, array in safetensors.numpy.load_file(folder / "model.safetensors").items()
    }


def short(folder, **keywords):
    return train("tournament", steps=2e4, seed=3, out=folder, settings=TINY_SETTINGS, threads=2, **keywords)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference") / "run"
    (line,) = run_json(
        "train", "tournament", "--steps=2e4", "--seed=3", "--threads=2", "--out", folder, *TINY
    )
    return folder, line


def test_it_gives_the_commands_weights_and_result(tmp_path, reference):
    (folder, line), seen = reference, []
    result = short(tmp_path, callback=seen.append)
    assert weights(tmp_path) == weights(folder) and result.finished and result.run == tmp_path
    assert (result.steps, result.win_rate, list(result.ci95)) == (
        line["steps"],
        line["win_rate"],
        line["ci95"],
    )
    assert (result.random.win_rate, result.greedy.win_rate) == (
        line["random_win_rate"],
        line["greedy_win_rate"],
    )
    assert evaluate(result, "tournament", 20) == result.evaluation

    logged = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [
        (each.steps, each.win_rate, each.validation_win_rate, each.figures["entropy"]) for each in seen
    ] == [
        (each["steps"], each.get("win_rate"), each.get("validation_win_rate"), each["entropy"])
        for each in logged
    ]
    assert seen[0].fraction_done < seen[-1].fraction_done == 1


def test_a_callback_stops_it_and_it_resumes_exactly(tmp_path, reference):
    stopped = short(tmp_path, callback=lambda metrics: np.int64(metrics.steps) < 3000)
    assert not stopped.finished and 3000 <= stopped.steps < 6000
    assert stopped.evaluation == evaluate(tmp_path, "tournament", 20)
    assert stopped.random == evaluate("random", "tournament", 20)

    def prune(metrics):
        raise KeyError(metrics.steps)

    with pytest.raises(KeyError) as raised:
        short(tmp_path, resume=True, callback=prune)
    assert stopped.steps < raised.value.args[0] < 10_000
    # Only `False` stops it, and not after the last batch.
    assert short(tmp_path, resume=True, callback=lambda metrics: metrics.fraction_done < 1 and 0).finished
    assert weights(tmp_path) == weights(reference[0])


def test_other_threads_run_while_it_trains(tmp_path):
    """This thread can only end the run if it gets the GIL, which it never would from a run that held it."""
    script = """
import os, signal, sys, threading, time
from solitaire_gym import train

def interrupt():
    while not os.path.exists("run/metrics.jsonl") or not os.path.getsize("run/metrics.jsonl"):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
try:
    train("tournament", steps=1e12, out="run", settings={"ppo": {"envs": 32}, "report.validation_deals": 20})
except KeyboardInterrupt:
    print("interrupted")
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert done.stdout == "interrupted\n" and "in run. Pass resume=True" in done.stderr
    assert evaluate(tmp_path / "run", "tournament", 2).deals == 2


def test_runs_on_threads_do_not_disturb_each_other(tmp_path, reference):
    threads = [threading.Thread(target=short, args=[tmp_path / name]) for name in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert weights(tmp_path / "a") == weights(tmp_path / "b") == weights(reference[0])


def test_every_keyword_reaches_the_config(tmp_path, monkeypatch, trained):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text('game = "tournament"\nppo.clip = 0.125')
    settings = {
        **TINY_SETTINGS,
        "ppo": {"entropy": np.float32(0.25), "learning_rate": 1e-5},
        "env.assist": True,
    }
    result = train(
        Path("mine.toml"), steps=1, seed=7, settings=settings, rules={"deal_any_time": True}, init=trained
    )
    config = (result.run / "config.toml").read_text().splitlines()
    assert {"clip = 0.125", "entropy = 0.25", "seed = 7", "deal_any_time = true"} <= set(config)
    assert result.run == Path("runs/tournament") and result.start.deals == 20
    taught = train("tournament", seconds=0.01, imitate="greedy", settings=TINY_SETTINGS)
    assert (
        taught.run == Path("runs/tournament-2")
        and 'teacher = "greedy"' in (taught.run / "config.toml").read_text()
    )


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"settings": {"ppo.entrpy": 0.1}}, "ppo.entropy"),
        ({"settings": {"ppo.entropy": None}}, "ppo.entropy must be"),
        ({"settings": {"ppo.learning_rate": float("nan")}}, "learning_rate"),
        ({"steps": 1, "seconds": 1}, "not both"),
        ({"steps": 1.5}, "steps"),
        ({"seed": -1}, "seed"),
        ({"rules": {"gahter": True}}, "gather"),
        ({"device": "tpu"}, "tpu"),
        ({"callback": "print"}, "callback"),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(tmp_path, keywords, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        train("tournament", out=tmp_path / "run", **keywords)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("launcher", [[SCRIPT], [sys.executable, "-m", "solitaire_gym"]])
def test_the_installed_command_is_the_command(launcher):
    for line in [
        "eval tournament --agent pretrained --deals 9",
        "--help",
        "eval tournamnet --agent greedy",
        "evl",
    ]:
        ours, theirs = (
            subprocess.run([*program, *line.split()], capture_output=True)
            for program in (launcher, [COMMAND])
        )
        # A test build wraps its help, since the benchmarks' library switches that on.
        assert (ours.returncode, ours.stdout.split(), ours.stderr) == (
            theirs.returncode,
            theirs.stdout.split(),
            theirs.stderr,
        )


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_installed_command_saves_on_a_signal(tmp_path, number):
    with subprocess.Popen(
        [SCRIPT, "train", "tournament", "--steps=1e12", "--out", tmp_path, *TINY],
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would hand down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline().startswith("Training")
        process.send_signal(number)
        assert "Saved a checkpoint" in process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "wins" in run("eval", "tournament", "--agent", tmp_path, "--deals=2")
