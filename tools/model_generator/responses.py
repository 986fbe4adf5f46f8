"""Data that are possible whatever the unknowns are."""

from .builder import OFFSETS
from .predictors import Predictors


def measurements(model: Predictors) -> None:
    shapes = [*["dnorm({}, {})"] * 5, "dt({}, {}, 4)", "ddexp({}, {})", "dlogis({}, {})", "dnorm({}, {}) T(-2, 3)"]
    shapes = shapes[:1] if model.is_conjugate else shapes
    precision = model.precision() + (f" * {model.frailty()}" if model.chance(0.2) else "")
    model.observe(model.pick(*shapes).format(model.predictor(), precision), lambda: model.number(-1.5, 2))


def placings(model: Predictors) -> None:
    """Measurements whose mean is chosen by a place among unknowns."""
    place = f"{model.applied(model.pick('rank', 'order'), model.vector())}[{model.group()}]"
    mean = model.pick(
        lambda: f"ifelse({place} {model.pick('== 1', '<= 2', '> 3')}, {model.real()}, {model.real()})",
        lambda: f"{model.real()} + {model.real()} * equals({place}, 2)",
        lambda: f"{model.vector()}[{place}]",
    )
    model.observe(f"dnorm({mean}, {model.precision()})", lambda: model.number(-1.5, 2))


def dates(model: Predictors) -> None:
    """Measurements far from zero, whose sums of squares lose their digits unless they are centred."""
    offset = model.random.choice(OFFSETS[1:])
    mean = model.pick(
        lambda: model.near(offset),
        lambda: f"{model.near(offset)} + {model.effect()}",
        lambda: f"{offset} + {model.predictor()}",
    )
    shape = model.pick(*["dnorm({}, {})"] * 3, "dt({}, {}, 4)", "ddexp({}, {})")
    model.observe(shape.format(mean, model.precision()), lambda: offset + model.number(-1.5, 2))


def grades(model: Predictors) -> None:
    """Ordered categories. JAGS is given the differences of the cdf, since its `dordered.logit` needs another module."""

    def sorted_cuts() -> str:
        # Two cuts cannot pass each other, so they have one prior, and are compared only when sorted.
        name = model.name("w")
        model.add(f"{name}[k] ~ dnorm(0, 0.5)", "k in 1:4")
        model.case.inits[name] = [-1, 0, 1, 2]
        return model.applied("sort", name)

    cuts = model.pick(sorted_cuts, lambda: model.given("cuts", [-1, -0.2, 0.4, 1.5]))
    if model.chance(0.3):
        shifted, label = model.name("cuts"), model.label(2).text
        model.each_row(f"{shifted}[i, 1:4] <- {cuts} * {label}")
        cut, cuts = f"{shifted}[i, k]", f"{shifted}[i, ]"
    else:
        cut = f"{cuts}[k]"
    mean, grade = model.predictor(), model.given("y", model.column(lambda: model.random.randint(1, 5)))
    model.each_row(f"{grade}[i] ~ dordered.logit({mean}, {cuts})")
    cdf = model.name("cdf")
    model.respell(
        f"for (k in 1:4) {{ {cdf}[i, k] <- ilogit({cut} - {mean}) }}",
        f"{grade}[i] ~ dcat(c({cdf}[i, ], 1) - c(0, {cdf}[i, ]))",
    )


def durations(model: Predictors) -> None:
    shapes = ["dexp({})", "dgamma({1}, {0})", "dweib({1}, {0})", "dlnorm(log({}), {})", "dexp({}) T(0.1, )"]
    shape = model.pick(*shapes)
    model.observe(
        shape.format(model.rate(), model.positive() if shape.count("{") > 1 else ""), lambda: model.number(0.2, 2.5)
    )


def counts(model: Predictors) -> None:
    distribution = model.pick(
        lambda: f"dpois({model.rate()})",
        lambda: f"dpois({model.positive()} * (1 + i / 10))",
        lambda: f"dpois({model.rate()}) T(, 4)",
        lambda: f"dbin({model.risk()}, 4)",
        lambda: f"dbin({model.probability()}, 4)",
        lambda: f"dnegbin({model.risk()}, 2)",
    )
    model.observe(distribution, lambda: model.random.randint(0, 3))


def events(model: Predictors) -> None:
    model.observe(model.pick("dbern({})", "dbin({}, 1)").format(model.risk()), lambda: model.random.randint(0, 1))


def topics(model: Predictors) -> None:
    size, words = 3, model.random.choice([4, 40])
    topic, own, label = model.name("topic", "[1,1]"), model.name("own", "[1,1]"), model.name("z", "[1]")
    prior = model.given("beta", [[1.5 if word % size == k else 0.5 for word in range(words)] for k in range(size)])
    model.add(f"{topic}[k, 1:{words}] ~ ddirch({prior}[k, ])", f"k in 1:{size}")
    if model.chance(0.5):
        concentration = f"{model.given('alpha', [1, 2, 1.5])} * {model.pick('1', model.positive)}"
        model.add(f"{own}[j, 1:{size}] ~ ddirch({concentration})", "j in 1:4")
    else:
        logit, weight = model.name("eta"), model.name("w")
        model.add(
            f"for (k in 1:{size}) {{ {logit}[j, k] ~ dnorm(k * {model.real()}, {model.precision()}) }}", "j in 1:4"
        )
        model.add(f"for (k in 1:{size}) {{ {weight}[j, k] <- exp({logit}[j, k]) }}", "j in 1:4")
        model.add(f"{own}[j, 1:{size}] <- {weight}[j, ] / sum({weight}[j, ])", "j in 1:4")
    model.each_row(f"{label}[i] ~ dcat({own}[{model.group()}, ])")
    for _ in range(model.random.choice([1, 1, 2])):
        model.observe(f"dcat({topic}[{label}[i], ])", lambda: model.random.randint(1, 4))
