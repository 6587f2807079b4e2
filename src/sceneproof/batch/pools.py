"""Where the tasks run: on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.batch.workers import WorkerFailure, Workers

Item = TypeVar("Item")
Answer = TypeVar("Answer")
_CONNECT_SECONDS, _WORKER_SECONDS = 20, 120
_TASKS_A_THREAD = 4
_ON_THIS_WORKER = Workers()


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Any, Any], Any]
    """Gives a future."""
    width: Callable[[], int]
    """How many tasks can run at once now."""
    answer: Callable[[Any], Any]

    def map(
        self, function: Callable[[Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Answer | WorkerFailure]]:
        """As they finish. Few are under way at a time, so answers cannot pile up."""
        finished: SimpleQueue[Any] = SimpleQueue()
        waiting, running = iter(items), dict[Any, Item]()
        while True:
            room = _TASKS_A_THREAD * self.width() - len(running)
            for _, item in zip(range(room), waiting, strict=False):
                running[future := self.submit(function, item)] = item
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=5)
            except Empty:
                continue
            yield running.pop(future), self.answer(future)


@contextmanager
def local_pool(jobs: int, seconds: float) -> Iterator[Pool]:
    cells, threads = Workers(), ThreadPoolExecutor(jobs)
    try:
        yield Pool(
            lambda function, item: threads.submit(cells.run, function, item, seconds),
            lambda: jobs,
            lambda future: future.result(),
        )
    finally:
        cells.stop()
        threads.shutdown(cancel_futures=True)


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

    def submit(function: Any, item: Any) -> Any:
        if client.status != "running":
            raise InputError(lost)
        return client.submit(_run_on_worker, function, item, seconds, pure=False)

    def width() -> int:
        if client.status != "running":
            raise InputError(lost)
        return max(1, sum(client.nthreads().values()))

    def answer(future: Any) -> Any:
        try:
            return future.result()
        except KilledWorker:
            return WorkerFailure("every Dask worker that took it died. See the workers' logs.")
        except Exception as error:
            if future.status != "error":
                raise InputError(lost) from error
            raise InputError(
                f"a Dask worker cannot run Sceneproof ({type(error).__name__}: {error}). "
                "Install the same version on every worker."
            ) from error

    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the scheduler at {address} has no workers. Start some.") from error
        try:
            yield Pool(submit, _seldom(width), answer)
        finally:
            with suppress(Exception):
                client.run(_release_on_worker, on_error="ignore")


def _seldom(ask: Callable[[], int], every: int = 20) -> Callable[[], int]:
    """Asking the scheduler for each task would cost a round trip."""
    calls, latest = -1, 1

    def known() -> int:
        nonlocal calls, latest
        if (calls := calls + 1) % every == 0:
            latest = ask()
        return latest

    return known


def _run_on_worker(function: Any, item: Any, seconds: float) -> Any:
    return _ON_THIS_WORKER.run(function, item, seconds)


def _release_on_worker() -> None:
    _ON_THIS_WORKER.release()
