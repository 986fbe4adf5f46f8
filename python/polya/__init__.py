"""Probabilistic programming: BUGS and JAGS models and Church programs, sampled quickly.

>>> import polya
>>> model = polya.Model("model { p ~ dbeta(1, 1)  k ~ dbin(p, 10) }", {"k": 3})
>>> model.sample(seed=1)["p"].shape
(4, 1000)
"""

from ._church import ChurchResult, church
from ._errors import Location, PolyaError, PolyaWarning
from ._fit import Fit, Optimum
from ._model import Model, sample_each
from ._native import VERSION as __version__
from ._results import Draws, ElementSummary, Explanation, Summary

__all__ = [
    "ChurchResult",
    "Draws",
    "ElementSummary",
    "Explanation",
    "Fit",
    "Location",
    "Model",
    "Optimum",
    "PolyaError",
    "PolyaWarning",
    "Summary",
    "__version__",
    "church",
    "sample_each",
]
