"""Many independent jobs as Ray tasks, each wholly inside one worker."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from pacwire.errors import PacwireError
from pacwire.runtime.actors import ATTEMPTS
from pacwire.runtime.cluster import ray
from pacwire.runtime.shipping import pack, unpack

Job = TypeVar("Job")
Done = TypeVar("Done")


def _work(function: bytes, job: bytes) -> bytes:
    try:
        return pack(unpack(function)(unpack(job)))
    except PacwireError as failure:
        return pack(failure)


def as_tasks(function: Callable[[Job], Done], jobs: Iterable[Job], most: int) -> Iterator[Done]:
    """Each job's result as it finishes, with at most `most` running. A lost task runs again."""
    task: Any = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_work)
    shipped, waiting = ray.put(pack(function)), iter(jobs)
    # One job is queued behind each CPU's, so that no worker waits for the driver.
    most = min(most, 2 * int(ray.cluster_resources().get("CPU", 1)))
    running = [task.remote(shipped, pack(job)) for job in islice(waiting, most)]
    while running:
        finished, running = ray.wait(running)
        running += [task.remote(shipped, pack(job)) for job in islice(waiting, 1)]
        try:
            outcome = unpack(ray.get(finished[0]))
        except ray.exceptions.RayTaskError as error:
            raise PacwireError(f"A Ray worker failed: {error.cause!r}") from error
        except ray.exceptions.RayError as error:
            raise PacwireError(f"A trial lost its Ray worker {ATTEMPTS} times.") from error
        if isinstance(outcome, PacwireError):
            raise outcome
        yield outcome
