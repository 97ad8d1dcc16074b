"""The host that `lojfer train` starts for a config that names Python code. It ends when its input does."""

import os
import sys

from . import Server


def main() -> None:
    sys.path.insert(0, os.getcwd())
    with Server({}, prints_errors=True) as server:
        print("socket", server.path, flush=True)
        # The binary reads no more, and its own output may be JSON.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        server.run_callbacks_until(lambda: os.read(sys.stdin.fileno(), 1))


if __name__ == "__main__":
    main()
