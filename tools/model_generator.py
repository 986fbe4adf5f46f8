"""Random valid BUGS models, with data, that combine the language's features.

Priors are proper and data are few, so that every sampler mixes and an error in any term shows.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

# None is a missing value. A matrix is a list of rows.
Value = float | None | list


@dataclass
class Case:
    statements: list[str] = field(default_factory=list)
    data: dict[str, Value] = field(default_factory=dict)
    # Starting values that JAGS cannot do without.
    inits: dict[str, Value] = field(default_factory=dict)
    monitors: list[str] = field(default_factory=list)

    def text(self) -> str:
        return "model {\n" + "".join(f"  {statement}\n" for statement in self.statements) + "}\n"


def dump(values: dict[str, Value]) -> str:
    """The values in R's dump format."""

    def written(value: Value) -> str:
        if not isinstance(value, list):
            return "NA" if value is None else repr(value)
        if not isinstance(value[0], list):
            return f"c({', '.join(map(written, value))})"
        by_columns = [cell for column in zip(*value) for cell in column]
        return f"structure({written(by_columns)}, .Dim = c({len(value)}, {len(value[0])}))"

    return "".join(f'"{name}" <- {written(value)}\n' for name, value in values.items())


class Generator:
    """Methods add statements to the case, and return an expression. A row's expressions may use its counter `i`."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.case = Case()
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

    def maybe_named(self, expression: str) -> str:
        if self.chance(0.5):
            return f"({expression})"
        name = self.name("m")
        self.each_row(f"{name}[i] <- {expression}")
        return f"{name}[i]"

    def parameter(self, kind: str, *priors: str | Callable[[], str]) -> str:
        if self.shared[kind] and self.chance(0.15):
            return self.random.choice(self.shared[kind])
        prior, name = self.pick(*priors), self.name(kind[:3], "")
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
        return self.pick("{}", "{}", "2 * {}", "pow({}, -2)", "1 / {}", "1 / ({0} * {0})").format(self.positive())

    def shares(self, size: int) -> str:
        name, prior = self.name("share", "[1]"), self.given("alpha", [self.number(1, 3) for _ in range(size)])
        self.add(f"{name}[1:{size}] ~ ddirch({prior})")
        return name

    def label(self, size: int) -> str:
        """A latent category for each row, independent or a Markov chain, and sometimes partly known."""
        name = self.name("z", "[2]")
        if self.chance(0.3):
            self.case.data[name] = self.column(lambda: self.random.randint(1, size), 0.7)
            self.case.data[name][1] = None
        if self.chance(0.6):
            self.each_row(f"{name}[i] ~ dcat({self.shares(size)}[])")
            return f"{name}[i]"
        moves, prior = self.name("move", "[1,1]"), self.given("alpha", [2] * size)
        self.add(f"{moves}[k, 1:{size}] ~ ddirch({prior})", f"k in 1:{size}")
        self.add(f"{name}[1] ~ dcat({prior})")
        self.each_row(f"{name}[i] ~ dcat({moves}[{name}[i - 1], ])", 2)
        return f"{name}[i]"

    def covariate(self) -> str:
        missing = 0.3 if self.chance(0.15) else 0
        name = self.given("x", self.column(lambda: self.number(-1, 1), missing))
        if missing:
            self.case.data[name][0] = 0.5
            self.each_row(f"{name}[i] ~ dnorm({self.real()}, 3)")
        return f"{name}[i]"

    def group(self) -> str:
        return self.given("g", self.column(lambda: self.random.randint(1, 4))) + "[i]"

    def slope(self) -> str:
        shape = self.pick(*["{} * {}"] * 4, "sin({}) * {}", "abs({} - {})", "max({}, {})", "step({} - {})")
        return shape.format(self.real(), self.covariate())

    def effect(self) -> str:
        name = self.name("u", "[1]")
        prior = self.pick("dnorm({}, 2 * {})", "dnorm({}, 2 * {})", "dt({}, 3 * {}, 5)", "dnorm({}, 2 * {}) T(-1, )")
        self.add(f"{name}[j] ~ {prior.format(self.pick('0', self.real), self.precision())}", "j in 1:4")
        return f"{name}[{self.group()}]"

    def correlated_effect(self) -> str:
        name, precision = self.name("v", "[1,2]"), self.given("R", [[3, 1], [1, 2]])
        if self.chance(0.7):
            scale, precision = precision, self.name("Omega", "[1,2]")
            self.add(f"{precision}[1:2, 1:2] ~ dwish({scale}, 9)")
        family = self.pick("dmnorm({}, {})", "dmnorm({}, {})", "dmt({}, {}, 6)")
        self.add(f"{name}[j, 1:2] ~ {family.format(self.given('zero', [0, 0.2]), precision)}", "j in 1:4")
        group = self.group()
        return f"{name}[{group}, 1] + {name}[{group}, 2] * {self.covariate()}"

    def mixture(self) -> str:
        size, name = self.random.choice([2, 3]), self.name("level", "[1]")
        self.add(f"{name}[k] ~ dnorm(0.6 * (k - 2), 6)", f"k in 1:{size}")
        return f"{name}[{self.label(size)}]"

    def switch(self) -> str:
        name, is_per_row = self.name("on"), self.chance(0.5)
        self.case.monitors.append(f"{name}[1]" if is_per_row else name)
        name += "[i]" if is_per_row else ""
        (self.each_row if is_per_row else self.add)(f"{name} ~ dbern({self.pick('0.4', self.probability)})")
        shape = self.pick("{0} * {1}", "ifelse({0}, {1}, 0.2)", "(1 - {0}) * {1} - 0.3 * {0}", "equals({0}, 1) * {1}")
        return shape.format(name, f"{self.real()} * {self.covariate()}")

    def change_point(self) -> str:
        name = self.name("when", "")
        self.add(
            f"{name} ~ " + self.pick(f"dunif(0, {self.rows})", f"dbin(0.5, {self.rows})", f"dpois({self.rows / 2})")
        )
        return f"{self.real()} * step(i - {name})"

    def state(self) -> str:
        name = self.name("s", "[2]")
        self.add(f"{name}[1] ~ dnorm(0, 4)")
        self.each_row(
            f"{name}[i] ~ dnorm({self.pick('0.6', self.probability)} * {name}[i - 1], 4 * {self.positive()})", 2
        )
        return f"{name}[i]"

    def recurrence(self) -> str:
        name, memory, source = self.name("r", f"[{self.rows}]"), self.probability(), self.slope()
        self.add(f"{name}[i] <- 0.1", "i in 1:2")
        shapes = [
            "{0} * {1}[i - 1]",
            "{0} * ({1}[i - 1] - 0.5 * {1}[i - 2])",
            "-{1}[i - 2] * {0}",
            "{0} * sin({1}[i - 1])",
        ]
        self.each_row(f"{name}[i] <- 0.3 * {source} + {self.pick(*shapes).format(memory, name)}", 3)
        return f"{name}[i]"

    def predictor(self) -> str:
        terms = [self.slope, self.slope, self.effect, self.effect, self.correlated_effect, self.mixture, self.switch]
        terms += [self.change_point, self.state, self.recurrence]
        parts = [self.real()] + [self.pick(*terms) for _ in range(self.random.randint(0, 2))]
        return self.maybe_named(" + ".join(parts))

    def linked(self, *links: str) -> str:
        """The predictor under an inverse link, or a link on the left of its own statement."""
        link, predictor = self.pick(*links), self.predictor()
        if "{" in link:
            return self.maybe_named(link.format(predictor))
        name = self.name("p")
        self.each_row(f"{link}({name}[i]) <- {predictor}")
        return f"{name}[i]"

    def rate(self) -> str:
        return self.linked("log", "exp({})")

    def risk(self) -> str:
        return self.linked(
            "logit", "probit", "ilogit({})", "1 / (1 + exp(-{}))", "phi({})", "exp({0}) / (1 + exp({0}))"
        )

    def observe(self, distribution: str, draw: Callable[[], float]) -> list:
        values = self.column(draw, 0.2 if self.chance(0.3) else 0)
        values[0] = draw()
        self.each_row(f"{self.given('y', values)}[i] ~ {distribution}")
        return values

    def measurements(self) -> None:
        shapes = [*["dnorm({}, {})"] * 5, "dt({}, {}, 4)", "ddexp({}, {})", "dlogis({}, {})", "dnorm({}, {}) T(-2, 3)"]
        self.observe(self.pick(*shapes).format(self.predictor(), self.precision()), lambda: self.number(-1.5, 2))

    def durations(self) -> None:
        shapes = ["dexp({})", "dgamma({1}, {0})", "dweib({1}, {0})", "dlnorm(log({}), {})", "dexp({}) T(0.1, )"]
        shape = self.pick(*shapes)
        self.observe(
            shape.format(self.rate(), self.positive() if shape.count("{") > 1 else ""), lambda: self.number(0.2, 2.5)
        )

    def counts(self) -> None:
        distribution = self.pick(
            lambda: f"dpois({self.rate()})",
            lambda: f"dpois({self.positive()} * (1 + i / 10))",
            lambda: f"dpois({self.rate()}) T(, 4)",
            lambda: f"dbin({self.risk()}, 4)",
            lambda: f"dbin({self.probability()}, 4)",
            lambda: f"dnegbin({self.risk()}, 2)",
        )
        self.observe(distribution, lambda: self.random.randint(0, 3))

    def events(self) -> None:
        self.observe(self.pick("dbern({})", "dbin({}, 1)").format(self.risk()), lambda: self.random.randint(0, 1))

    def thinned_counts(self) -> None:
        """Presence or abundance, seen with error."""
        name = self.name("n", "[1]")
        self.case.inits[name] = [1] * self.rows
        self.each_row(f"{name}[i] ~ " + self.pick(lambda: f"dbern({self.risk()})", lambda: f"dpois({self.positive()})"))
        shape = self.pick("dbin({1}, {0}[i])", "dbern({1} * step({0}[i] - 1))", "dpois({0}[i] * {1} + 0.01)")
        self.observe(shape.format(name, self.probability()), lambda: self.random.randint(0, 1))

    def censored_times(self) -> None:
        times = self.column(lambda: self.number(0.2, 1.4), 0.4)
        times[:2] = [0.7, None]
        name = self.given("t", times)
        self.case.monitors.append(f"{name}[2]")
        self.case.inits[name] = [2 if time is None else None for time in times]
        shape = self.pick("dexp({})", "dweib(1.5, {})", "dnorm({}, 1)", "dlnorm(0, {})", "dgamma(2, {})")
        self.each_row(f"{name}[i] ~ {shape.format(self.pick(self.rate, self.positive))}")
        cuts = self.pick("1.5", lambda: self.given("cuts", [1.5, 2.5]))
        self.each_row(f"{self.given('late', [int(time is None) for time in times])}[i] ~ dinterval({name}[i], {cuts})")

    def split_total(self) -> None:
        parts = [self.name("part", "") for _ in range(2)]
        for part in parts:
            self.add(f"{part} ~ dpois(2 * {self.positive()})")
            self.case.inits[part] = 3
        self.add(f"{self.given('total', 6)} ~ dsum({parts[0]}, {parts[1]})")

    def topics(self) -> None:
        size, words = 3, self.random.choice([4, 40])
        topic, own, label = self.name("topic", "[1,1]"), self.name("own", "[1,1]"), self.name("z", "[1]")
        prior = self.given("beta", [[1.5 if word % size == k else 0.5 for word in range(words)] for k in range(size)])
        self.add(f"{topic}[k, 1:{words}] ~ ddirch({prior}[k, ])", f"k in 1:{size}")
        if self.chance(0.5):
            concentration = f"{self.given('alpha', [1, 2, 1.5])} * {self.pick('1', self.positive)}"
            self.add(f"{own}[j, 1:{size}] ~ ddirch({concentration})", "j in 1:4")
        else:
            logit, weight = self.name("eta"), self.name("w")
            self.add(
                f"for (k in 1:{size}) {{ {logit}[j, k] ~ dnorm(k * {self.real()}, {self.precision()}) }}", "j in 1:4"
            )
            self.add(f"for (k in 1:{size}) {{ {weight}[j, k] <- exp({logit}[j, k]) }}", "j in 1:4")
            self.add(f"{own}[j, 1:{size}] <- {weight}[j, ] / sum({weight}[j, ])", "j in 1:4")
        self.each_row(f"{label}[i] ~ dcat({own}[{self.group()}, ])")
        for _ in range(self.random.choice([1, 1, 2])):
            self.observe(f"dcat({topic}[{label}[i], ])", lambda: self.random.randint(1, 4))


def generate(seed: int) -> Case:
    generator = Generator(seed)
    kinds = [generator.measurements] * 4 + [generator.durations, generator.counts, generator.counts, generator.events]
    kinds += [generator.thinned_counts, generator.censored_times, generator.split_total, generator.topics]
    for _ in range(generator.random.choice([1, 1, 2])):
        generator.random.choice(kinds)()
    generator.random.shuffle(generator.case.statements)
    return generator.case
