"""Running a command's independent parts: in turn, on local cores, or on a Dask cluster, with the same results."""

import gc
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from lemmalab.verify.errors import Interrupted, InvalidInput, Terminated, Unresolved
from lemmalab.verify.runs.checkpoints import Checkpoints, source_digest

T = TypeVar("T")
Finished = Generator[tuple[int, bytes], None, None]
_ONE_AT_A_TIME = threading.Lock()  # FLINT's working precision is shared by all threads of a process
_TIMEOUT = 30  # seconds, for a cluster to answer


def _call(function: Callable[..., T], *arguments: Any) -> T:
    """Calls the function with half a megabyte of Python's stack allocated already.

    CPython keeps frames in chunks of 16 kB, and maps or unmaps one whenever a recursion crosses an edge. That took a
    tenth of the time of walking formulas. A frame that is just over half a megabyte gets a chunk of a whole one.
    """
    return function(*arguments)


_call.__code__ = _call.__code__.replace(co_stacksize=2**16)


def _work(position: int, task: bytes, digest: str) -> tuple[int, bytes]:
    if digest != source_digest():
        raise InvalidInput("a worker has another version of lemmalab; install the same one on every machine")
    with _ONE_AT_A_TIME:
        function, arguments = pickle.loads(task)
        return position, pickle.dumps(_call(function, *arguments))


def collect_garbage_rarely() -> None:
    """For our own processes. At Python's default, collecting takes a quarter of the time that imports do."""
    gc.set_threshold(200_000, 20)


def _start_worker(parent: int) -> None:
    """Makes a worker ignore Ctrl-C, which its parent handles, and exit if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan keeps its parent's id
        threading.Thread(target=watch, daemon=True).start()


def _locally(tasks: Mapping[int, bytes], jobs: int) -> Finished:
    from joblib import Parallel, delayed, effective_n_jobs

    # loky replaces a worker that has grown by 300 MB, between two tasks. No work is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    options = {"batch_size": 1, "return_as": "generator_unordered", "initializer": _start_worker}
    results = Parallel(min(effective_n_jobs(jobs), len(tasks)), "loky", initargs=(os.getpid(),), **options)(
        delayed(_work)(*task, source_digest()) for task in tasks.items()
    )
    try:
        for each in results:  # noqa: UP028 (closing it is done below, quietly)
            yield each
    except BrokenExecutor:
        raise Unresolved("a worker process was killed, perhaps for lack of memory; try fewer --jobs") from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # that the rest were cancelled
            results.close()


def _on_cluster(tasks: Mapping[int, bytes], client: Any) -> Finished:
    import distributed

    futures = [client.submit(_work, *task, source_digest(), pure=False) for task in tasks.items()]
    try:
        yield from (future.result() for future in distributed.as_completed(futures, loop=client.loop))
    except (distributed.KilledWorker, distributed.client.FutureCancelledError, OSError) as error:
        raise Unresolved(f"the cluster lost a part of the work ({type(error).__name__})") from None
    finally:
        client.cancel(futures)


@dataclass(frozen=True)
class Workers:
    """Runs tasks: by default in this process, with no checkpoints. `jobs` = -1 means all cores; `client` is Dask's."""

    jobs: int = 1
    client: Any = None
    checkpoints: Checkpoints | None = None

    def each(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], advance: Callable[[], None] = lambda: None
    ) -> Generator[T, None, None]:
        """Yields the results in order. The function must be deterministic, and it and its arguments must pickle."""
        checkpoints, name = self.checkpoints if len(tasks) > 1 else None, (function.__module__, function.__qualname__)
        paths = [checkpoints.path((name, task)) for task in tasks] if checkpoints else []
        done = {i: found for i, path in enumerate(paths) if checkpoints and (found := checkpoints.read(path))}
        waiting = {i: task for i, task in enumerate(tasks) if i not in done}
        for _ in done:
            advance()
        with closing(self._finished(function, waiting)) as finished:
            for position in range(len(tasks)):
                while position not in done:
                    i, done[i] = next(finished)
                    if checkpoints:
                        checkpoints.write(paths[i], done[i])
                    advance()
                yield pickle.loads(done.pop(position))

    def _finished(self, function: Callable[..., Any], tasks: Mapping[int, tuple[Any, ...]]) -> Finished:
        if self.client is None and (self.jobs == 1 or len(tasks) < 2):
            return ((i, pickle.dumps(_call(function, *task))) for i, task in tasks.items())
        packed = {i: pickle.dumps((function, task)) for i, task in tasks.items()}
        return _on_cluster(packed, self.client) if self.client else _locally(packed, self.jobs)


def _connected(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InvalidInput('--scheduler needs Dask; in the checkout, run pip install ".[cluster]"') from None
    try:
        client = distributed.Client(address, timeout=_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"--scheduler {address}: no scheduler answers ({error}); check the address") from None
    try:
        client.wait_for_workers(1, timeout=_TIMEOUT)
    except TimeoutError:
        client.close()
        raise InvalidInput(f"--scheduler {address}: the cluster has no worker; start one") from None
    return client


class _Termination(KeyboardInterrupt):
    """SIGTERM, which unwinds the command as Ctrl-C does."""


def _terminate(number: int, frame: Any) -> NoReturn:
    raise _Termination


@contextmanager
def working(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """The workers of one command. If it is interrupted, its checkpoints are kept so that it can resume."""
    checkpoints = Checkpoints()

    def kept() -> str:
        count = len(checkpoints.kept)
        return f". {count} finished parts are kept, and the same command resumes" if count else ""

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, _terminate))
        try:
            client = stack.enter_context(_connected(scheduler)) if scheduler else None
            yield Workers(jobs or -1, client, checkpoints)
        except _Termination:
            raise Terminated(f"terminated{kept()}") from None
        except KeyboardInterrupt:
            raise Interrupted(f"interrupted{kept()}") from None
        except Unresolved as error:
            raise Unresolved(f"{error}{kept()}") from None
    checkpoints.clear()
