"""Lojfer's speed on a GPU, beside PyTorch's on the same card. It takes about eight minutes.

`./run python python/gpu_benchmarks.py [--device cuda:0] [--sparse-minutes 4]`
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import lojfer
from lojfer import nn

# The sizes at which `lojfer doctor` measures a GPU, and the processor.
GPU_SIZES = {"blocks": 10, "channels": 128, "batch": 1024}
CPU_SIZES = {"blocks": 4, "channels": 32, "batch": 64}
WARM_UP_CALLS = 5
MATCH_MOVETIME = 10


def command(*words: str) -> dict[str, Any]:
    done = subprocess.run([sys.executable, "-m", "lojfer", *words, "--json"], stdout=subprocess.PIPE, check=False)
    if not done.stdout:
        sys.exit(done.returncode)
    return dict(json.loads(done.stdout))


def calls_per_second(call: Callable[[], object], device: torch.device, seconds: float) -> float:
    def synchronise() -> None:
        torch.zeros(1, device=device).item()

    for _ in range(WARM_UP_CALLS):
        call()
    synchronise()
    began = time.perf_counter()
    calls = 0
    while time.perf_counter() - began < seconds:
        call()
        calls += 1
    synchronise()
    return calls / (time.perf_counter() - began)


def pytorch_rates(device: torch.device, sizes: dict[str, int], seconds: float) -> tuple[float, float]:
    """The positions a second of a bare forward pass and of a bare training step, on data that is on the device."""
    torch.backends.cudnn.benchmark = True
    is_gpu = device.type != "cpu"
    model = nn.ResNet(blocks=sizes["blocks"], channels=sizes["channels"]).to(device)
    for parameter in model.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    planes = torch.from_numpy(lojfer.encode([lojfer.Board()] * sizes["batch"])["planes"]).to(device)
    planes = planes.contiguous(memory_format=torch.channels_last)
    labels = torch.zeros(sizes["batch"], dtype=torch.int64, device=device)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss = torch.stack([torch.nn.functional.cross_entropy(logits, labels) for logits in model(planes)]).sum()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()

    steps = calls_per_second(step, device, seconds)
    dtype = torch.float16 if is_gpu else torch.float32
    model.eval().to(dtype)
    inputs = planes.to(dtype)
    with torch.inference_mode():
        passes = calls_per_second(lambda: model(inputs), device, seconds)
    return passes * sizes["batch"], steps * sizes["batch"]


def utilisation_while_training(device: torch.device, folder: Path, minutes: float) -> float:
    """The median of the card's utilisation in per cent, over the second half of a `resnet-gpu` run."""
    query = ["nvidia-smi", f"--id={device.index or 0}", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    with subprocess.Popen([*query, "--loop-ms=200"], stdout=subprocess.PIPE, text=True) as meter:
        try:
            devices = {"inference.device": str(device), "training.device": str(device)}
            lojfer.train("resnet-gpu", folder, minutes=minutes, overrides={**devices, "replay.min_positions": 5000})
        finally:
            meter.terminate()
        readings = [float(line) for line in meter.communicate()[0].split()]
    return statistics.median(readings[len(readings) // 2 :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--seconds", type=float, default=3, help="the length of each measurement of a rate")
    parser.add_argument("--resnet-minutes", type=float, default=1)
    parser.add_argument("--sparse-minutes", type=float, default=4)
    parser.add_argument("--games", type=int, default=200)
    arguments = parser.parse_args()

    doctor = command("doctor", f"--device={arguments.device}", f"--seconds={arguments.seconds}")
    print(f"{doctor['device']}: {doctor['card']}")
    failures = [f"{check['name']}: {check['detail']}" for check in doctor["checks"] if not check["ok"]]
    if failures:
        sys.exit("\n".join(failures))
    for name, rate in doctor["rates"].items():
        print(f"{name.replace('_', ' ')}: {rate:,.0f}")

    device = torch.device(doctor["device"])
    sizes = CPU_SIZES if device.type == "cpu" else GPU_SIZES
    resnet = f"resnet_{sizes['blocks']}x{sizes['channels']}"
    forward, step = pytorch_rates(device, sizes, arguments.seconds)
    print(f"self-play: {doctor['rates'][f'{resnet}_selfplay_per_second'] / forward:.0%} of PyTorch's {forward:,.0f}")
    print(f"training: {doctor['rates'][f'{resnet}_samples_per_second'] / step:.0%} of PyTorch's {step:,.0f}")

    with tempfile.TemporaryDirectory() as folder:
        if device.type == "cuda":
            torch.cuda.empty_cache()
            busy = utilisation_while_training(device, Path(folder, "resnet"), arguments.resnet_minutes)
            print(f"the card is {busy:.0f}% busy in resnet-gpu")
        run = lojfer.train(out=Path(folder, "sparse"), minutes=arguments.sparse_minutes)
        result = lojfer.match(run["run"], "default", arguments.games, movetime=MATCH_MOVETIME)
        print(
            f"{arguments.sparse_minutes:g} minutes and {run['metrics']['positions']:,} positions against the built-in"
            f" network: {result.elo:+.0f} ± {result.elo_error:.0f} Elo over {arguments.games} games"
        )


if __name__ == "__main__":
    main()
