"""Running tasks here or on a Dask cluster, with the same results."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


def _apply(task: Callable[[Any, Any], Result], shared: Any, item: bytes) -> Result:
    return task(shared, pickle.loads(item))


def spread(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], client: Any, label: str
) -> list[Result]:
    """`task(shared, item)` for each item. A task must depend on nothing else, as a lost one is run again."""
    if client is None:
        return [task(shared, item) for item in items]
    # Scattered data would be lost with the worker that holds them; the result of a task is only computed again.
    # As bytes, the arguments are safe from Dask's search for keys in them.
    held = client.submit(pickle.loads, pickle.dumps(shared), pure=False)
    submit = partial(client.submit, partial(_apply, task), held, pure=False)
    futures = [submit(pickle.dumps(item), key=f"{label}-{uuid4().hex}") for item in items]
    try:
        results: list[Result] = client.gather(futures)
        return results
    finally:
        client.cancel([*futures, held])
