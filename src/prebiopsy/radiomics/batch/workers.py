"""Where groups of cases run: in this process, in worker processes, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

from prebiopsy._version import __version__
from prebiopsy.errors import InputError, needs_extra
from prebiopsy.processes import WorkerPool
from prebiopsy.radiomics.batch.cases import Case, CaseResult

Group = Sequence[Case]
Task = Callable[[Group], list[CaseResult]]
Finished = Generator[tuple[Group, list[CaseResult]], None, None]

PACKAGE = "prebiopsy"
CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 120
_WORKER_DIED = CaseResult(
    "Its worker died every time that it tried this row. Look for a damaged file or too little memory."
)


def run_locally(task: Task, groups: Sequence[Group], jobs: int) -> Finished:
    """Run the groups in worker processes, or in this process if `jobs` is 1. Yield each as it finishes.

    Each worker has a pool of its own, so that when one dies it is known on what, and no other is lost.
    """
    if jobs == 1:
        yield from ((group, task(group)) for group in groups)
        return
    waiting = deque((group, False) for group in groups)
    idle = [WorkerPool(1) for _ in range(min(jobs, len(groups)))]
    running: dict[Future[list[CaseResult]], tuple[Any, Group, bool]] = {}
    finished: list[tuple[Group, list[CaseResult]]] = []
    try:
        while waiting or running or finished:
            while waiting and idle:
                (group, retried), worker = waiting[0], idle.pop()
                try:
                    running[worker.submit(task, group)] = worker, group, retried
                    waiting.popleft()
                except BrokenExecutor:  # it died between two groups
                    idle.append(WorkerPool(1))
            yield from finished  # only now, so that no worker waits while the results are stored
            finished.clear()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, group, retried = running.pop(future)
                died = isinstance(future.exception(), BrokenExecutor)
                idle.append(WorkerPool(1) if died else worker)
                if not died:
                    finished.append((group, future.result()))
                elif retried:
                    finished.append((group, [_WORKER_DIED]))
                else:
                    waiting.extend(([case], True) for case in group)
    finally:
        for worker in (*idle, *(worker for worker, _, _ in running.values())):
            worker.kill()


def run_on_cluster(task: Task, groups: Sequence[Group], address: str) -> Finished:
    """Run the groups on a Dask cluster, and yield each as it finishes.

    Dask gives a lost worker's groups to the others. Every worker must see the files at the same paths.
    """
    with needs_extra("cluster"):
        from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}).", remedy="Give its address, as in tcp://127.0.0.1:8786."
        ) from None
    with client:
        _check_workers(client, address)
        running = {client.submit(task, group, pure=False): group for group in groups}
        finished = as_completed(running, loop=client.loop)
        for future in finished:
            group = running.pop(future)
            try:
                results = future.result()
            except KilledWorker:
                if len(group) > 1:  # retry row by row to find the one that kills workers
                    for case in group:
                        running[retry := client.submit(task, [case], pure=False)] = [case]
                        finished.add(retry)
                    continue
                results = [_WORKER_DIED]
            except Exception as error:
                raise InputError(
                    f"The cluster at {address} stopped working ({type(error).__name__}).",
                    remedy="Check it and run the command again; finished rows are not redone.",
                ) from error
            yield group, results


def _check_workers(client: Any, address: str) -> None:
    """Check that the scheduler has the package, and that every worker has this version."""
    from importlib.metadata import PackageNotFoundError, version

    try:  # the scheduler unpacks every task before it hands it on
        client.run_on_scheduler(version, PACKAGE)
    except PackageNotFoundError:
        raise InputError(
            f"The scheduler at {address} has no prebiopsy.",
            remedy=f"Install prebiopsy[cluster] {__version__} where it runs, and start it again.",
        ) from None
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise InputError(f"The scheduler at {address} has no workers.", remedy="Start some with dask worker.") from None
    for worker, found in client.run(version, PACKAGE, on_error="return").items():
        if found != __version__:
            has = f"prebiopsy {found}" if isinstance(found, str) else "no prebiopsy"
            raise InputError(
                f"The worker at {worker} has {has}.", remedy=f"Install prebiopsy {__version__} on every worker."
            )
