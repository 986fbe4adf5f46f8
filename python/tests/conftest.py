from collections.abc import Iterator

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import polya

GROUPS = """model {
  for (i in 1:length(y)) { y[i] ~ dnorm(u[site[i]] + b * x[i], pow(sigma, -2)) }
  for (j in 1:3) { u[j] ~ dnorm(0, 0.01) }
  b ~ dt(0, 0.01, 4)
  sigma ~ dunif(0, 10)
}"""


@pytest.fixture(scope="session")
def frame() -> pd.DataFrame:
    rng = np.random.default_rng(1)
    x, site = rng.normal(size=60), np.tile(["weir", "Ford", "mill"], 20)
    y = np.tile([5.0, -5.0, 0.0], 20) + 2 * x + rng.normal(size=60)
    return pd.DataFrame({"site": site, "x": x, "y": y, "day": pd.date_range("2020-01-01", periods=60)})


@pytest.fixture(scope="session")
def model(frame: pd.DataFrame) -> polya.Model:
    return polya.Model(GROUPS, frame)


@pytest.fixture(scope="session")
def fit(model: polya.Model) -> polya.Fit:
    return model.sample(seed=1)


@pytest.fixture(scope="module")
def client() -> Iterator[Client]:
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client:
        yield client
