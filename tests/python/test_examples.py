"""The Rust examples and the Python in the docs, run for real."""

import json
import re
import shlex
import subprocess
import sys

import nbclient
import nbformat
import pytest
import solitaire_gym
from conftest import BUILD, COMMAND, ROOT, run, run_json


def example(name, *arguments):
    return run(*arguments, program=BUILD / "examples" / name)


def win_rates(output):
    return {name: float(rate) for name, rate in re.findall(r"(\w+): won ([\d.]+)%", output)}


@pytest.mark.parametrize("prefix", ["", "released_"])
def test_train_and_evaluate(tmp_path, prefix):
    (tmp_path / "short.toml").write_text(
        'game = "tournament"\nsteps = 400_000\nreport.evaluation_deals = 100'
    )
    rates = win_rates(example(f"{prefix}train", tmp_path / "short.toml", tmp_path / "run"))
    assert rates["network"] > 5 > rates["random"]
    assert run_json("train", "tournament", "--out", tmp_path / "run", "--resume")[0][
        "win_rate"
    ] == pytest.approx(rates["network"] / 100)

    output = example(f"{prefix}evaluate", tmp_path / "run")
    deals = re.search(r"of (\d+) deals", output)[1]
    random, network = run_json("eval", "tournament", "--agent", "random", tmp_path / "run", "--deals", deals)
    assert win_rates(output) == {
        line["agent"] if line is random else "network": round(100 * line["win_rate"], 2)
        for line in (random, network)
    }
    assert (
        "{:+.2f} to {:+.2f} points".format(*(100 * bound for bound in network["difference"]["ci95"]))
        in output
    )


def test_export(trained, tmp_path):
    assert re.search(
        r"The game is (won|lost) after \d\d+ moves", example("export", trained, tmp_path / "model")
    )
    assert solitaire_gym.evaluate(tmp_path / "model.onnx", "tournament", 5).mean_moves > 10


def test_random_play():
    assert "finished" in example("random_play")


@pytest.mark.parametrize(
    ("name", "agent", "lead"),
    [
        ("custom_agent", "rollouts", 0),
        ("custom_encoding", "distances", 1),
        ("released_custom_network", "perceptron", 0),
    ],
)
def test_custom_players_beat_random_play(name, agent, lead):
    rates = win_rates(example(name))
    assert rates[agent] > rates["random"] + lead


def test_reinforce_beats_greedy(tmp_path):
    rates = win_rates(example("reinforce", tmp_path))
    assert rates["reinforce"] > rates["greedy"] + 5


def test_a_registered_network_gets_the_whole_command(tmp_path):
    def command(line):
        return run(*line.split(), program=BUILD / "examples/custom_network", cwd=tmp_path)

    quick = "--set report.evaluation_deals=300 --json"
    network = "--set network.name=perceptron --set network.units=48"
    train = f"train tournament {network} --steps 1e6 {quick} --out run --resume"
    with subprocess.Popen(
        [BUILD / "examples/custom_network", *train.split()], cwd=tmp_path, stderr=subprocess.PIPE
    ) as stopped:
        next(line for line in stopped.stderr if b"M steps" in line)
        stopped.terminate()
    assert stopped.returncode == 130
    trained = json.loads(command(train))
    assert trained["win_rate"] > 0.15

    played = json.loads(command("eval tournament --agent run --deals 300 --report report.html --json"))
    assert (
        played["win_rate"] == trained["win_rate"] and '"steps":[[' in (tmp_path / "report.html").read_text()
    )
    assert "The game is" in command("play tournament --deal 1 --agent run")
    assert (
        json.loads(command(f"train tournament --init run --steps 1e4 {quick}"))["start_win_rate"]
        == trained["win_rate"]
    )
    command("export run --out model.onnx")
    assert solitaire_gym.evaluate(tmp_path / "model.onnx", "tournament", 300).mean_moves == pytest.approx(
        played["mean_moves"], abs=0.5
    )

    plain = subprocess.run(
        [COMMAND, "eval", "tournament", "--agent", tmp_path / "run"], capture_output=True, text=True
    )
    assert plain.returncode == 1 and "`perceptron`" in plain.stderr and "registers it" in plain.stderr


