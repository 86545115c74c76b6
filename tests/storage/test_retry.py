import errno
import os
import threading

import pytest

from photogist.images.formats import translate_decoder_errors
from photogist.images.loader import translate_io_errors
from photogist.storage import filesystem, retry
from photogist.storage.object_store import StoreError
from photogist.storage.threads import TaskCanceled, check_cancellation, create_thread_pool


@pytest.fixture
def delays(monkeypatch):
    recorded_delays = []
    monkeypatch.setattr(retry, "check_cancellation", recorded_delays.append)
    return recorded_delays


def raise_os_error(error_number):
    raise OSError(error_number, os.strerror(error_number))


def test_call_with_retries_backs_off_exponentially(delays):
    with pytest.raises(StoreError, match="/mnt/a after 7 attempts"):
        retry.call_with_retries("/mnt/a", lambda: raise_os_error(errno.ESTALE))
    assert all(limit / 2 <= delay <= limit for delay, limit in zip(delays, retry.BACKOFF_SECONDS, strict=True))


@pytest.mark.parametrize("location", ["/mnt/a", "s3://bucket/a"])
@pytest.mark.parametrize("error_number", [errno.ENOENT, errno.EACCES])
def test_call_with_retries_raises_path_error_at_once(delays, location, error_number):
    with pytest.raises(OSError, match=os.strerror(error_number)):
        retry.call_with_retries(location, lambda: raise_os_error(error_number))
    assert delays == []


@pytest.mark.parametrize(
    "translate_errors", [translate_decoder_errors, translate_io_errors, lambda: filesystem.translate_read_errors("/a")]
)
def test_error_translation_raises_store_error_for_transient_error(translate_errors):
    with pytest.raises(StoreError), translate_errors():
        raise_os_error(errno.ETIMEDOUT)


def test_thread_pool_cancels_waiting_task_on_error():
    started = threading.Event()

    def wait_for_cancellation():
        started.set()
        check_cancellation(3600)

    with pytest.raises(KeyboardInterrupt), create_thread_pool(1) as pool:
        future = pool.submit(wait_for_cancellation)
        started.wait()
        raise KeyboardInterrupt
    assert isinstance(future.exception(), TaskCanceled)
