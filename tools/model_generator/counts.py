"""Counts, seen and hidden, whose probabilities and rates may be exactly 0 or 1."""

from . import edges
from .builder import Simulated
from .predictors import Predictors


def poisson(model: Predictors, rate: Simulated) -> Simulated:
    """The distribution, and draws from its support."""
    return Simulated(f"dpois({rate.text})", [model.random.randint(0, 3) if value else 0 for value in rate.values])


def binomial(model: Predictors, probability: Simulated, size: Simulated) -> Simulated:
    values = [sum(model.chance(p) for _ in range(n)) for p, n in zip(probability.values, size.values)]
    return Simulated(f"dbin({probability.text}, {size.text})", values)


def sizes(model: Predictors) -> Simulated:
    values = model.column(lambda: model.random.randint(0, 4))
    return Simulated(f"{model.given('size', values)}[i]", values)


def count_distribution(model: Predictors) -> Simulated:
    if model.chance(0.3):
        return binomial(model, edges.probability(model), sizes(model))
    if model.chance(0.15):
        switch = edges.gate(model)
        text = f"dnegbin(1 / (1 + {switch.text} * {model.positive()}), 2)"
        return Simulated(text, poisson(model, switch).values)
    text, values = poisson(model, edges.rate(model))
    return Simulated(text + model.pick("", "", "", "", " T(, 5)"), values)


def cell(model: Predictors) -> Simulated:
    """One of three multinomial counts. JAGS is given a series of binomials."""
    weights = [model.random.choice([0, 1, 1]), model.random.choice([0, 2, 2]), 1]
    shares = model.given("weights", weights)
    if model.chance(0.6):
        fixed, shares = shares, model.name("weights")
        model.add(f"{shares}[1:3] <- {fixed} * {model.shares(3)}")
    total, name = model.random.randint(1, 5), model.name("cells", "[2,1]")
    draws = [model.random.choices(range(3), weights, k=total) for _ in range(model.rows)]
    model.case.inits[name] = [[row.count(0), row.count(1), None] for row in draws]
    model.each_row(f"{name}[i, 1:3] ~ dmulti({shares}, {total})")
    model.respell(
        f"{name}[i, 1] ~ dbin({shares}[1] / sum({shares}), {total})",
        f"{name}[i, 2] ~ dbin({shares}[2] / sum({shares}[2:3]), {total} - {name}[i, 1])",
        f"{name}[i, 3] <- {total} - {name}[i, 1] - {name}[i, 2]",
    )
    column = model.random.randrange(3)
    return Simulated(f"{name}[i, {column + 1}]", [row.count(column) for row in draws])


def hidden_count(model: Predictors) -> Simulated:
    if model.chance(0.15):
        return cell(model)
    if model.chance(0.1):
        first, second = hidden_count(model), hidden_count(model)
        return Simulated(f"({first.text} + {second.text})", [a + b for a, b in zip(first.values, second.values)])
    if model.chance(0.15):
        # A probability of 1 would tie two unknowns together, and neither could move alone.
        prior = binomial(model, edges.probability(model, may_be_certain=False), hidden_count(model))
    else:
        prior = count_distribution(model)
    count = model.latent("n", prior.values, model.random.choice([0, 0, 0, 0.7]))
    model.each_row(f"{count.text} ~ {prior.text}")
    return count


def seen_counts(model: Predictors) -> None:
    model.response(*count_distribution(model))


def hidden_counts(model: Predictors) -> None:
    """Abundance, seen through repeated visits, detections, signs or a measurement."""
    count = hidden_count(model)
    if model.chance(0.3):
        each = model.name("each")
        model.each_row(f"{each}[i] <- {count.text}")
        model.add(f"{model.name('total', '')} <- sum({each})")
    if model.chance(0.6):
        detection = edges.probability(model)
        for _ in range(model.random.randint(1, 3)):
            model.response(*binomial(model, detection, count))
    elif model.chance(0.35):
        shape = model.pick("dbern(1 - pow(1 - {1}, {0}))", "dbern({1} * step({0} - 1))", "dbern({1} * ({0} > 0))")
        seen = [int(n > 0 and model.chance(0.6)) for n in count.values]
        model.response(shape.format(count.text, model.probability()), seen)
    elif model.chance(0.5):
        model.response(*poisson(model, Simulated(f"{count.text} * {model.positive()}", count.values)))
    else:
        model.response(f"dnorm({count.text}, {model.positive()})", [n + model.number(-1, 1) for n in count.values])


def split_total(model: Predictors) -> None:
    parts = [model.name("part", "") for _ in range(2)]
    for part in parts:
        model.add(f"{part} ~ dpois(2 * {model.positive()})")
        model.case.inits[part] = 3
    model.add(f"{model.given('total', 6)} ~ dsum({parts[0]}, {parts[1]})")
