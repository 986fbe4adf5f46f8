"""Makes clean.csv and noisy.csv; given an optimum.csv of denoise.bug, draws all three as pictures.svg."""

import csv
import math
import random
import sys
from pathlib import Path

HERE = Path(__file__).parent
SIDE = 40
FLIP = 0.1

Picture = list[list[int]]


def is_black(row: int, column: int) -> bool:
    ring = 6 < math.hypot(row - 14, column - 14) < 11.5
    block = 24 <= row < 37 and 22 <= column < 37
    bar = 30 <= row < 35 and 4 <= column < 17
    return ring or block or bar


def drawn(picture: Picture, left: int) -> str:
    cells = (f"M{left + j} {i}h1v1h-1z" for i, row in enumerate(picture) for j, pixel in enumerate(row) if pixel == 2)
    return f'<rect x="{left}" width="{SIDE}" height="{SIDE}" fill="#eee"/><path d="{"".join(cells)}"/>'


def main() -> None:
    noise = random.Random(1)
    clean = [[1 + is_black(row, column) for column in range(SIDE)] for row in range(SIDE)]
    noisy = [[3 - pixel if noise.random() < FLIP else pixel for pixel in row] for row in clean]
    for name, picture in [("clean", clean), ("noisy", noisy)]:
        (HERE / f"{name}.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in picture))
    if len(sys.argv) > 1:
        [mode] = csv.DictReader(Path(sys.argv[1]).read_text().splitlines())
        found = [[int(mode[f"pixel[{i + 1},{j + 1}]"]) for j in range(SIDE)] for i in range(SIDE)]
        panels = "".join(drawn(picture, at * (SIDE + 2)) for at, picture in enumerate([clean, noisy, found]))
        box = f'viewBox="0 0 {3 * SIDE + 4} {SIDE}" width="620" shape-rendering="crispEdges"'
        (HERE / "pictures.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {box}>{panels}</svg>\n')


if __name__ == "__main__":
    main()
