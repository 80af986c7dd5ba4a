import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).absolute() / "release"
COMMAND = BUILD / "solitaire-gym"
TINY = ["--set=ppo.envs=32", "--set=report.validation_deals=20", "--set=report.evaluation_deals=20"]


def run(*arguments, program=COMMAND, **keywords):
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_json(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").splitlines()]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A short run of Tournament."""
    folder = tmp_path_factory.mktemp("runs") / "tournament"
    run(
        "train", "tournament", "--steps=100000", "--out", folder, "--set=report.validation_steps=30000", *TINY
    )
    return folder
