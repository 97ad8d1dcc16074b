"""Ray nodes that stay on loopback."""

import contextlib
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import psutil

ADDRESS = "127.0.0.1:6379"
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
ISOLATED += ["sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && "$@"', "sh"]


def isolated_environment(home):
    # Without this file Ray asks the clouds' metadata services where it is, even with usage statistics off.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    # The last variable makes Ray take loopback for its address on every system, and not look for a route out.
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    # Even then it reports that they are off.
    quiet["RAY_USAGE_STATS_REPORT_URL"] = "http://127.0.0.1:9/"
    return os.environ | quiet | {"HOME": str(home), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


def attempts_to_leave():
    """Connections and packets of this network namespace that were meant for another address than loopback."""
    names, counts = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(counts[names.index("OutNoRoutes")])


class Node:
    def __init__(self, folder, *, head=False, cpus=1, gpus=0):
        assert [*psutil.net_if_addrs()] == ["lo"], "run this through test_cluster.py"
        role = ["--head", "--include-dashboard=false", f"--temp-dir={folder}"] if head else [f"--address={ADDRESS}"]
        start = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--node-ip-address=127.0.0.1"]
        start += [f"--num-cpus={cpus}", f"--num-gpus={gpus}"]
        start += ["--object-store-memory=300000000", "--disable-usage-stats", *role]
        log = Path(folder, f"node-{time.monotonic_ns()}.log")
        # Without this, Ray lets no node join. One that joins finds its address by the route to the head.
        variables = os.environ | ({} if head else {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"})
        with log.open("w") as output:
            self.process = subprocess.Popen(start, stdout=output, stderr=output, cwd=folder, env=variables)
        while "Ray runtime started" not in log.read_text():
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.1)

    def kill(self):
        if self.process.poll() is None:
            for process in [*psutil.Process(self.process.pid).children(recursive=True), self.process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()
