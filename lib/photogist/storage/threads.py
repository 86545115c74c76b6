"""A thread pool whose running tasks can be canceled, so that an error or Ctrl-C does not wait for them."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


class TaskCanceled(BaseException):
    """Ends a task of a canceled pool. It is not an Exception, so that no handler records it as a rejected photo."""


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.cancel_event = threading.Event()  # Never set for a thread outside a pool.


_thread_state = _ThreadState()


@contextmanager
def create_thread_pool(thread_count: int | None) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool. If the block raises, drop the queued tasks and end the running ones at `check_cancellation`."""
    cancel_event = threading.Event()

    def initialize_thread() -> None:
        _thread_state.cancel_event = cancel_event

    with ThreadPoolExecutor(thread_count, initializer=initialize_thread) as pool:
        try:
            yield pool
        except BaseException:
            cancel_event.set()
            pool.shutdown(cancel_futures=True)
            raise


def check_cancellation(wait_seconds: float = 0) -> None:
    """Sleep for `wait_seconds`. Raise TaskCanceled as soon as the calling thread's pool is canceled."""
    cancel_event = _thread_state.cancel_event
    if cancel_event.wait(wait_seconds) if wait_seconds else cancel_event.is_set():
        raise TaskCanceled
