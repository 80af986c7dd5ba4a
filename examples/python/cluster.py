"""Starting Ray for the examples."""

import atexit
import os
import shutil
import site
import tempfile
from pathlib import Path
from unittest import mock

# Ray reads these when it is imported: no usage reports, and a local cluster stays on loopback.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
if "RAY_ADDRESS" not in os.environ:
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray


def connect(cpus: int | None = None) -> None:
    """Joins the cluster at `RAY_ADDRESS`, or else starts a local one on loopback."""
    # The workers import this folder's modules.
    runtime_env = {"working_dir": str(Path(__file__).parent)}
    if "RAY_ADDRESS" in os.environ:
        ray.init(runtime_env=runtime_env)
    else:
        # Even with usage reports off, Ray asks the clouds' metadata services where it runs, unless
        # its home folder has a cluster file.
        home = tempfile.mkdtemp(prefix="ray-home-")
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with mock.patch.dict(os.environ, HOME=home, USERPROFILE=home, PYTHONUSERBASE=site.getuserbase()):
            ray.init("local", num_cpus=cpus, include_dashboard=False, runtime_env=runtime_env)