def test_the_tutorials_commands_run(tmp_path):
    """Its runs are shortened, and the two commands that build are replaced by what they have built."""
    page = (ROOT / "docs/tutorial.md").read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace("4e6", "1e5").splitlines()
    (tmp_path / "short.toml").write_text(
        re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1].replace("4e6", "1e5")
    )
    ran = set()
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[0] == "solitaire-gym":
            run(*words[1:], cwd=tmp_path)
            ran.add(words[1])
        elif words[:2] == ["cargo", "run"]:
            run(*words[6:], program=BUILD / "examples" / words[4], cwd=tmp_path)
        else:
            assert words[:2] in (["cargo", "install"], ["pip", "install"], ["tensorboard", "--logdir"])
    assert ran == {"train", "sweep", "eval", "play", "export"}
    assert "won" in run(
        "-c", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], program=sys.executable, cwd=tmp_path
    )
    # The line that the reader is told to replace; the replacement is a doctest.
    assert re.search(r"```text\n(.*?)\n```", page, re.DOTALL)[1] in (ROOT / "examples/train.rs").read_text()


@pytest.mark.parametrize(
    "name", ["train", "sweep", "compare", "eval", "export", "replay", "solve", "hint", "play", "bench"]
)
def test_each_commands_help_has_an_example_with_its_own_flags(name):
    text, shown = run(name, "--help").split("Example:")
    assert shown.split()[:2] == ["solitaire-gym", name]
    assert all(word in text for word in shown.split() if word.startswith("--"))


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/experiments.md"])
def test_the_python_in_the_docs_runs(tmp_path, page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    run("-W", "error::UserWarning", "-c", "\n".join(blocks), program=sys.executable, cwd=tmp_path)


def test_a_board_export_needs_nothing_of_ours_to_choose_the_commands_move(tmp_path):
    run("export", "pretrained-board", "--game=tournament", "--out=board.onnx", cwd=tmp_path)
    run("eval", "tournament", "--agent=pretrained", "--deals=6", "--record=games.jsonl", cwd=tmp_path)
    positions = [
        step["after"]
        for game in run_json("replay", tmp_path / "games.jsonl")
        for step in game["steps"][:-8:7]
    ]
    assert {position["redeals_left"] for position in positions} == {0, 1, 2}
    (tmp_path / "positions.jsonl").write_text(
        "".join(json.dumps({"game": "tournament", "start": position}) + "\n" for position in positions)
    )
    run(
        "eval",
        "tournament",
        "--agent=pretrained-board",
        "--positions=positions.jsonl",
        "--max-steps=1",
        "--record=chosen.jsonl",
        cwd=tmp_path,
    )

    script = ROOT / "examples/python/standalone_onnx.py"
    assert not re.search(r"^(import|from) solitaire_gym", script.read_text(), re.MULTILINE)
    output = run(script, "board.onnx", "positions.jsonl", program=sys.executable, cwd=tmp_path)
    chosen = solitaire_gym.load_decisions(tmp_path / "chosen.jsonl").actions.tolist()
    assert [int(action) for action in re.findall(r"action (\d+)", output)] == chosen and len(chosen) > 100


def test_the_notebook_trains_evaluates_and_draws(tmp_path):
    notebook = nbformat.read(ROOT / "examples/python/tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, skip_cells_with_tag="install").execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert float(re.search(r"it won ([\d.]+)%", "".join(each.get("text", "") for each in outputs))[1]) > 30
    table, picture = (output["data"] for output in outputs if "data" in output)
    assert "<td>mine</td>" in table["text/html"] and "image/png" in picture
    assert run_json("replay", tmp_path / "game.jsonl")[0]["outcome"] in ("won", "lost")


def test_optuna_prunes_through_the_callback():
    script = ROOT / "examples/python/optuna_tune.py"
    output = run(script, "--trials=6", "--steps=100000", program=sys.executable)
    assert re.search(r"Pruned [1-3] of 6 trials", output) and "--set ppo.entropy=" in output
