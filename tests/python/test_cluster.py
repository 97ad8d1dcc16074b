"""Runs cluster_scenarios.py with no network but loopback, in namespaces that end with it."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import need
from ray_nodes import ISOLATED, isolated_environment


@pytest.mark.slow
def test_a_ray_cluster_of_two_nodes(tmp_path):
    need("unshare and ip", subprocess.run(["env", *ISOLATED, "true"], check=False).returncode == 0)
    scenarios = [
        sys.executable,
        "-m",
        "pytest",
        "-x",
        "--tb=short",
        "--durations=4",
        Path(__file__).with_name("cluster_scenarios.py"),
    ]
    assert (
        subprocess.run([*ISOLATED, *scenarios], env=isolated_environment(tmp_path), timeout=500, check=False).returncode
        == 0
    )
