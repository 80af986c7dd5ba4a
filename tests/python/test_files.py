"""What the command writes, read by the real libraries."""

import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors
import safetensors.numpy
from conftest import BUILD, COMMAND, ROOT, TINY, run, run_json
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

TRAINED = {
    "without assist": "env.assist=false",
    "move scorer on the board": "env.observation=board network.name=move-scorer",
    "card graph": "env.observation=board",
    "wide card graph": "env.observation=board env.assist=false network.width=48 network.heads=2",
}


@pytest.mark.parametrize("game", ["tournament", "ten-across-classic"])
@pytest.mark.parametrize("source", ["pretrained", *TRAINED])
def test_onnxruntime_matches_burn(tmp_path, game, source):
    model = tmp_path / "run"
    if source == "pretrained":
        model = tmp_path / "model.safetensors"
        run("export", "pretrained", "--game", game, "--out", model)
    else:
        settings = [f"--set={setting}" for setting in TRAINED[source].split()]
        run(
            "train", game, "--steps=6000", "--out", model, *settings, *TINY, "--set=report.validation_deals=0"
        )
    path = tmp_path / "model.onnx"
    burn = json.loads(run(model, path, program=BUILD / "examples/released_export"))
    onnx.checker.check_model(path, full_check=True)

    session = onnxruntime.InferenceSession(path)
    signature = [
        (value.name, value.type, value.shape[0]) for value in session.get_inputs() + session.get_outputs()
    ]
    assert signature == [
        ("observation", "tensor(uint8)", "batch"),
        ("action_mask", "tensor(int8)", "batch"),
        ("logits", "tensor(float)", "batch"),
        ("value", "tensor(float)", "batch"),
    ]
    rows = len(burn["value"])
    observations = np.array(burn["observation"], np.uint8).reshape(rows, -1)
    masks = np.array(burn["action_mask"], np.int8).reshape(rows, -1)
    for part in [slice(0, 1), slice(3, 10), slice(0, rows)]:
        logits, value = session.run(None, {"observation": observations[part], "action_mask": masks[part]})
        np.testing.assert_allclose(logits, np.reshape(burn["logits"], masks.shape)[part], rtol=0, atol=1e-4)
        np.testing.assert_allclose(value, burn["value"][part], rtol=0, atol=1e-4)
        assert (logits[masks[part] == 0] == -1e9).all()


def test_safetensors_has_the_weights_and_says_what_they_are(trained, tmp_path):
    run("export", trained, "--out", tmp_path / "model.safetensors")
    with safetensors.safe_open(tmp_path / "model.safetensors", "numpy") as file:
        metadata = file.metadata()
    weights = safetensors.numpy.load_file(tmp_path / "model.safetensors")
    sizes = json.loads(metadata["architecture"])
    assert weights["move_hidden.weight"].shape == (sizes["width"], sizes["hidden"])
    assert json.loads(metadata["rules"])["gather"] is True
    names = ["format_version", "game", "encoding", "encoding_version"]
    assert [metadata[name] for name in names] == ["1", "tournament", "tournament/features", "1"]

    weights["value.bias"] += 1
    safetensors.numpy.save_file(weights, tmp_path / "edited.safetensors", {**metadata, "crc32": "none"})
    results = run_json(
        "eval", "tournament", "--deals=50", "--agent", trained, tmp_path / "edited.safetensors"
    )
    assert results[0]["mean_moves"] == results[1]["mean_moves"]


def assert_tensorboard_shows_the_metrics(folder):
    lines = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}, purge_orphaned_data=False).Reload()
    tags = set(events.Tags()["scalars"])
    assert tags == {name for line in lines for name in line} - {"steps"}
    for tag in tags:
        expected = [(line["steps"], np.float32(line[tag])) for line in lines if tag in line]
        assert [(event.step, np.float32(event.value)) for event in events.Scalars(tag)] == expected
    return tags


def test_tensorboard_shows_the_metrics(trained):
    wanted = (
        "win_rate validation_win_rate mean_return mean_length policy_loss value_loss entropy kl clip_fraction"
    )
    assert assert_tensorboard_shows_the_metrics(trained) >= {
        *wanted.split(),
        "explained_variance",
        "steps_per_second",
    }


