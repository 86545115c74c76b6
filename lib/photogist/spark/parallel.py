"""Submitting several Spark jobs at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

THREAD_COUNT = 4  # Most tables are small, so a write mostly waits for the driver.


def run_parallel[Item](function: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Call `function` on each of `items`, and raise the first error after all calls have ended."""
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        list(pool.map(function, items))
