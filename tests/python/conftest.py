import dataclasses
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).absolute() / "release"
COMMAND = BUILD / "solitaire-gym"
TINY_SETTINGS = {"ppo.envs": 32, "report.validation_deals": 20, "report.evaluation_deals": 20}
TINY = [f"--set={key}={value}" for key, value in TINY_SETTINGS.items()]


def run(*arguments, program=COMMAND, **keywords):
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_json(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").splitlines()]


def assert_matches(result, line):
    """A result has the figures of the command's line of JSON."""
    fields = {
        name: value for name, value in dataclasses.asdict(result).items() if name not in ("seconds", "_tally")
    }
    assert fields == {name: tuple(line[name]) if name == "ci95" else line[name] for name in fields}


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A short run of Tournament."""
    folder = tmp_path_factory.mktemp("runs") / "tournament"
    run(
        "train", "tournament", "--steps=100000", "--out", folder, "--set=report.validation_steps=30000", *TINY
    )
    return folder
