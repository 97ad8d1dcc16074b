"""What the binary is told of the code that a config names, before any of it is imported.

`python -m lojfer._describe NAME...` prints it as JSON.
"""

import base64
import hashlib
import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ._fingerprint import Fingerprint
from ._sources import installed_files, module_of, own_files

# A callback's lists and loggers fill up as it is called, so they are not part of what it is.
CALLBACKS = ("run.on_generation", "run.starts")
MODELS = ("network.module", "training.model")


def _description(digests: Mapping[str, str], copies: Mapping[str, bytes], modified: float = 0) -> dict[str, Any]:
    encoded = {name: base64.b64encode(content).decode() for name, content in copies.items()}
    return {"digests": digests, "copies": encoded, "modified": modified}


def describe_named(name: str, folders: Sequence[str]) -> dict[str, Any]:
    """The digests of a name's files, the user's own among them in full, and the time of their last change."""
    module = module_of(name)
    own = own_files([module], folders)
    installed = installed_files(module, folders)
    copies = {path: file.read_bytes() for path, file in own.items()}
    digests = {f"`{path}`": hashlib.sha256(content).hexdigest() for path, content in copies.items()}
    if installed:
        each = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in installed)
        digests[f"the package `{module.partition('.')[0]}`"] = hashlib.sha256(each).hexdigest()
    modified = max((file.stat().st_mtime for file in [*own.values(), *installed]), default=0)
    return _description(digests, copies, modified)


def describe_given(key: str, thing: object) -> dict[str, Any]:
    """The same for an object that was passed to `lojfer.train`. A model's weights are the run's result."""
    found = Fingerprint(thing, weights=key not in MODELS + CALLBACKS, data=key not in CALLBACKS)
    copies = {f"{key}.py": "\n\n".join(found.sources).encode()} if found.sources else {}
    return _description({f"the code of `{key}`": found.digest}, copies)


if __name__ == "__main__":
    print(json.dumps([describe_named(name, [os.getcwd()]) for name in sys.argv[1:]]))
