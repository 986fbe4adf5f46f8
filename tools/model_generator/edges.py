"""Probabilities and rates that are exactly 0 or 1 in some rows, by the data or by a latent switch."""

from .builder import Simulated
from .predictors import Predictors


def gate(model: Predictors, may_be_data: bool = True) -> Simulated:
    """0 or 1 in each row."""
    values = model.column(lambda: int(model.chance(0.6)))
    if may_be_data and model.chance(0.25):
        return Simulated(f"{model.given('open', values)}[i]", values)
    if model.chance(0.25):
        label = model.label(2)
        text = model.pick("({} - 1)", "equals({}, 2)", "step({} - 2)").format(label.text)
        return Simulated(text, [value - 1 for value in label.values])
    switch = model.latent("on", values, model.random.choice([0, 0, 0.3]))
    forced = [value if model.chance(0.4) else 0.5 for value in values]
    prior = model.pick(model.probability, model.probability, model.risk, lambda: f"{model.given('forced', forced)}[i]")
    model.each_row(f"{switch.text} ~ dbern({prior})")
    return switch


def probability(model: Predictors, may_be_certain: bool = True) -> Simulated:
    """A simulated value that is not 0 or 1 stands for any such value."""
    if model.chance(0.25):
        values = model.column(lambda: model.random.choice([0, 0.3, 0.7, 1 if may_be_certain else 0.5]))
        return Simulated(f"{model.given('p', values)}[i]", values)
    inner = model.pick(model.probability, model.probability, model.beta_effect, model.risk)
    if model.chance(0.3):
        return Simulated(inner, [0.5] * model.rows)
    closed = int(may_be_certain and model.chance(0.4))
    shapes = ["1 - {0} * {1}", "pow({1}, {0})", "max(1 - {0}, {1})"] if closed else ["{0} * {1}", "min({0}, {1})"]
    shape, switch = model.pick(*shapes, f"ifelse({{0}}, {{1}}, {closed})"), gate(model)
    return Simulated(
        model.maybe_named(shape.format(switch.text, inner)), [0.5 if on else closed for on in switch.values]
    )


def rate(model: Predictors) -> Simulated:
    inner = model.pick(model.positive, model.positive, model.rate)
    if model.chance(0.3):
        return Simulated(inner, [1] * model.rows)
    shape, switch = model.pick("{} * {}", "{} * {}", "ifelse({}, {}, 0)"), gate(model)
    return Simulated(model.maybe_named(shape.format(switch.text, inner)), switch.values)
