"""Many independent jobs as Ray tasks, each wholly inside one worker."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from time import monotonic
from typing import Any, TypeVar

from pacwire.errors import PacwireError
from pacwire.runtime.actors import ATTEMPTS, explain_worker_failure, working_nodes
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.shipping import Parcel, Shipper, pack, unpack

Output = TypeVar("Output")
# Each CPU has one job running and one queued, so that no worker waits for the driver, and so that
# an autoscaler sees demand.
JOBS_PER_CPU = 2
POLL_SECONDS = 5


def _run_job(function: bytes, shared_argument: Parcel, arguments: Sequence[Any]) -> bytes:
    return pack(unpack(function)(shared_argument.open(), *arguments))


def as_tasks(
    function: Callable[..., Output], jobs: Sequence[Sequence[Any]], most_per_node: int
) -> Iterator[tuple[int, Output | PacwireError]]:
    """Run `function(*job)` for each job, and yield (index of the job, result) as each one ends.

    A task whose worker dies is run again. A job's first item may be large, so each distinct one,
    and each array that they share, is sent to a node only once. At most `most_per_node` jobs for
    each node are under way.
    """
    task: Any = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_run_job)
    code = pack(function)
    waiting = iter(enumerate(jobs))
    running = dict[Any, int]()
    distinct = list(dict.fromkeys(job[0] for job in jobs))
    shipped = dict(zip(distinct, map(ray.put, Shipper().parcels(distinct)), strict=True))
    max_running = 1
    last_poll = -float("inf")
    try:
        while True:
            if monotonic() - last_poll > POLL_SECONDS:
                cpus = max(int(ray.cluster_resources().get("CPU", 0)), 1)
                max_running = min(most_per_node * len(working_nodes()), JOBS_PER_CPU * cpus)
                last_poll = monotonic()
            for place, (shared_argument, *rest) in islice(
                waiting, max(max_running - len(running), 0)
            ):
                running[task.remote(code, shipped[shared_argument], rest)] = place
            if not running:
                return
            for finished in ray.wait(list(running), timeout=POLL_SECONDS)[0]:
                yield running.pop(finished), _fetch_result(finished)
    finally:
        for abandoned in running:
            ray.cancel(abandoned)


def _fetch_result(finished: Any) -> Any:
    try:
        return unpack(ray.get(finished))
    except ray.exceptions.RayTaskError as error:
        raise explain_worker_failure(error) from error
    except ray.exceptions.RayError as error:
        return PacwireError(
            f"The trial lost its Ray worker {ATTEMPTS} times ({type(error).__name__})."
        )
