"""Builds the extension, the two binaries and the browser's engine for a wheel that runs on other processors."""

import json
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# `lojfer-torch` takes these from the torch package, on which the wheel depends.
TORCH_LIBRARIES = {"libtorch.so", "libtorch_cpu.so", "libc10.so"}


def audit(files: dict[str, str], plain_tag: str) -> dict[str, Any]:
    """What auditwheel finds that these files need of a system."""
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, f"lojfer-0-cp311-abi3-{plain_tag}.whl")
        with zipfile.ZipFile(wheel, "w") as archive:
            for source, name in files.items():
                archive.write(source, name)
            archive.writestr("lojfer-0.dist-info/RECORD", "".join(f"{name},,\n" for name in files.values()))
        command = [sys.executable, "-m", "auditwheel", "show", "--json", str(wheel)]
        return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def macos_tag(python_platform: str, machine: str) -> str:
    """From Python's `macosx-15.5-arm64`. Python may be universal, but Cargo builds for this machine alone."""
    major, minor, *_ = map(int, f"{python_platform.split('-')[1]}.0".split("."))
    # Arm came with macOS 11, and from then on pip accepts no minor version but 0.
    if major >= 11 or machine == "arm64":
        major, minor = max(major, 11), 0
    return f"macosx_{major}_{minor}_{machine}"


def platform_tag(files: dict[str, str]) -> str:
    """On Linux, the oldest manylinux whose C and C++ libraries have every symbol that the files use."""
    if sys.platform == "darwin":
        return macos_tag(sysconfig.get_platform(), platform.machine())
    plain_tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    if sys.platform != "linux":
        return plain_tag
    needs = audit(files, plain_tag)
    if others := set(needs["external_libs"]) - TORCH_LIBRARIES:
        print(f"the wheel gets no manylinux tag, because it needs {', '.join(sorted(others))}", file=sys.stderr)
        return plain_tag
    return str(needs["sym_tag"])


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("to work in a checkout, use `./run python`")
        root = Path(self.root)
        target = Path(os.environ.get("CARGO_TARGET_DIR", root / "target")).absolute() / "wheel"
        # Some small processors of the last ten years have no AVX. The network's kernels are chosen at run time.
        flags = ["-C strip=symbols"]
        if platform.machine() == "x86_64":
            flags.append("-C target-cpu=x86-64-v2")
        variables = {"RUSTFLAGS": " ".join(flags), "LOJFER_RELOCATABLE": "1", "CARGO_TARGET_DIR": str(target)}
        build = ["cargo", "build", "--release", "--locked", "-p", "lojfer-cli", "-p", "lojfer-py"]
        for command in (["bash", "run", "setup"], build):
            subprocess.run(command, cwd=root, env=os.environ | variables, check=True)

        library = target / "release" / ("liblojfer_py.dylib" if sys.platform == "darwin" else "liblojfer_py.so")
        files = {str(library): "lojfer/_native.abi3.so"}
        for binary in ("lojfer", "lojfer-torch"):
            files[str(target / "release" / binary)] = f"lojfer/_bin/{binary}"
        modules = target / "modules"
        subprocess.run(["bash", "crates/page/build-modules", str(modules)], cwd=root, check=True)
        build_data["force_include"].update({str(path): f"lojfer/_bin/{path.name}" for path in modules.glob("*.wasm")})
        build_data["force_include"].update(files)
        build_data["pure_python"] = False
        build_data["tag"] = f"cp311-abi3-{platform_tag(files)}"
