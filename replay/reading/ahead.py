"""Work on a second core without letting results pile up."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

THREADS = 2


def in_order[T, R](work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(work, tasks, buffersize=THREADS)
