"""Where a batch's tasks run: on this machine, or on a Dask cluster.

Either way each runs in a `Worker`, so that no scene can kill the batch or a Dask worker.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, unusable
from sceneproof.basics.worker import Worker, WorkerFailure

Key = TypeVar("Key")
Value = TypeVar("Value")
_CONNECT_SECONDS = 20
_FIRST_WORKER_SECONDS = 120
_QUEUED_PER_THREAD = 4
_TASKS_BETWEEN_COUNTS = 20
"""Asking a scheduler for its number of threads costs a round trip."""


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Callable[[], Any]], Any]
    """Gives a future."""
    threads: Callable[[], int]
    result: Callable[[Any], Any]
    """Of a finished future."""

    def map(
        self, tasks: Iterable[tuple[Key, Callable[[], Value]]]
    ) -> Iterator[tuple[Key, Value | InputError]]:
        """Each task's value or error, as it finishes. Few are queued, so results cannot pile up."""
        finished: SimpleQueue[Any] = SimpleQueue()
        running: dict[Any, Key] = {}

        def next_finished() -> tuple[Key, Value | InputError]:
            while True:
                with suppress(Empty):
                    future = finished.get(timeout=5)
                    return running.pop(future), self.result(future)
                self.threads()  # It raises if the scheduler is lost.

        for index, (key, task) in enumerate(tasks):
            if index % _TASKS_BETWEEN_COUNTS == 0:
                room = _QUEUED_PER_THREAD * self.threads()
            while len(running) >= room:
                yield next_finished()
            running[future := self.submit(task)] = key
            future.add_done_callback(finished.put)
        while running:
            yield next_finished()


_idle_on_dask_worker: list[Worker] = []


def _run(task: Callable[[], Value], seconds: float, idle: list[Worker]) -> Value | InputError:
    try:
        worker = idle.pop()
    except IndexError:
        worker = Worker()
    try:
        return worker.run(task, seconds)
    except WorkerFailure as failure:
        if failure.kind == "timeout":
            return InputError(f"{failure} If it needs longer, raise --timeout.")
        return InputError(f"{failure} Fewer --jobs may help.") if failure.was_killed else failure
    except InputError as error:
        return error
    except OSError as error:
        return InputError(unusable(error))
    finally:
        idle.append(worker)


@contextmanager
def local_pool(jobs: int, seconds: float) -> Iterator[Pool]:
    workers, threads = [Worker() for _ in range(jobs)], ThreadPoolExecutor(jobs)
    idle = workers.copy()
    try:
        yield Pool(
            submit=lambda task: threads.submit(_run, task, seconds, idle),
            threads=lambda: jobs,
            result=lambda future: future.result(),
        )
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.cancel()
        threads.shutdown()
        _close(idle)


@contextmanager
def cluster_pool(address: str, seconds: float) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(wording.needs_extra("--scheduler", "cluster")) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}. Give its address, like tcp://host:8786."
        ) from error
    lost = f"the scheduler at {address} was lost. Run the same command again to resume."

    def connected() -> Any:
        if client.status != "running":
            raise InputError(lost)
        return client

    def result(future: Any) -> Any:
        try:
            return future.result()
        except KilledWorker:
            return InputError("every Dask worker that took it died. See the workers' logs.")
        except Exception as error:
            if future.status != "error":
                raise InputError(lost) from error
            raise InputError(
                f"a Dask worker cannot run Sceneproof ({type(error).__name__}: {error}). "
                "Install the same version on every worker."
            ) from error

    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the scheduler at {address} has no workers. Start some.") from error
        try:
            yield Pool(
                submit=lambda task: connected().submit(_run_on_dask, task, seconds, pure=False),
                threads=lambda: max(1, sum(connected().nthreads().values())),
                result=result,
            )
        finally:
            with suppress(Exception):
                client.run(_close, on_error="ignore")


def _run_on_dask(task: Callable[[], Value], seconds: float) -> Value | InputError:
    return _run(task, seconds, _idle_on_dask_worker)


def _close(idle: list[Worker] = _idle_on_dask_worker) -> None:
    while idle:
        idle.pop().close()
