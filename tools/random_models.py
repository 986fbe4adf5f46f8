#!/usr/bin/env python3
"""Fit random BUGS models by polya's chosen plan, by its fallback samplers and by JAGS, and compare the posteriors.

    tools/random_models.py [--first SEED] [--count N] [--keep DIR]

Each monitored element is compared at five quantiles. A difference counts only if a longer run with other seeds
repeats it. Exits with 1 if any model differs, or if polya fails on one. Needs numpy, and uses `jags` if it is installed.
The program is $POLYA, or else target/release/polya.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True
from model_generator import generate  # noqa: E402
from model_generator.case import Case, dump  # noqa: E402

CHAINS = 2
# Each chain is cut into this many batches, whose means give the Monte Carlo error.
BATCHES = 20
DRAWS = 1000
QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
# A difference of this many standard errors is looked at again, in a run this many times as long.
SUSPECT = 3.5
LONGER = 12
# With 78 degrees of freedom, one comparison in 300,000 passes this by chance.
PROVEN = 5.0
TIMEOUT = 300

# For each element, an array of chains by draws.
Draws = dict[str, np.ndarray]
Sampler = Callable[[Path, Case, int, int], Draws]


class Refused(Exception):
    """A program gave no draws."""


class NoVerdict(Exception):
    """The other sampler cannot judge this model."""


def execute(command: list, folder: Path) -> str:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise Refused(f"no end after {TIMEOUT} s") from None
    if done.returncode != 0:
        raise Refused(done.stderr.strip() or f"status {done.returncode}")
    return done.stderr


def polya(*options: str) -> Sampler:
    program = Path(os.environ.get("POLYA", Path(__file__).parent.parent / "target/release/polya")).resolve()

    def sample(folder: Path, case: Case, draws: int, seed: int) -> Draws:
        settings = f"--chains {CHAINS} --draws {draws} --seed {seed} --threads 1 --out fit --force".split()
        monitors = ["--monitor", ",".join(case.monitors)]
        execute([program, "run", "model.bug", "--data", "data.R", *monitors, *settings, *options], folder)
        tables = [list(csv.reader(path.read_text().splitlines())) for path in sorted(folder.glob("fit/chain-*.csv"))]
        values = np.array([table[1:] for table in tables], float)
        return {name: values[:, :, column] for column, name in enumerate(tables[0][0])}

    return sample


def jags(folder: Path, case: Case, draws: int, seed: int) -> Draws:
    (folder / "jags.bug").write_text(case.text(for_jags=True))
    # JAGS reads no infinite number.
    (folder / "jags-data.R").write_text(dump(case.data, infinity="1.0e+100"))
    lines = ['model in "jags.bug"', 'data in "jags-data.R"', f"compile, nchains({CHAINS})"]
    for chain in range(1, CHAINS + 1):
        generator = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {CHAINS * seed + chain}\n'
        (folder / f"inits-{chain}.R").write_text(dump(case.inits) + generator)
        lines.append(f'parameters in "inits-{chain}.R", chain({chain})')
    lines += ["initialize", "update 500", *(f"monitor {name}" for name in case.monitors), f"update {draws}", "coda *"]
    (folder / "run.cmd").write_text("\n".join([*lines, "exit\n"]))
    (folder / "CODAindex.txt").unlink(missing_ok=True)
    try:
        complaints = execute(["jags", "run.cmd"], folder)
    except Refused as refusal:
        raise NoVerdict(refusal) from None
    if not (folder / "CODAindex.txt").exists():
        raise NoVerdict(complaints)
    chains = np.array([path.read_text().split()[1::2] for path in sorted(folder.glob("CODAchain*.txt"))], float)
    index = map(str.split, (folder / "CODAindex.txt").read_text().splitlines())
    return {name: chains[:, int(first) - 1 : int(last)] for name, first, last in index}


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """The greatest difference of two distribution functions at the quantiles, in standard errors."""
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return np.inf
    greatest = 0.0
    for cut in np.quantile(np.concatenate([a, b]), QUANTILES):
        # JAGS writes six digits, and a cut may fall on a value that is often taken.
        batches = [(x <= cut + 1e-5 * abs(cut)).reshape(len(x) * BATCHES, -1).mean(axis=1) for x in (a, b)]
        variance = sum(means.var(ddof=1) / means.size for means in batches) + a.size**-2.0
        greatest = max(greatest, abs(batches[0].mean() - batches[1].mean()) / variance**0.5)
    return greatest


def differences(ours: Callable[[int, int], Draws], theirs: Callable[[int, int], Draws]) -> list[str]:
    """The elements in which two samplers differ. Each takes a number of draws and a seed."""
    a, b = ours(DRAWS, 1), theirs(DRAWS, 2)
    suspects = [name for name in b if distance(a[name], b[name]) > SUSPECT]
    if not suspects:
        return []
    a, b = ours(LONGER * DRAWS, 3), theirs(LONGER * DRAWS, 4)
    proven = {name: sigmas for name in suspects if (sigmas := distance(a[name], b[name])) > PROVEN}
    # Chains that are held in different modes are no standard to judge by.
    stuck = [name for name in proven if distance(b[name][:1], b[name][1:]) > PROVEN]
    if stuck and len(stuck) == len(proven):
        raise NoVerdict(f"its chains disagree about {', '.join(stuck)}")
    return [
        f"{name} by {sigmas:.1f} standard errors: mean {a[name].mean():.4g} against {b[name].mean():.4g}"
        for name, sigmas in proven.items()
    ]


def compare(seed: int, folder: Path, case: Case, others: dict[str, Sampler], tally: Counter) -> list[str]:
    """What is wrong with one model."""
    faults, chosen = [], cache(partial(polya(), folder, case))
    for side, sampler in others.items():
        try:
            found = differences(chosen, partial(sampler, folder, case))
        except NoVerdict as reason:
            print(f"model {seed} is not judged by {side}: {' '.join(str(reason).split())}", flush=True)
        except Refused as refusal:
            return [*faults, f"polya failed: {refusal}"]
        else:
            tally[side] += 1
            faults += [f"differs from {side} in {difference}" for difference in found]
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=1, help="the first model's seed")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a folder for the files of each model that fails")
    args = parser.parse_args()

    others: dict[str, Sampler] = {"JAGS": jags} if shutil.which("jags") else {}
    others["the fallback samplers"] = polya("--without", "all")
    tally: Counter = Counter()
    failed = 0
    for seed in range(args.first, args.first + args.count):
        case = generate(seed)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "model.bug").write_text(case.text())
            (folder / "data.R").write_text(dump(case.data))
            faults = compare(seed, folder, case, others, tally)
            if faults:
                failed += 1
                print(f"model {seed}", *faults, case.text(), sep="\n", flush=True)
                if args.keep:
                    shutil.copytree(folder, args.keep / str(seed), dirs_exist_ok=True)
    compared = ", ".join(f"{tally[side]} compared with {side}" for side in others)
    print(f"{args.count} models: {compared}; {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
