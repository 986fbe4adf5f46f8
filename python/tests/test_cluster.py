import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client

import polya

COIN = "model { p ~ dbeta(1, 1)  k ~ dbin(p, 10) }"


def test_chains_are_those_of_a_local_run(client: Client, model: polya.Model, tmp_path: Path) -> None:
    options = {"seed": 1, "chains": 3, "inits": [{"b": b} for b in range(3)]}
    spread, local = model.sample(client=client, out=tmp_path, **options), model.sample(**options)
    assert spread.draws == local.draws == polya.Fit.open(tmp_path).draws
    assert spread.log_likelihood() == local.log_likelihood()
    with pytest.raises(polya.PolyaError, match="already"):
        model.sample(client=client, out=tmp_path)


def test_replicates_are_those_of_a_local_run(client: Client) -> None:
    models = [polya.Model(COIN, {"k": k}) for k in (1, 1, 9)]
    spread = polya.sample_each(models, seed=2, client=client)
    assert [fit.draws for fit in spread] == [fit.draws for fit in polya.sample_each(models, seed=2)]
    assert spread[0].draws != spread[1].draws
    means = polya.sample_each(models, seed=2, client=client, then=lambda fit, at: (at, fit["p"].mean()))
    assert means == [(at, fit["p"].mean()) for at, fit in enumerate(spread)]


def test_a_fault_comes_back_with_its_place(client: Client) -> None:
    with pytest.raises(polya.PolyaError, match="position 1") as raised:
        polya.sample_each([polya.Model(COIN, {"k": k}) for k in (1, -1)], client=client)
    assert raised.value.location.line == 1


def test_a_worker_is_killed_in_the_middle_of_a_chain(client: Client, model: polya.Model) -> None:
    def sampling_process(dask_worker: object) -> int | None:
        is_sampling = any("polya_chain" in str(task.key) for task in dask_worker.state.executing)
        return os.getpid() if is_sampling else None

    options = {"seed": 3, "chains": 3, "draws": 500, "thin": 200}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(model.sample, client=client, **options)
        while not (busy := [process for process in client.run(sampling_process).values() if process]):
            assert not running.done(), running.result()
            time.sleep(0.01)
        os.kill(busy[0], signal.SIGKILL)
        assert not running.done()
        assert running.result().draws == model.sample(**options).draws
