"""The `lojfer` command of an installed package."""

import os
import sys

from ._command import BAD_INPUT, BINARY, INTERRUPTED, environment


def main() -> None:
    """Replaces this process with the binary. Only `lojfer cluster` runs in Python."""
    try:
        if sys.argv[1:2] == ["cluster"]:
            from .cluster._cli import run

            sys.exit(run(sys.argv[2:]))
        os.execve(BINARY, ["lojfer", *sys.argv[1:]], environment())
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, ValueError) else 1)


if __name__ == "__main__":
    main()
