"""The terms of a regression, and the rates and risks that are made from them."""

from .builder import OFFSETS, Builder, Simulated


class Predictors(Builder):
    def label(self, size: int) -> Simulated:
        """A latent category for each row, independent or a Markov chain, and sometimes partly known."""
        label = self.latent("z", self.column(lambda: self.random.randint(1, size)), self.random.choice([0, 0, 0.3]))
        if self.chance(0.6):
            self.each_row(f"{label.text} ~ dcat({self.shares(size)}[])")
            return label
        name = label.text.removesuffix("[i]")
        moves, prior = self.name("move", "[1,1]"), self.given("alpha", [2] * size)
        self.add(f"{moves}[k, 1:{size}] ~ ddirch({prior})", f"k in 1:{size}")
        self.add(f"{name}[1] ~ dcat({prior})")
        self.each_row(f"{name}[i] ~ dcat({moves}[{name}[i - 1], ])", 2)
        return label

    def covariate(self) -> str:
        if self.chance(0.1):
            offset = self.random.choice(OFFSETS[1:])
            return f"({self.given('x', self.column(lambda: offset + self.number(-1, 1)))}[i] - {offset})"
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
        mean = self.given("zero", [0, 0.2])
        self.add(f"{name}[j, 1:2] ~ {family.format(mean, precision)}", "j in 1:4")
        if family.startswith("dmt"):
            weight, normal = f"{name}.weight[j]", f"{name}.normal[j, 1:2]"
            self.respell(
                f"{weight} ~ dgamma(3, 3)",
                f"{normal} ~ dmnorm(c(0, 0), {precision})",
                f"{name}[j, 1:2] <- {mean} + {normal} / sqrt({weight})",
            )
        group = self.group()
        return f"{name}[{group}, 1] + {name}[{group}, 2] * {self.covariate()}"

    def mixture(self) -> str:
        size, name = self.random.choice([2, 3]), self.name("level", "[1]")
        self.add(f"{name}[k] ~ dnorm(0.6 * (k - 2), 6)", f"k in 1:{size}")
        return f"{name}[{self.label(size).text}]"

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

    def selection(self) -> str:
        """Variable selection, in which the data may force a variable in or out."""
        size = self.random.randint(2, 6)
        on, slope, each = self.name("on", "[1]"), self.name("b", "[1]"), f"k in 1:{size}"
        self.case.monitors.append(f"{on}[{size}]")
        design = self.given("X", [[self.number(-1, 1) for _ in range(size)] for _ in range(self.rows)])
        forced = [self.random.choice([0, 1, 1, 0.3, 0.6]) for _ in range(size)]
        prior = self.pick(self.probability, lambda: f"{self.given('forced', forced)}[k]")
        self.add(f"{on}[k] ~ dbern({prior})", each)
        if self.chance(0.3):
            precision = self.pick("ifelse({}[k], 2, 30)", "30 - 28 * {}[k]").format(on)
            self.add(f"{slope}[k] ~ dnorm(0, {precision})", each)
            return f"inprod({design}[i, ], {slope})"
        self.add(f"{slope}[k] ~ dnorm(0, 2 * {self.pick('1', self.precision)})", each)
        spelled_out = " + ".join(f"{on}[{k}] * {slope}[{k}] * {design}[i, {k}]" for k in range(1, size + 1))
        return self.pick(f"inprod({design}[i, ], {on} * {slope})", spelled_out)

    def vector(self, *priors: str) -> str:
        """Four unknowns, whose priors may use their counter `k`."""
        name = self.name("w", "[2]")
        self.add(f"{name}[k] ~ {self.pick('dnorm(0.3 * (2 - k), 4)', 'dunif(-1, k / 3)', *priors)}", "k in 1:4")
        return name

    def applied(self, function: str, vector: str) -> str:
        name = self.name(function[0], "[3]")
        self.add(f"{name}[1:4] <- {function}({vector})")
        return name

    def ordering(self) -> str:
        """A function that compares unknowns with each other, or with knots."""
        vector = self.vector("dbin(k / 6, 2)", "dbern(0.4)")

        def element(function: str) -> str:
            return f"{self.applied(function, vector)}[{self.pick(self.group, self.group, '2')}]"

        def knots() -> str:
            return self.given("knots", [-0.8, -0.1, 0.3, 0.9])

        return self.pick(
            lambda: element("sort"),
            lambda: f"{self.real()} * ({element(self.pick('rank', 'order'))} - 2)",
            lambda: f"ifelse({element(self.pick('rank', 'order'))} <= 2, {self.real()}, {self.real()})",
            lambda: f"{self.vector()}[{element(self.pick('rank', 'order'))}]",
            lambda: f"{self.pick('max', 'min')}({vector}) * {self.covariate()}",
            lambda: f"{self.pick('max', 'min')}({vector}[{self.group()}], {self.real()})",
            lambda: f"interp.lin({self.covariate()}, {knots()}, {vector})",
            lambda: f"interp.lin({self.real()} + {self.covariate()}, {knots()}, {vector})",
        )

    def predictor(self) -> str:
        terms = [self.slope, self.slope, self.effect, self.effect, self.correlated_effect, self.mixture, self.switch]
        terms += [self.change_point, self.state, self.recurrence, self.selection, self.ordering, self.ordering]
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

    def varying(self, distribution: str) -> str:
        """An effect for each row, or for each group."""
        name, is_per_row = self.name("f", "[1]"), self.chance(0.3)
        self.add(f"{name}[j] ~ {distribution}", f"j in 1:{self.rows if is_per_row else 4}")
        return f"{name}[{'i' if is_per_row else self.group()}]"

    def concentration(self) -> str:
        """Its long tail makes a funnel with the effects."""
        name = self.name("psi", "")
        self.add(f"{name} ~ " + self.pick("dlnorm(1.5, 1) T(1, )", "dexp(0.1) T(1, )", "dunif(1, 30)", "dpar(1.5, 2)"))
        return name

    def beta_effect(self) -> str:
        mean, size = self.pick("0.5", lambda: f"(0.3 + 0.4 * {self.probability()})"), self.concentration()
        return self.varying(f"dbeta(3 * {size} * {mean}, 3 * {size} * (1 - {mean}))")

    def frailty(self) -> str:
        if self.chance(0.2):
            return self.beta_effect()
        shape = self.pick(self.concentration, self.concentration, "3")
        rate = self.pick(shape, shape, lambda: f"{shape} * {self.positive()}")
        return self.varying(f"dgamma({shape}, {rate})" + self.pick("", "", "", " T(0.4, )", " T(, 2)"))

    def rate(self) -> str:
        if self.chance(0.25):
            return self.pick("{} * {}", "exp(log({}) + log({}))").format(
                self.frailty(), self.pick(self.positive, self.rate)
            )
        return self.linked("log", "exp({})")

    def risk(self) -> str:
        if self.chance(0.2):
            return self.beta_effect()
        return self.linked(
            "logit", "probit", "ilogit({})", "1 / (1 + exp(-{}))", "phi({})", "exp({0}) / (1 + exp({0}))"
        )
