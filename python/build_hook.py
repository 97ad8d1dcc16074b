"""Builds the extension and the `lojfer` binary for a wheel that runs on other processors than this one."""

import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("to work in a checkout, use `./run python`")
        root = Path(self.root)
        target = Path(os.environ.get("CARGO_TARGET_DIR", root / "target")).absolute() / "wheel"
        # Some small processors of the last ten years have no AVX. The network's kernels are chosen at run time.
        flags = ["-C strip=symbols", *(["-C target-cpu=x86-64-v2"] if platform.machine() == "x86_64" else [])]
        if sys.platform == "darwin":
            flags.append("-C link-arg=-Wl,-undefined,dynamic_lookup")
        variables = {"RUSTFLAGS": " ".join(flags), "LOJFER_RELOCATABLE": "1", "CARGO_TARGET_DIR": str(target)}
        build = ["cargo", "build", "--release", "--locked", "-p", "lojfer-cli", "-p", "lojfer-py"]
        for command in (["bash", "run", "setup"], build):
            subprocess.run(command, cwd=root, env=os.environ | variables, check=True)

        library = target / "release" / ("liblojfer_py.dylib" if sys.platform == "darwin" else "liblojfer_py.so")
        build_data["force_include"][str(library)] = "lojfer/_native.abi3.so"
        build_data["force_include"][str(target / "release/lojfer")] = "lojfer/_bin/lojfer"
        build_data["pure_python"] = False
        build_data["tag"] = "cp311-abi3-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
