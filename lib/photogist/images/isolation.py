"""Calls to image decoders in reused child processes, so that a crash, a hang or a huge allocation rejects one image.

multiprocessing does not fit: `fork` is unsafe in a multi-threaded caller, and its other start methods import the
caller's `__main__` module.
"""

import atexit
import io
import math
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any, cast

from photogist.errors import PhotogistError
from photogist.images.formats import OUT_OF_MEMORY_DETAIL, ImageError
from photogist.images.worker import READY_LINE, apply_to_each
from photogist.settings.source import SourceSettings
from photogist.storage.threads import check_cancellation

if sys.platform == "linux":
    import fcntl

# The limit is on CPU time, so that a busy machine rejects nothing. This multiple of it ends a call that is blocked.
WALL_TIME_FACTOR = 6
STARTUP_TIMEOUT_SECONDS = 300

_POLL_SECONDS = 0.1
_PIPE_BYTES = 1 << 20  # Holds the pixels of most images, which saves context switches.
_WORKER_VARIABLES = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # glibc would return each image's buffers to the kernel. Faulting them in again takes a fifth of a decoder's time.
    "MALLOC_MMAP_THRESHOLD_": str(8 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(32 * 2**20),
}
_WORKER_SCRIPT = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from photogist.images.worker import serve_calls; serve_calls(int(sys.argv[1]))"
)


class DecoderStartError(PhotogistError):
    """A decoder process failed to start. It fails the run, because no image is the cause."""


class _ProcessExitError(Exception):
    """A decoder process ended during a call."""


class _DecoderProcess:
    """One child process, which one thread uses at a time. The constructor does not wait for its start-up."""

    def __init__(self) -> None:
        self._is_ready = False
        try:
            read_descriptor, write_descriptor = os.pipe()
            self._liveness_pipe = os.fdopen(write_descriptor, "wb", buffering=0)
            with os.fdopen(read_descriptor, "rb", buffering=0):
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _WORKER_SCRIPT, str(read_descriptor), *map(str, sys.path)],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    pass_fds=() if sys.platform == "win32" else (read_descriptor,),
                    env=os.environ | _WORKER_VARIABLES,
                    start_new_session=True,  # Ctrl-C reaches only the parent, so it is never mistaken for a crash.
                )
        except OSError as error:
            raise DecoderStartError(f"Cannot start an image decoder with {sys.executable}: {error}.") from None
        self._requests = cast(IO[bytes], self._process.stdin)
        self._responses = io.BufferedReader(cast(io.RawIOBase, self._process.stdout))
        if sys.platform == "linux":
            with suppress(PermissionError):  # The user's pipe buffers have reached the system's limit.
                for pipe in (self._requests, self._responses):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def call_function(self, function: Callable[..., Any], arguments: tuple[Any, ...], settings: SourceSettings) -> Any:
        """Return the result or the exception of the call. If this raises, the process must be terminated."""
        if not self._is_ready:
            self._wait_until_ready()
        cpu_seconds = settings.max_decode_seconds
        try:
            pickle.dump((function, arguments, cpu_seconds, settings.max_decode_memory), self, pickle.HIGHEST_PROTOCOL)
            if self._wait_for_output(WALL_TIME_FACTOR * cpu_seconds):
                return pickle.load(self._responses)
        except BrokenPipeError, EOFError, pickle.UnpicklingError:
            self.terminate()
            if sys.platform == "win32" or self._process.returncode != -signal.SIGPROF:
                raise _ProcessExitError(self._describe_exit()) from None
        raise ImageError("timeout", f"Decoding did not finish, and source.max_decode_seconds is {cpu_seconds:g}")

    def write(self, data: bytes) -> None:
        """Send all of `data`. The pipe is unbuffered, so that a forked copy of this process has nothing to flush."""
        view = memoryview(data)
        while view:
            view = view[self._requests.write(view) :]

    def terminate(self) -> None:
        self._process.kill()
        self._process.wait()
        self.close_pipes()

    def close_pipes(self) -> None:
        # The raw files have no locks, which another thread can hold at the time of a fork.
        for pipe in (self._requests, self._responses.raw, self._liveness_pipe):
            pipe.close()

    def _wait_until_ready(self) -> None:
        output = b""
        while not output.endswith(READY_LINE):
            chunk = self._responses.read1() if self._wait_for_output(STARTUP_TIMEOUT_SECONDS) else b""
            if not chunk:
                self.terminate()
                cause = output.decode(errors="replace").strip().rpartition("\n")[2] or self._describe_exit()
                raise DecoderStartError(f"Cannot start an image decoder with {sys.executable}: {cause}.")
            output += chunk
        self._is_ready = True

    def _wait_for_output(self, timeout_seconds: float) -> bool:
        """Return whether output or EOF arrives in time. Counting polls excludes the time that the caller is stopped."""
        if sys.platform == "win32":
            return True
        poller = select.poll()
        poller.register(self._responses, select.POLLIN)
        for _ in range(math.ceil(timeout_seconds / _POLL_SECONDS)):
            check_cancellation()
            if poller.poll(_POLL_SECONDS * 1000):
                return True
        return False

    def _describe_exit(self) -> str:
        exit_code = self._process.returncode
        return f"signal {-exit_code} ({signal.strsignal(-exit_code)})" if exit_code < 0 else f"exit code {exit_code}"


