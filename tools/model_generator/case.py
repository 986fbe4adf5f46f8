"""A model with its data, and their text."""

import math
from dataclasses import dataclass, field

# None is a missing value. A matrix is a list of rows.
Value = float | None | list


@dataclass
class Case:
    statements: list[str] = field(default_factory=list)
    data: dict[str, Value] = field(default_factory=dict)
    # Values of the unknowns under which the data are possible. JAGS needs them to start, and polya is not given them.
    inits: dict[str, Value] = field(default_factory=dict)
    monitors: list[str] = field(default_factory=list)
    # For each statement that JAGS cannot sample, others with the same meaning.
    respelled: dict[str, str] = field(default_factory=dict)

    def text(self, for_jags: bool = False) -> str:
        lines = (self.respelled.get(line, line) if for_jags else line for line in self.statements)
        return "model {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def dump(values: dict[str, Value], infinity: str = "Inf") -> str:
    """The values in R's dump format."""

    def written(value: Value) -> str:
        if value in (math.inf, -math.inf):
            return infinity if value == math.inf else f"-{infinity}"
        if not isinstance(value, list):
            return "NA" if value is None else repr(value)
        if not isinstance(value[0], list):
            return f"c({', '.join(map(written, value))})"
        by_columns = [cell for column in zip(*value) for cell in column]
        return f"structure({written(by_columns)}, .Dim = c({len(value)}, {len(value[0])}))"

    return "".join(f'"{name}" <- {written(value)}\n' for name, value in values.items())
