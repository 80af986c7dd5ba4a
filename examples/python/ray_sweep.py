"""A sweep whose runs are Ray tasks. The nodes share no disk: each task sends its run folder back.

python examples/python/ray_sweep.py --vary ppo.entropy=0.02,0.1 --seeds 5 --steps 3000000 --out runs/entropy

The weights are those of `solitaire-gym sweep` with the same flags, on the same kind of processor.
"""

import argparse
import tempfile
from pathlib import Path

import cluster
import ray
import solitaire_gym


@ray.remote(num_cpus=1)
def train(run: solitaire_gym.PlannedRun) -> tuple[solitaire_gym.RunOutcome, dict[str, bytes]]:
    with tempfile.TemporaryDirectory() as folder:
        outcome = run.train(folder)
        return outcome, {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def store(files: dict[str, bytes], folder: Path) -> None:
    """The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as parent:
        draft = Path(parent, "run")
        draft.mkdir()
        for name, contents in files.items():
            (draft / name).write_bytes(contents)
        draft.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="tournament")
    parser.add_argument("--vary", action="append", default=[], metavar="KEY=A,B")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    vary = {key: values.split(",") for key, _, values in (each.partition("=") for each in arguments.vary)}
    plan = {"vary": vary, "seeds": arguments.seeds, "steps": arguments.steps}
    runs = solitaire_gym.plan_sweep(arguments.game, **plan)

    cluster.connect()
    arguments.out.mkdir(parents=True, exist_ok=True)
    pending = [train.remote(run) for run in runs if not (arguments.out / run.name).exists()]
    while pending:
        (ended,), pending = ray.wait(pending)
        outcome, files = ray.get(ended)
        store(files, arguments.out / outcome.name)
        print(outcome.name, outcome.divergence or "finished")
    # Every run is there, so this only checks their configs and compares them.
    print(solitaire_gym.sweep(arguments.game, **plan, out=arguments.out))


if __name__ == "__main__":
    main()
