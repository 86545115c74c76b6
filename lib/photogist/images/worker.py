"""The main loop of a decoder process. It reads pickled calls from stdin, and writes their outcomes to stdout."""

import io
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

from PIL import Image

from photogist.errors import PhotogistError
from photogist.images.formats import ImageError, translate_decoder_errors

if sys.platform != "win32":
    import fcntl
    import resource

READY_LINE = b"photogist decoder ready\n"
IDLE_TIMEOUT_SECONDS = 60


def serve_calls(parent_descriptor: int) -> None:
    """Run calls until stdin closes. `parent_descriptor` is a pipe that the parent holds open and never writes to."""
    # A broken installation must fail here, where it cannot be attributed to an image.
    import cv2

    import photogist.images.decoder  # noqa: F401

    cv2.setNumThreads(1)  # The parent runs up to one decoder per core.
    Image.MAX_IMAGE_PIXELS = None  # `source.max_pixels` and the memory limit apply instead.

    if sys.platform != "win32":
        _configure_termination(parent_descriptor)
    sys.stdout.flush()
    sys.stderr.flush()
    with os.fdopen(os.dup(1), "wb") as responses, suppress(EOFError, BrokenPipeError):
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2):  # Native decoders print warnings, which would corrupt the responses.
            os.dup2(null_descriptor, descriptor)
        responses.write(b"\n" + READY_LINE)
        while True:
            responses.flush()
            pickle.dump(_run_next_call(), responses, pickle.HIGHEST_PROTOCOL)


def apply_to_each[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return list(map(function, items))


def _run_next_call() -> object:
    """Return the result of the next call on stdin, or the exception that it raises."""
    if sys.platform != "win32":
        signal.alarm(IDLE_TIMEOUT_SECONDS)
        cast(io.BufferedReader, sys.stdin.buffer).peek()
        signal.alarm(0)
    function, arguments, cpu_seconds, memory_bytes = pickle.load(sys.stdin.buffer)
    try:
        with translate_decoder_errors(), _limit_resources(cpu_seconds, memory_bytes):
            return function(*arguments)
    except (ImageError, PhotogistError) as error:
        error.__context__ = None  # The tracebacks refer to the image, whose memory the next call needs.
        return error.with_traceback(None)


def _configure_termination(parent_descriptor: int) -> None:
    """Let the kernel terminate this process, which works even while a native decoder holds the GIL."""
    signal_numbers = (signal.SIGALRM, signal.SIGIO, signal.SIGPROF)
    for signal_number in signal_numbers:  # The parent's ignored and blocked signals are inherited.
        signal.signal(signal_number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, signal_numbers)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        # The pipe sends SIGIO when the parent exits. PR_SET_PDEATHSIG would fire when the spawning thread exits.
        fcntl.fcntl(parent_descriptor, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent_descriptor, fcntl.F_SETFL, os.O_ASYNC)


@contextmanager
def _limit_resources(cpu_seconds: float, memory_bytes: int) -> Iterator[None]:
    """Terminate the process with SIGPROF after `cpu_seconds`. On Linux, fail allocations beyond `memory_bytes`."""
    if sys.platform == "win32":
        yield
        return
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and (soft_limit == resource.RLIM_INFINITY or memory_bytes < soft_limit):
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, hard_limit))
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (soft_limit, hard_limit))
