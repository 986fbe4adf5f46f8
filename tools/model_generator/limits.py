"""Censoring and truncation, at limits that may be infinite or depend on discrete unknowns."""

from math import inf

from . import counts, edges
from .builder import OFFSETS, Simulated
from .predictors import Predictors


def limit(model: Predictors, choices: list[float], label: Simulated | None) -> Simulated:
    """One of three choices in each row, picked by the label if there is one, and otherwise by the data."""
    if label:
        table = model.random.sample(choices, 3)
        return Simulated(f"{model.given('limits', table)}[{label.text}]", [table[z - 1] for z in label.values])
    values = model.column(lambda: model.random.choice(choices))
    return Simulated(f"{model.given('limit', values)}[i]", values)


def cut_points(model: Predictors) -> list[Simulated]:
    if model.chance(0.2):
        return [Simulated(str(cut), [cut] * model.rows) for cut in model.random.choice([[1.5], [0.6, 1.5]])]
    if model.chance(0.15):
        switch = edges.gate(model)
        return [Simulated(f"0.8 + 0.5 * {switch.text}", [0.8 + 0.5 * on for on in switch.values])]
    label = model.label(3) if model.chance(0.5) else None
    upper = limit(model, [1.2, 1.6, model.random.choice([2, inf, inf])], label)
    if model.chance(0.5):
        return [upper]
    return [limit(model, [model.random.choice([0.3, 0, -inf]), 0.5, 0.8], label), upper]


def censored_times(model: Predictors) -> None:
    """Times that are censored on the right, on the left or to an interval."""
    times, cuts = model.column(lambda: model.number(0.1, 2.2) + 0.005), cut_points(model)
    time = model.latent("t", times, model.random.choice([0, 0.5, 0.5]))
    shapes = ["dexp({0})", "dweib({1}, {0})", "dweib({1}, {0})", "dnorm({0}, 1)", "dnorm(1, {0})", "dlnorm(0, {0})"]
    shape = model.pick(*shapes, "dgamma({1}, {0})")
    rate = model.pick(model.rate, model.positive, model.frailty, lambda: f"{model.positive()} * {model.frailty()}")
    power = model.pick("1.5", lambda: f"0.7 + {model.probability()}") if "{1}" in shape else ""
    model.each_row(f"{time.text} ~ {shape.format(rate, power)}")
    passed = [sum(cut.values[row] < times[row] for cut in cuts) for row in range(model.rows)]
    listed = cuts[0].text if len(cuts) == 1 else f"c({cuts[0].text}, {cuts[1].text})"
    model.each_row(f"{model.given('passed', passed)}[i] ~ dinterval({time.text}, {listed})")


def bounded_values(model: Predictors) -> None:
    """Values between limits that overlap, so that a label can change while its value stays."""
    offset, is_uniform = model.random.choice([0, *OFFSETS]), model.chance(0.4)
    label, farthest = model.label(3), 0.7 if is_uniform or model.chance(0.4) else inf
    lower = limit(model, [offset - gap for gap in (0.2, 0.6, farthest)], label if model.chance(0.7) else None)
    upper = limit(model, [offset + gap for gap in (0.3, 0.5, farthest)], label)
    if model.chance(0.2):
        count = counts.hidden_count(model)
        upper = Simulated(f"{offset} + 0.4 * (1 + {count.text})", [offset + 0.4 * (1 + n) for n in count.values])
    ends = zip(lower.values, upper.values)
    values = [model.random.uniform(max(low, offset - 1) + 0.01, min(high, offset + 1) - 0.01) for low, high in ends]
    if is_uniform:
        distribution = f"dunif({lower.text}, {upper.text})"
    else:
        shape = model.pick("dnorm({}, {})", "dnorm({}, {})", "dlogis({}, {})", "dt({}, {}, 4)")
        mean = f"{offset} + {model.pick(model.real, model.predictor)}"
        distribution = f"{shape.format(mean, model.precision())} T({lower.text}, {upper.text})"
    if model.chance(0.4):
        model.response(distribution, values)
        return
    name = model.name("x")
    model.case.inits[name] = values
    model.each_row(f"{name}[i] ~ {distribution}")
    model.add(f"{model.name('excess', '')} <- {name}[2] - {offset}")
    model.response(f"dnorm({name}[i], 8)", [value + model.number(-0.3, 0.3) for value in values])