def test_tensorboard_shows_one_curve_after_kills(tmp_path):
    train = ["train", "ten-across", "--steps=200000", "--out", tmp_path, "--resume", *TINY]
    train.append("--set=report.checkpoint_seconds=0.05")
    metrics = tmp_path / "metrics.jsonl"
    for lines in (30, 70, 110):
        with subprocess.Popen([COMMAND, *train], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (
                metrics.exists() and metrics.read_text().count("\n") > lines
            ):
                time.sleep(0.002)
            process.kill()
    run(*train)
    assert "entropy" in assert_tensorboard_shows_the_metrics(tmp_path)


@pytest.fixture
def served_curve(tmp_path):
    """Starts TensorBoard on loopback, and gives a function that reads the entropy of `run` from it."""
    flags = ["--logdir", tmp_path, "--host=127.0.0.1", "--port=0", "--reload_interval=1"]
    with subprocess.Popen(
        [sys.executable, "-m", "tensorboard.main", *flags], stderr=subprocess.PIPE, text=True
    ) as server:
        port = next(found[1] for line in server.stderr if (found := re.search(r"at http://.*:(\d+)/", line)))

        def read():
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(port))) as connection:
                connection.request("GET", "/data/plugin/scalars/scalars?run=run&tag=entropy")
                answer = connection.getresponse()
                return [np.float32(point[2]) for point in json.load(answer)] if answer.status == 200 else []

        yield read
        server.terminate()


def test_a_running_tensorboard_forgets_a_run_that_was_deleted_and_trained_again(tmp_path, served_curve):
    for steps in (8192, 3072):
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        run("train", "ten-across", f"--steps={steps}", f"--seed={steps}", "--out", tmp_path / "run", *TINY)
        lines = (tmp_path / "run/metrics.jsonl").read_text().splitlines()
        expected = [np.float32(json.loads(line)["entropy"]) for line in lines]
        for _ in range(300):
            if served_curve() == expected:
                break
            time.sleep(0.1)
        assert served_curve() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="replaces a function of glibc")
def test_training_works_on_a_filesystem_without_locks(tmp_path):
    source = "#include <errno.h>\n#include <stdio.h>\n"
    source += 'int flock(int file, int how) { puts("no locks"); errno = ENOSYS; return -1; }'
    run("-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "no-locks.so", program="cc", input=source)
    environment = {**os.environ, "LD_PRELOAD": str(tmp_path / "no-locks.so")}
    assert "no locks" in run(
        "train", "tournament", "--steps=1", "--out", tmp_path / "run", *TINY, env=environment
    )


def documented_words(seed):
    """SplitMix64 into xoshiro256++, as docs/rules.md describes them."""
    mask, state = 2**64 - 1, []
    for _ in range(4):
        seed = (seed + 0x9E3779B97F4A7C15) & mask
        mixed = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9 & mask
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & mask
        state.append(mixed ^ mixed >> 31)
    a, b, c, d = state
    while True:
        total = (a + d) & mask
        yield ((total << 23 | total >> 41) + a) & mask
        c, d = c ^ a, d ^ b
        a, b, c, d = a ^ d, b ^ c, c ^ (b << 17 & mask), (d << 45 | d >> 19) & mask


def documented_shuffle(cards, words):
    for last in range(len(cards) - 1, 0, -1):
        products = (next(words) * (last + 1) for _ in iter(int, 1))
        other = next(product >> 64 for product in products if product % 2**64 >= 2**64 % (last + 1))
        cards[last], cards[other] = cards[other], cards[last]


def test_the_golden_deals_follow_from_the_documented_method():
    reshuffled = 0
    for line in (ROOT / "tests/data/golden-deals.jsonl").read_text().splitlines():
        record = json.loads(line)
        start, words = record["start"], documented_words(record["deal"])
        cards = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] * (2 if "r" in start else 1)
        documented_shuffle(cards, words)
        while "r" in start and not any(card[0] in "AK" for card in cards[:8]):
            documented_shuffle(cards, words)
            reshuffled += 1
        places = [*start["r"], *start["t"], start["stock"]] if "r" in start else start["t"] + start["c"]
        assert " ".join(places).upper().split() == cards
    assert reshuffled > 0
