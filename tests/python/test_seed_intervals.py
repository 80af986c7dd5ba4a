"""The intervals of `compare`, worked out again with SciPy from the games that `eval` records."""

import json

import numpy as np
import pytest
from conftest import TINY, run, run_json
from scipy import stats

DEALS = 400
Z = stats.norm.ppf(0.975)


def shared_variance(wins):
    return np.cov(wins, bias=True)[~np.eye(len(wins), dtype=bool)].mean()


def widened(value, seed_interval, centre, margin):
    deal_interval = np.array([centre - margin, centre + margin])
    return value + np.hypot(np.subtract(seed_interval, value), deal_interval - value) * [-1, 1]


def test_the_intervals_are_students_and_welchs_widened_for_the_deals(tmp_path):
    flags = ["--steps=8192", "--vary=ppo.entropy=0.02,0.1", "--seeds=3", *TINY]
    run("sweep", "ten-across", "--out", tmp_path, *flags)
    groups = run_json("compare", tmp_path, f"--deals={DEALS}")

    def wins_of(group):
        record = tmp_path / "games.jsonl"
        flags = [f"--deals={DEALS}", "--split=validation", "--record", record]
        run("eval", "ten-across", *flags, "--agent", *group["runs"])
        wins = [json.loads(line)["outcome"] == "won" for line in record.read_text().splitlines()]
        return np.reshape(wins, (-1, DEALS)).astype(float)

    first, second = map(wins_of, groups)
    for group, wins in zip(groups, [first, second], strict=True):
        rates, mean = wins.mean(axis=1), wins.mean()
        student = stats.ttest_1samp(rates, 0).confidence_interval()
        centre = (DEALS * mean + Z**2 / 2) / (DEALS + Z**2)
        margin = Z * np.sqrt(DEALS * max(shared_variance(wins), 0) + Z**2 / 4) / (DEALS + Z**2)
        assert group["win_rates"] == pytest.approx(rates) and 0 < mean < 1
        assert group["ci95"] == pytest.approx(widened(mean, student, centre, margin).clip(0, 1))

    difference = second.mean() - first.mean()
    welch = stats.ttest_ind(second.mean(axis=1), first.mean(axis=1), equal_var=False).confidence_interval()
    covariance = np.cov(first.mean(axis=0), second.mean(axis=0), bias=True)[0, 1]
    variance = max(shared_variance(first) + shared_variance(second) - 2 * covariance, 0)
    centre = DEALS * difference / (DEALS + 2)
    margin = Z * np.sqrt(((DEALS * (variance + difference**2) + 2) / (DEALS + 2) - centre**2) / (DEALS + 2))
    assert groups[1]["difference"]["ci95"] == pytest.approx(widened(difference, welch, centre, margin))
