"""The report in real Chromium and the game in tmux; each is skipped where that is not installed."""

import json
import os
import re
import shlex
import shutil
import time

import pytest
from conftest import COMMAND, TINY, run, run_json


def in_chromium(page):
    """The elements that the page has drawn."""
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    profile = f"--user-data-dir={page.parent}/profile"
    dom = run(*flags.split(), profile, page.as_uri(), program="chromium", timeout=120)
    return re.sub(r"<script.*?</script>", "", dom, flags=re.DOTALL)


def test_a_comparison_has_a_curve_a_band_and_a_colour_for_each_group(tmp_path):
    flags = ["--vary=ppo.entropy=0,0.1,0.2,0.3,0.4,0.5,0.6,0.7", "--seeds=2", "--steps=4096", *TINY]
    run(
        "sweep",
        "ten-across-classic",
        *flags,
        "--out",
        tmp_path / "runs",
        "--report",
        tmp_path / "report.html",
    )
    drawn = in_chromium(tmp_path / "report.html")
    assert drawn.count("<polyline") == drawn.count("<polygon") == 8
    assert len(set(re.findall(r'class="swatch" style="(.*?)"', drawn))) == 8 and "ppo.entropy=0.7" in drawn


def test_the_report_draws_itself_and_names_stay_text(trained, tmp_path):
    hostile = tmp_path / "<" / "script><img src=x onerror=document.title='owned'> /*DATA*/ <!--"
    shutil.copytree(trained, hostile)
    page = tmp_path / "report.html"
    results = run_json("eval", "tournament", "--agent", "greedy", hostile, "--deals=3000", "--report", page)
    assert page.stat().st_size < 300_000 and not re.search(r"(src|href)=.?http", page.read_text())

    # Step through the first game to its end, as a reader would.
    page.write_text(page.read_text() + "<script>for (let i = 0; i < 999; i++) byId('next').click()</script>")
    drawn = in_chromium(page)
    assert "<title>tournament: 3,000 deals</title>" in drawn and "<img" not in drawn
    assert "&lt;/script&gt;&lt;img src=x" in drawn and f"<td>{results[1]['wins']}/3000</td>" in drawn
    assert drawn.count("<polyline") == 1 and drawn.count("<option") == 8 and drawn.count("<rect") == 2 * 104
    assert re.search(r"Move (\d+) of \1:", drawn) and 'class="card red"' in drawn


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *arguments):
        return run("-u", "-S", self.folder / "socket", *arguments, program="tmux")

    def start(self, arguments, environment=""):
        line = f"{environment} {shlex.quote(str(COMMAND))} {arguments}; echo status $?; sleep 60"
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", self.folder, line)

    def expect(self, pattern, *keys):
        if keys:
            self.tmux("send-keys", *keys)
        for _ in range(600):
            if re.search(pattern, screen := self.tmux("capture-pane", "-p")):
                return screen
            time.sleep(0.05)
        raise AssertionError(f"no {pattern} in:\n{screen}")

    def has_colour(self):
        return bool(re.search(r"\x1b\[[\d;]*(3[0-8]|4[0-8])[;m]", self.tmux("capture-pane", "-p", "-e")))


@pytest.fixture
def terminal(tmp_path):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    yield Terminal(tmp_path)
    Terminal(tmp_path).tmux("kill-server")


def test_a_person_can_play_undo_ask_and_save(terminal, tmp_path):
    terminal.start("play tournament --deal 1", "env -u NO_COLOR")
    start = terminal.expect("deal 1, move 0")
    assert terminal.has_colour()
    terminal.expect("move 1", "Enter")
    assert terminal.expect("move 0", "u") == start
    terminal.expect("rules and notation of tournament", "?")
    terminal.expect("deal 1, move 0", "x")
    terminal.expect("Hint", "h")
    terminal.expect("Saved to games.jsonl", "Enter", "s")
    terminal.expect("status 0", "q")
    assert len(json.loads((tmp_path / "games.jsonl").read_text())["moves"]) == 1


def test_watching_shows_a_networks_opinion_and_honours_no_color(terminal):
    terminal.start("play ten-across --deal 1 --agent pretrained", "NO_COLOR=1")
    screen = terminal.expect("paused", "Space")
    assert re.search(r"value -?\d\.\d\d", screen) and re.search(r"\d+%", screen) and not terminal.has_colour()
    move = int(re.search(r"move (\d+)", screen)[1])
    terminal.expect(f"move {move + 1}", "Right")
    terminal.expect("The game is won", *"++++++", "Space")
    terminal.expect("status 0", "C-c")


def test_replay_steps_through_records(terminal, tmp_path):
    run("eval", "ten-across-classic", "--agent", "greedy", "--deals=2", "--record", tmp_path / "games.jsonl")
    terminal.start("replay games.jsonl")
    assert "▒▒▒" in terminal.expect("record 1 of 2")
    terminal.expect("After 1 of", "Right")
    terminal.expect(r"After (\d+) of \1 ", "End")
    terminal.expect("record 2 of 2: ten-across-classic, deal 1", "n")
