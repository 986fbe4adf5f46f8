"""Exact values for the tests: python3 scripts/reference.py > tests/math/reference.txt"""

import mpmath as mp

mp.mp.dps = 60


def row(name: str, arguments: list[float], *values: mp.mpf) -> None:
    print(name, *arguments, "=", *[float(value) for value in values])


def tails(lower: mp.mpf, upper: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
    return (mp.log(lower), mp.log1p(-lower)) if lower < upper else (mp.log1p(-upper), mp.log(upper))


for x in [1e-300, 1e-8, 0.3, 1, 1.4616, 2.5, 5.999, 6.001, 9.9, 37.5, 1e7, 1e200]:
    row("gamma", [x], mp.loggamma(x), mp.digamma(x))
for x in [-2.5, 1e-8, 0.3, 9.9, 37.5, 1e7]:
    row("trigamma", [x], mp.psi(1, x))
for x in [-1e12, -1e4, -38.5, -30.1, -29.9, -7.3, -1, -1e-9, 0, 0.4, 0.6, 3, 8.7, 21.3, 37.1]:
    row("phi", [x], tails(mp.ncdf(x), mp.ncdf(-x))[0], mp.npdf(x) / mp.ncdf(x))
for a, b in [(1e-9, 3), (0.5, 0.5), (3, 1e12), (12, 40), (1e9, 1e10)]:
    row("ln_beta", [a, b], mp.log(mp.beta(a, b)))
for a in [1e-10, 0.001, 0.7, 4.5, 3000]:
    for x in [1e-200, 0.01, 1.4, 1.6, 5, 2990, 3100, 1e6]:
        row("incomplete_gamma", [a, x], *tails(*[mp.gammainc(a, *ends, regularized=True) for ends in [(0, x), (x,)]]))
for a, b in [(0.001, 0.001), (0.5, 40), (3, 2), (700, 300), (2000, 0.5)]:
    for x in [2**-40, 0.125, 0.6875, 0.9990234375, 1 - 2**-40]:
        sides = [mp.betainc(p, q, 0, t, regularized=True) for p, q, t in [(a, b, x), (b, a, 1 - x)]]
        row("incomplete_beta", [a, b, x], *tails(*sides))
for v, x in [(0, 1e-200), (0, 1), (0.5, 2), (-1.3, 1e-9), (0.01, 1e-30), (7.7, 0.3), (300, 5), (2, 1e8), (40, 45)]:
    k = mp.besselk(v, x)
    by_order = (mp.log(mp.besselk(v + mp.mpf("1e-20"), x)) - mp.log(mp.besselk(v - mp.mpf("1e-20"), x))) / 2e-20
    row("bessel", [v, x], mp.log(k), by_order, mp.mpf(v) / x - mp.besselk(mp.mpf(v) + 1, x) / k)
