"""Fits the approximations of `lanes`: python3 scripts/fit.py > src/lanes/coefficients.rs; cargo fmt"""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 70
Function = Callable[[mp.mpf], mp.mpf]


def nodes(lo: float, hi: float, count: int = 70) -> list[mp.mpf]:
    return [lo + (hi - lo) * mp.sin(mp.pi * (i + 0.5) / count / 2) ** 2 for i in range(count)]


def fit(name: str, doc: str, f: Function, xs: list[mp.mpf], top: int, bottom: int = 0) -> None:
    """Least relative squares, reweighted by the last denominator (Sanathanan and Koerner)."""
    ys = [f(x) for x in xs]
    weights = [1 / (1 + abs(x)) ** bottom for x in xs]
    for _ in range(4 if bottom else 1):
        rows = mp.matrix(
            [
                [w * x**k / y for k in range(top + 1)] + [-w * x**k for k in range(1, bottom + 1)]
                for x, y, w in zip(xs, ys, weights)
            ]
        )
        solution = list(mp.lu_solve(rows.T * rows, rows.T * mp.matrix(weights)))
        p, q = solution[: top + 1], [mp.mpf(1)] + solution[top + 1 :]
        weights = [1 / mp.polyval(q[::-1], x) for x in xs]
    error = max(abs(mp.polyval(p[::-1], x) * w / y - 1) for x, y, w in zip(xs, ys, weights))
    print(f"\n/// {doc}; relative error {mp.nstr(error, 1)}.")
    for suffix, values in [("_TOP", p), ("_BOTTOM", q)] if bottom else [("", p)]:
        print(f"pub const {name}{suffix}: [f64; {len(values)}] = {[float(v) for v in values]};")


def stirling(w: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(w)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


print("//! Coefficients, lowest power first. Written by `scripts/fit.py`.")
print("#![allow(clippy::approx_constant)]")
fit(
    "EXP",
    "`(exp(r) - 1 - r) / r^2` for `|r| < ln(2) / 2`",
    lambda r: (mp.expm1(r) - r) / r**2,
    nodes(-0.3466, 0.3466),
    10,
)
fit(
    "TANH",
    "`tanh(r / 2) / r` in `r^2`, for `|r| < ln(2) / 2`",
    lambda z: mp.tanh(mp.sqrt(z) / 2) / mp.sqrt(z),
    nodes(0, 0.1202),
    2,
    2,
)
fit(
    "ATANH",
    "`(2 atanh(s) - 2 s) / s^3` in `s^2`, for `|s| < 0.1716`",
    lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
    nodes(0, 0.02945),
    6,
)
fit(
    "LN_GAMMA",
    "`ln gamma(1 + x) / (x (x - 1))` on 0 to 6",
    lambda x: mp.loggamma(1 + x) / x / (x - 1),
    nodes(0, 6),
    8,
    9,
)
fit("DIGAMMA", "`digamma(1 + x) + 1` on 0 to 6", lambda x: mp.digamma(1 + x) + 1, nodes(0, 6), 8, 8)
fit(
    "LN_GAMMA_TAIL",
    "`x` times the error of Stirling's formula, in `1 / x^2`, for `x > 6`",
    stirling,
    nodes(0, 1 / 36),
    6,
)
fit(
    "DIGAMMA_TAIL",
    "`x^2 (ln x - 1 / (2 x) - digamma(x))` in `1 / x^2`, for `x > 6`",
    lambda w: (-mp.log(w) / 2 - mp.sqrt(w) / 2 - mp.digamma(w**-0.5)) / w,
    nodes(0, 1 / 36),
    6,
)
fit(
    "NORMAL_TAIL",
    "`exp(t^2 / 2) phi(-t)` for `t > 0`",
    lambda t: mp.ncdf(-t) * mp.exp(t * t / 2),
    [4 / v - 4 for v in nodes(0, 1)],
    10,
    11,
)
