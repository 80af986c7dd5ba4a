"""Optuna tunes PPO's settings, and prunes a weak trial through `train`'s callback.

pip install optuna
python examples/python/optuna_tune.py --trials 20 --steps 3000000
"""

import argparse
import tempfile

import optuna
import solitaire_gym

VALIDATION_DEALS = 2_000


def win_rate(trial: optuna.Trial, game: str, steps: int) -> float:
    """Of the validation deals. The evaluation deals are kept for the final report."""

    def goes_on(metrics: solitaire_gym.Metrics) -> bool:
        if metrics.validation_win_rate is None:
            return True
        trial.report(metrics.validation_win_rate, metrics.steps)
        return not trial.should_prune()

    settings = {
        "ppo.learning_rate": trial.suggest_float("ppo.learning_rate", 1e-4, 3e-2, log=True),
        "ppo.entropy": trial.suggest_float("ppo.entropy", 1e-3, 0.3, log=True),
        "ppo.lambda": trial.suggest_float("ppo.lambda", 0.7, 1.0),
        "report.validation_deals": VALIDATION_DEALS // 4,
        "report.evaluation_deals": 1,
    }
    with tempfile.TemporaryDirectory() as out:
        result = solitaire_gym.train(
            game, steps=steps, seed=trial.number, settings=settings, out=out, callback=goes_on
        )
        if not result.finished:
            raise optuna.TrialPruned
        return solitaire_gym.evaluate(result, game, VALIDATION_DEALS, split="validation").win_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="tournament")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--steps", type=int, default=3_000_000, help="of each trial")
    arguments = parser.parse_args()

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=arguments.steps // 4),
    )
    study.optimize(lambda trial: win_rate(trial, arguments.game, arguments.steps), n_trials=arguments.trials)

    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    print(f"Pruned {len(pruned)} of {len(study.trials)} trials.")
    print("The best trial had one seed and was picked for its score, so confirm it with `sweep`:")
    print(" ".join(f"--set {key}={value:.3g}" for key, value in study.best_params.items()))


if __name__ == "__main__":
    main()
