"""Hidden states that depend on their whole history, as in a Jolly-Seber model."""

from . import edges
from .predictors import Predictors


def may_enter(model: Predictors, state: str, times: int) -> str:
    """1 at time `t` if the individual has not been alive before, or in some spellings not twice."""
    past = f"{state}[i, 1:(t - 1)]"

    def carried() -> str:
        name = model.name("unborn")
        model.each_row(f"{name}[i, 1] <- 1")
        model.each_row(f"for (t in 2:{times}) {{ {name}[i, t] <- {name}[i, t - 1] * (1 - {state}[i, t - 1]) }}")
        return f"{name}[i, t]"

    never = [f"prod(1 - {past})", f"(1 - max({past}))", f"min(1 - {past})", f"equals(sum({past}), 0)"]
    never += [f"(1 - step(sum({past}) - 1))"]
    return model.pick(*never, carried, f"(1 - {state}[i, t - 1]) * (sum({past}) < 2)")


def captures(model: Predictors) -> None:
    times = model.random.randint(3, 6)
    state, entry, must_enter = model.name("alive", "[2,2]"), model.name("entry"), model.chance(0.3)
    model.add(f"{entry}[t] ~ dbeta(2, 3)", f"t in 1:{times - 1}")
    model.add(f"{entry}[{times}] <- {1 if must_enter else model.probability()}")
    model.case.monitors.append(f"{entry}[2]")

    def by_age() -> str:
        past = f"{state}[i, 1:(t - 1)]"
        summary = model.pick(f"step(sum({past}) - 2)", f"prod({past})", f"equals(sum({past}), 1)", f"sum({past}) / 3")
        return f"ilogit({model.real()} + 2 * {model.real()} * {summary})"

    survival, unborn = (
        model.pick(model.probability, model.probability, model.risk, by_age),
        may_enter(model, state, times),
    )
    chance = model.pick("{0} * {1} + {2} * {3}", "ifelse({0}, {1}, {2} * {3})")
    chance = chance.format(f"{state}[i, t - 1]", survival, f"{entry}[t]", unborn)
    model.each_row(f"{state}[i, 1] ~ dbern({entry}[1])")
    model.each_row(f"for (t in 2:{times}) {{ {state}[i, t] ~ dbern({chance}) }}")

    lives = [sorted(model.random.choices(range(times), k=2)) for _ in range(model.rows)]
    alive = [[int(first <= t <= last) for t in range(times)] for first, last in lives]
    detection = edges.probability(model, may_be_certain=False)
    seen = [[int(on and model.chance(p)) for on in row] for row, p in zip(alive, detection.values)]
    name = model.given("y", seen)
    model.each_row(f"for (t in 1:{times}) {{ {name}[i, t] ~ dbern({state}[i, t] * {detection.text}) }}")
    model.case.inits[state] = alive
    if model.chance(0.3):
        model.case.data[state] = [[1 if y else None for y in row] for row in seen]
        model.case.inits[state] = [[None if y else on for y, on in zip(*rows)] for rows in zip(seen, alive)]
    model.add(f"{model.name('living', '')} <- sum({state}[, {model.random.randint(1, times)}])")
