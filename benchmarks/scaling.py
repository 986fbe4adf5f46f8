#!/usr/bin/env python3
"""Measure how compile time, memory and the time of a sweep grow with a model's data.

Each argument is a folder of cases at one size, and each case is a folder with `model.bug` and `data.*`. Times are CPU
seconds on one thread. One chain is warmed up and stored; a sweep is timed as the difference between resuming it for one
draw and for many. The memory is the peak of any of these runs.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path


def measure(command: list[str]) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(program: Path, case: Path, seconds: float) -> str:
    inputs = [str(case / "model.bug"), *(f"--data={path}" for path in sorted(case.glob("data.*")))]
    compiling, _ = measure([str(program), "explain", *inputs])
    monitors = json.loads((case / "case.json").read_text())["monitor"] if (case / "case.json").exists() else []
    with tempfile.TemporaryDirectory() as scratch:
        run = [str(program), "run", *inputs, "--chains=1", "--threads=1", "--seed=1", f"--out={scratch}/fit"]
        _, megabytes = measure([*run, "--draws=4", *(f"--monitor={name}" for name in monitors)])
        resume = [str(program), "resume", f"{scratch}/fit", "--threads=1"]
        draws, sweeps = 5, 50
        short, _ = measure([*resume, f"--draws={draws}"])
        while True:
            draws += sweeps
            long, peak = measure([*resume, f"--draws={draws}"])
            # The difference must stand clear of the noise in the short run's time.
            wanted = max(seconds, 2 * short)
            if long - short >= wanted:
                return f"{compiling:10.2f}{max(megabytes, peak):8.0f}{1000 * (long - short) / sweeps:10.2f}"
            sweeps = int(sweeps * min(20, 1.3 * wanted / max(long - short, 0.01)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", type=Path, nargs="+")
    parser.add_argument("--polya", type=Path, default=Path("target/release/polya"))
    parser.add_argument("--only", action="append")
    parser.add_argument("--seconds", type=float, default=2, help="the least time that the timed sweeps take")
    arguments = parser.parse_args()
    print(f"{'':44}{'compile s':>10}{'MB':>8}{'sweep ms':>10}")
    for name in arguments.only or sorted(path.parent.name for path in arguments.sizes[0].glob("*/model.bug")):
        for size in arguments.sizes:
            figures = row(arguments.polya, size / name, arguments.seconds)
            print(f"{name:20}{size!s:24}{figures}", flush=True)


if __name__ == "__main__":
    main()