class _DecoderPool:
    """Runs at most one call per core, which bounds the memory of all decoders."""

    def __init__(self) -> None:
        self.max_process_count = os.process_cpu_count() or 1
        self.call_slots = threading.Semaphore(self.max_process_count)
        self.idle_processes: list[_DecoderProcess] = []  # `append` and `pop` are atomic.
        self.all_processes: weakref.WeakSet[_DecoderProcess] = weakref.WeakSet()

    def start_process(self) -> _DecoderProcess:
        self.all_processes.add(process := _DecoderProcess())
        return process

    def acquire_process(self) -> _DecoderProcess:
        with suppress(IndexError):
            while not (process := self.idle_processes.pop()).is_running():
                process.terminate()
            return process
        return self.start_process()

    def call_process(
        self,
        process: _DecoderProcess,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        settings: SourceSettings,
    ) -> Any:
        try:
            outcome = process.call_function(function, arguments, settings)
        except BaseException:
            process.terminate()
            raise
        if isinstance(outcome, ImageError) and outcome.detail == OUT_OF_MEMORY_DETAIL:
            process.terminate()  # A native decoder can leak after a failed allocation.
            limit_detail = f"{OUT_OF_MEMORY_DETAIL}, and source.max_decode_memory is {settings.max_decode_memory:,}"
            raise ImageError("too_large", limit_detail)
        self.idle_processes.append(process)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


_pool = _DecoderPool()


def call_isolated[*Arguments, Result](
    settings: SourceSettings, function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Return `function(*arguments)`, computed in a decoder process within the limits of `settings`. Thread-safe.

    `function` must be importable, and its arguments and result picklable. Raise ImageError if it fails, crashes or
    exceeds a limit, and DecoderStartError if no process starts.
    """
    with _pool.call_slots:
        check_cancellation()
        # The cause of a first crash can be an earlier image or another program, so a new process must confirm it.
        with suppress(_ProcessExitError):
            return _pool.call_process(_pool.acquire_process(), function, arguments, settings)
        try:
            return _pool.call_process(_pool.start_process(), function, arguments, settings)
        except _ProcessExitError as error:
            raise ImageError("undecodable", f"The decoder crashed with {error}") from None


def map_isolated[Item, Result](
    settings: SourceSettings, function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result | ImageError]:
    """Return the result or the ImageError that `call_isolated` gives for each of `items`.

    All are first tried in one call, which saves context switches. If they fit the limits together, each does alone.
    """
    if len(items) > 1:
        with suppress(ImageError):
            return [*call_isolated(settings, apply_to_each, function, items)]
    outcomes: list[Result | ImageError] = []
    for item in items:
        try:
            outcomes.append(call_isolated(settings, function, item))
        except ImageError as error:
            outcomes.append(error)
    return outcomes


def start_decoders(process_count: int) -> None:
    """Have `process_count` idle processes, at most one per core, so that their start-up overlaps the caller's work."""
    for _ in range(min(process_count, _pool.max_process_count) - len(_pool.idle_processes)):
        _pool.idle_processes.append(_pool.start_process())


@atexit.register
def stop_decoders() -> None:
    """Terminate the idle processes. A later call starts new ones."""
    with suppress(IndexError):
        while True:
            _pool.idle_processes.pop().terminate()


def _replace_pool_after_fork() -> None:
    global _pool
    for process in _pool.all_processes:
        process.close_pipes()
        process.is_running()  # Tells Popen that the process is not a child, which prevents its ResourceWarning.
    _pool = _DecoderPool()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_replace_pool_after_fork)
