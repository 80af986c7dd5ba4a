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
    tags = {tag.partition("/")[2]: tag for tag in events.Tags()["scalars"]}
    assert set(tags) == {name for line in lines for name in line} - {"steps"}
    for name, tag in tags.items():
        expected = [(line["steps"], np.float32(line[name])) for line in lines if name in line]
        assert [(event.step, np.float32(event.value)) for event in events.Scalars(tag)] == expected
    return set(tags)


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


@pytest.fixture(params=["auto", "false"], ids=["fast loader", "plain loader"])
def served(tmp_path, request):
    """Starts TensorBoard on loopback, and gives a function that asks one of its plugins."""
    flags = ["--logdir", tmp_path, "--host=127.0.0.1", "--port=0", "--reload_interval=1"]
    with subprocess.Popen(
        [sys.executable, "-m", "tensorboard.main", *flags, f"--load_fast={request.param}"],
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        port = next(found[1] for line in server.stderr if (found := re.search(r"at http://.*:(\d+)/", line)))

        def ask(route, body=None):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(port))) as connection:
                connection.request("POST" if body else "GET", f"/data/plugin/{route}", body)
                answer = connection.getresponse()
                return json.load(answer) if answer.status == 200 else {}

        yield ask
        # TensorBoard's handler of SIGTERM writes to the pipe that is closed here. The server swallows
        # that error if it is busy with a request, and then never ends.
        server.kill()


def assert_becomes(read, expected):
    for _ in range(300):
        if read() == expected:
            break
        time.sleep(0.1)
    assert read() == expected


def logged(folder, name):
    lines = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    return [np.float32(line[name]) for line in lines if name in line]


def test_a_running_tensorboard_shows_one_curve_of_a_run_that_is_extended_or_replaced(
    tmp_path, served, request
):
    def assert_shown_after_training(steps, seed):
        run(
            "train",
            "ten-across",
            "--out",
            tmp_path / "run",
            f"--steps={steps}",
            f"--seed={seed}",
            "--resume",
            *TINY,
        )
        assert_becomes(
            lambda: [np.float32(point[2]) for point in served("scalars/scalars?run=run&tag=update/entropy")],
            logged(tmp_path / "run", "entropy"),
        )

    for steps in (3072, 6144, 8192):
        assert_shown_after_training(steps, seed=0)
    # The plain loader stops at a deleted file.
    if "fast" in request.node.name:
        shutil.rmtree(tmp_path / "run")
        assert_shown_after_training(3072, seed=1)


def test_the_hparams_tab_has_each_runs_settings_and_its_last_validation(tmp_path, served):
    flags = ["--steps=3072", "--vary=ppo.entropy=0.02,0.1", "--seeds=2", *TINY]
    run("sweep", "ten-across", "--out", tmp_path, *flags)

    def rows():
        query = {"experimentName": "", "sliceSize": 99, "allowedStatuses": ["STATUS_UNKNOWN"]}
        return {
            (row["hparams"]["ppo.entropy"], row["hparams"]["seed"]): np.float32(figure["value"])
            for row in served("hparams/session_groups", json.dumps(query)).get("sessionGroups", [])
            for figure in row["metricValues"]
            if figure["name"]["tag"] == "eval/validation_win_rate"
        }

    def last_validation(entropy, seed):
        return logged(tmp_path / f"ppo.entropy={entropy},seed={seed}", "validation_win_rate")[-1]

    assert_becomes(rows, {key: last_validation(*key) for key in [(0.02, 0), (0.02, 1), (0.1, 0), (0.1, 1)]})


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
