"""The one resumable pool behind sweeps, seeds and folds: local processes, or a Dask cluster."""

import inspect
import io
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, as_completed
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

import loky
import msgspec
import numpy as np
from pydantic import BaseModel
from xxhash import xxh3_128, xxh3_128_hexdigest

from ..core.atomic import replacing
from ..core.errors import InputError
from ..runner.loading import code_version

Finished = Generator[tuple[str, bytes]]

ATTEMPTS = 3
ARRAY = 1
CONNECT_SECONDS = 10
IDLE_SECONDS = 60
# Sums come out differently on different numbers of threads, and the processes fill the cores.
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}
# Tasks on the threads of one Dask worker would share its random state.
_ONE_TASK_A_PROCESS = threading.Lock()


def run_tasks[Task, Result](
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    cache: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> list[Result]:
    """Return `function(task)` for each task, in order, running only those not yet in `cache`.

    `function` is at the top level of a module, and its return annotation says how to read a result
    back. Tasks and results are made of plain values, dataclasses, Structs, settings models and
    NumPy arrays. A `Path` in a task is an input: the task runs again once a file there changes.
    `progress` gets the share done.
    """
    code = _code_fingerprint(function)
    keyed = [(xxh3_128_hexdigest(code + _KEYS.encode(task)), task) for task in tasks]
    decoder = msgspec.msgpack.Decoder(
        get_type_hints(function).get("return", Any), ext_hook=_unpack_array, dec_hook=_rebuild
    )
    results: dict[str, Result] = {}
    for key, _ in keyed:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            results[key] = decoder.decode((cache / key).read_bytes())
    if pending := {key: task for key, task in keyed if key not in results}:
        total = len(results) + len(pending)
        if scheduler:
            finished = _run_on_dask(function, pending, scheduler, code)
        else:
            finished = _run_locally(function, pending, workers or loky.cpu_count())
        with closing(finished):
            for key, packed in finished:
                results[key] = decoder.decode(packed)
                with replacing(cache / key) as draft:
                    draft.write_bytes(packed)
                if progress:
                    progress(len(results) / total)
    return [results[key] for key, _ in keyed]


def _run_locally[Task](
    function: Callable[[Task], object], tasks: dict[str, Task], workers: int
) -> Finished:
    pending, fruitless = dict(tasks), 0
    while pending:
        pool = loky.ProcessPoolExecutor(
            min(workers, len(pending)), timeout=IDLE_SECONDS, env=ONE_THREAD
        )
        try:
            futures = {pool.submit(_work, function, task): key for key, task in pending.items()}
            for future in as_completed(futures):
                yield futures[future], future.result()
                del pending[futures[future]]
                fruitless = 0
        except loky.process_executor.TerminatedWorkerError:
            fruitless += 1
            if fruitless == ATTEMPTS:
                raise _workers_keep_dying() from None
        finally:
            pool.shutdown(kill_workers=True)


def _run_on_dask[Task](
    function: Callable[[Task], object], tasks: dict[str, Task], address: str, code: bytes
) -> Finished:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask. Run: pip install "costwall[dask]"') from None
    with ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(address, timeout=CONNECT_SECONDS))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler with a worker answers at {address}: {error}. Start `dask "
                "scheduler` and `dask worker`, or leave --scheduler out."
            ) from None
        # As a partial, a task is not taken apart by Dask's search for other tasks inside it.
        futures = {
            client.submit(partial(_work_on_dask, code, function, task), pure=False): key
            for key, task in tasks.items()
        }
        try:
            for future in distributed.as_completed(futures):
                yield futures[future], future.result()
        except distributed.KilledWorker:
            raise _workers_keep_dying() from None
        except CancelledError:
            raise InputError(
                f"The Dask scheduler at {address} was lost. Finished work is saved: start it and "
                "run the command again."
            ) from None


def _workers_keep_dying() -> InputError:
    return InputError(
        "Workers keep dying, most likely for want of memory. Finished work is saved: run the "
        "command again with fewer --workers."
    )


def _work[Task](function: Callable[[Task], object], task: Task) -> bytes:
    return msgspec.msgpack.encode(function(task), enc_hook=_pack)


def _work_on_dask[Task](code: bytes, function: Callable[[Task], object], task: Task) -> bytes:
    if _code_fingerprint(function) != code:
        raise InputError(
            "A Dask worker has another costwall. Install this one there and restart it."
        )
    with _ONE_TASK_A_PROCESS:
        return _work(function, task)


def _code_fingerprint(function: Callable[..., object]) -> bytes:
    digest = xxh3_128(f"{code_version()} {function.__module__}.{function.__qualname__}".encode())
    for path in (*sorted(Path(__file__).parent.rglob("*.py")), Path(inspect.getfile(function))):
        digest.update(path.read_bytes())
    return digest.digest()


def _pack(value: object) -> object:
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return msgspec.msgpack.Ext(ARRAY, buffer.getvalue())
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(f"A task or a result cannot hold a {type(value).__name__}")


def _unpack_array(code: int, data: memoryview) -> object:
    return np.load(io.BytesIO(data), allow_pickle=False)


def _rebuild(kind: type, value: object) -> object:
    if inspect.isclass(kind) and issubclass(kind, BaseModel):
        return kind.model_validate(value)
    return value


def _identify(value: object) -> object:
    if isinstance(value, Path):
        files = sorted(path for path in (value, *value.rglob("*")) if path.is_file())
        stats = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return str(value.resolve()), stats
    packed = _pack(value)
    return xxh3_128(packed.data).digest() if isinstance(packed, msgspec.msgpack.Ext) else packed


_KEYS = msgspec.msgpack.Encoder(enc_hook=_identify, order="deterministic")
