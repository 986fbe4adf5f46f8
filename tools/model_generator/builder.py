"""Names, statements, data and parameters, from which the other modules build a model."""

import random
from collections.abc import Callable
from typing import NamedTuple

from .case import Case, Value

# None, a year, a Julian date and a Unix time.
OFFSETS = [0, 2000, 2459000, 1700000000]


class Simulated(NamedTuple):
    """An expression, and its value in each row of one simulation. Data made from the values are possible."""

    text: str
    values: list


class Builder:
    """Methods add statements to the case, and return an expression. A row's expressions may use its counter `i`."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.case = Case()
        # One odd prior sends a whole model to NUTS, so every fifth model keeps to those with exact updates.
        self.is_conjugate = seed % 5 == 0
        self.names = 0
        self.rows = self.random.choice([3, 6, 10, 16, 30])
        self.shared: dict[str, list[str]] = {"real": [], "positive": [], "probability": []}

    def pick(self, *options: str | Callable[[], str]) -> str:
        option = self.random.choice(options)
        return option if isinstance(option, str) else option()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def number(self, low: float, high: float) -> float:
        return round(self.random.uniform(low, high), 2)

    def name(self, stem: str, monitored: str | None = None) -> str:
        """A new name. `monitored` is the subscript of the part to compare."""
        self.names += 1
        if monitored is not None:
            self.case.monitors.append(f"{stem}{self.names}{monitored}")
        return f"{stem}{self.names}"

    def add(self, statement: str, over: str | None = None) -> None:
        self.case.statements.append(f"for ({over}) {{ {statement} }}" if over else statement)

    def each_row(self, statement: str, first: int = 1) -> None:
        self.add(statement, f"i in {first}:{self.rows}")

    def given(self, stem: str, value: Value) -> str:
        name = self.name(stem)
        self.case.data[name] = value
        return name

    def column(self, draw: Callable[[], float], missing: float = 0) -> list:
        return [None if self.chance(missing) else draw() for _ in range(self.rows)]

    def latent(self, stem: str, values: list, known: float = 0) -> Simulated:
        """A name for an unknown in each row. The data give some rows, but not the second, which is compared."""
        name = self.name(stem, "[2]")
        seen = [row != 1 and self.chance(known) for row in range(self.rows)]
        if any(seen):
            self.case.data[name] = [value if is_seen else None for value, is_seen in zip(values, seen)]
        self.case.inits[name] = [None if is_seen else value for value, is_seen in zip(values, seen)]
        return Simulated(f"{name}[i]", values)

    def response(self, distribution: str, values: list) -> None:
        """Observes the values, or most of them."""
        missing = 0.2 if self.chance(0.3) else 0
        values = values[:1] + [None if self.chance(missing) else value for value in values[1:]]
        name = self.given("y", values)
        self.each_row(f"{name}[i] ~ {distribution}")
        if None in values:
            self.case.monitors.append(f"{name}[{values.index(None) + 1}]")

    def observe(self, distribution: str, draw: Callable[[], float]) -> None:
        self.response(distribution, self.column(draw))

    def respell(self, *statements: str) -> None:
        """Gives JAGS these statements in place of the body of the last loop."""
        last = self.case.statements[-1]
        self.case.respelled[last] = f"{last[: last.index('{')]}{{ {' '.join(statements)} }}"

    def maybe_named(self, expression: str) -> str:
        if self.chance(0.5):
            return f"({expression})"
        name = self.name("m")
        self.each_row(f"{name}[i] <- {expression}")
        return f"{name}[i]"

    def parameter(self, kind: str, *priors: str | Callable[[], str]) -> str:
        """The first prior is the conjugate one."""
        if self.shared[kind] and self.chance(0.15):
            return self.random.choice(self.shared[kind])
        prior, name = self.pick(*(priors[:1] if self.is_conjugate else priors)), self.name(kind[:3], "")
        self.add(f"{name} ~ {prior}")
        self.shared[kind].append(name)
        return name

    def real(self) -> str:
        mean, precision = self.number(-0.5, 0.5), self.number(2, 6)
        normal = f"dnorm({mean}, {precision})"
        others = [f"dt({mean}, {precision}, 6)", f"ddexp({mean}, 3)", f"dlogis({mean}, 4)", "dunif(-1, 1.2)"]
        truncated = [f"{normal} T(-0.3, )", f"{normal} T(-1, 0.7)", lambda: f"dnorm({self.real()}, 2) T(, 1)"]
        nested = [lambda: f"dnorm({self.real()}, 4)", lambda: f"dnorm(0, 2 * {self.positive()})"]
        return self.parameter("real", *[normal] * 12, *others, *truncated, *nested)

    def positive(self) -> str:
        gamma = f"dgamma({self.number(3, 6)}, {self.number(2, 4)})"
        others = ["dlnorm(0, 4)", "dunif(0.3, 2)", "dweib(3, 1)", "dchisqr(4) T(0.3, )", "dpar(4, 0.6)"]
        truncated = ["dnorm(1, 3) T(0.2, )", "dt(0, 1, 4) T(0.3, 3)", "dexp(1) T(0.3, )", f"{gamma} T(0.5, 2)"]
        nested = [lambda: f"dgamma(5, 3 * {self.positive()})", lambda: f"dunif(0.3, 0.6 + {self.positive()})"]
        return self.parameter("positive", *[gamma] * 10, *others, *truncated, *nested)

    def probability(self) -> str:
        if self.chance(0.15):
            return f"ilogit({self.real()})"
        beta = f"dbeta({self.number(1, 4)}, {self.number(1, 4)})"

        def nested() -> str:
            return f"dbeta(1 + {self.positive()}, 2)"

        return self.parameter(
            "probability", beta, beta, beta, "dunif(0, 1)", "dunif(0.2, 0.9)", f"{beta} T(0.3, )", nested
        )

    def precision(self) -> str:
        shapes = ["{}", "{}", "2 * {}", "pow({}, -2)", "1 / {}", "1 / ({0} * {0})"]
        return self.pick(*(shapes[:3] if self.is_conjugate else shapes)).format(self.positive())

    def shares(self, size: int) -> str:
        name, prior = self.name("share", "[1]"), self.given("alpha", [self.number(1, 3) for _ in range(size)])
        self.add(f"{name}[1:{size}] ~ ddirch({prior})")
        return name

    def near(self, offset: int) -> str:
        """A parameter close to a large number. JAGS writes six digits, so the difference is what is compared."""
        name = self.name("far")
        self.add(f"{name} ~ " + self.pick(f"dnorm({offset}, 3)", f"dunif({offset - 1}, {offset + 1})"))
        self.add(f"{self.name('excess', '')} <- {name} - {offset}")
        return name
