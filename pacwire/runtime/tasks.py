"""Many independent jobs as Ray tasks, each wholly inside one worker."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from time import monotonic
from typing import Any, TypeVar

from pacwire.errors import PacwireError
from pacwire.runtime.actors import ATTEMPTS, worker_failure, working_nodes
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.shipping import pack, unpack

Done = TypeVar("Done")
# One job waits behind each CPU's, so that no worker waits for the driver, and so that an
# autoscaler sees demand.
JOBS_PER_CPU = 2
SECONDS_BETWEEN_LOOKS = 5


def _work(function: bytes, subject: bytes, arguments: Sequence[Any]) -> bytes:
    return pack(unpack(function)(unpack(subject), *arguments))


def as_tasks(
    function: Callable[..., Done], jobs: Sequence[Sequence[Any]], most_per_node: int
) -> Iterator[tuple[int, Done | PacwireError]]:
    """The place and value of each `function(*job)`, as it ends. A lost task runs again.

    A job's first item may be large: each distinct one is shipped once.
    """
    task: Any = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_work)
    code = pack(function)
    waiting = iter(enumerate(jobs))
    running = dict[Any, int]()
    shipped = {subject: ray.put(pack(subject)) for subject in dict.fromkeys(job[0] for job in jobs)}
    most = 1
    looked = -float("inf")
    try:
        while True:
            if monotonic() - looked > SECONDS_BETWEEN_LOOKS:
                cpus = max(int(ray.cluster_resources().get("CPU", 0)), 1)
                most = min(most_per_node * len(working_nodes()), JOBS_PER_CPU * cpus)
                looked = monotonic()
            for place, (subject, *rest) in islice(waiting, max(most - len(running), 0)):
                running[task.remote(code, shipped[subject], rest)] = place
            if not running:
                return
            for finished in ray.wait(list(running), timeout=SECONDS_BETWEEN_LOOKS)[0]:
                yield running.pop(finished), _value(finished)
    finally:
        for abandoned in running:
            ray.cancel(abandoned)


def _value(finished: Any) -> Any:
    try:
        return unpack(ray.get(finished))
    except ray.exceptions.RayTaskError as error:
        raise worker_failure(error) from error
    except ray.exceptions.RayError as error:
        return PacwireError(
            f"The trial lost its Ray worker {ATTEMPTS} times ({type(error).__name__})."
        )
