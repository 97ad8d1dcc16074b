"""`python -m lojfer._trace NAME` prints, as JSON, the expressions of the function of features that a config names."""

import json
import os
import sys
import traceback

from . import _names
from ._sources import allow_imports
from .features import trace


def main(name: str) -> None:
    allow_imports([name], os.getcwd())
    try:
        answer = {"text": trace(_names.function("network.features", name, {}))}
    except Exception as error:  # noqa: BLE001 - the binary reports it
        traceback.print_exc()
        answer = {"error": f"{type(error).__name__}: {error}"}
    # The user's code may have left a line open.
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1])
