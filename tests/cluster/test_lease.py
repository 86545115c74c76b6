"""One writer at a time in an object store, with a lease of seconds instead of minutes."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from photogist import PhotogistError
from photogist.lake import lock
from photogist.lake.directory import LakeDirectory

LEASE_SECONDS = 3

HOLDER_SCRIPT = f"""
import sys
from photogist.lake.directory import LakeDirectory
directory = LakeDirectory(sys.argv[1], {LEASE_SECONDS})
with directory.acquire_lock():
    print("holding", flush=True)
    input()
    directory.check_lock()
"""


@contextmanager
def start_holder(uri):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", HOLDER_SCRIPT, uri], text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "holding\n"
            yield process
        finally:
            process.kill()


def assert_busy(uri):
    with pytest.raises(lock.BusyError), LakeDirectory(uri, LEASE_SECONDS).acquire_lock():
        pytest.fail("Two writers hold the lease.")


@pytest.mark.slow
def test_renewal_extends_the_lease(s3):
    with start_holder(s3):
        time.sleep(LEASE_SECONDS + 1)
        assert_busy(s3)


@pytest.mark.slow
def test_lease_of_a_killed_holder_expires(s3, store, caplog):
    with start_holder(s3) as holder:
        holder.kill()
    directory = LakeDirectory(s3, LEASE_SECONDS)
    with directory.acquire_lock():
        directory.check_lock()
    assert "no longer being renewed" in caplog.text
    assert not directory.list_files("_photogist/leases")


def test_paused_holder_detects_its_lost_lease(s3):
    directory = LakeDirectory(s3, LEASE_SECONDS)
    with start_holder(s3) as holder:
        holder.send_signal(signal.SIGSTOP)
        with directory.acquire_lock():
            holder.send_signal(signal.SIGCONT)
            assert "lost its lease" in holder.communicate("\n")[1]
            directory.check_lock()


def test_holder_detects_its_deleted_lease(s3):
    directory = LakeDirectory(s3)
    with directory.acquire_lock():
        (file_name,) = directory.list_files("_photogist/leases")
        directory.delete_files(f"_photogist/leases/{file_name}")
        with pytest.raises(PhotogistError, match="lost its lease"):
            directory.check_lock()


def test_clock_skew_does_not_expire_a_live_lease(s3, monkeypatch):
    with start_holder(s3):
        monkeypatch.setattr(lock.time, "time", lambda read_clock=time.time: read_clock() + 3600)
        assert_busy(s3)


def test_simultaneous_claimants_never_overlap(s3):
    start_barrier, critical_section = threading.Barrier(4), threading.Lock()

    def try_lock(_):
        start_barrier.wait()
        try:
            with LakeDirectory(s3, 2 * LEASE_SECONDS).acquire_lock():
                assert critical_section.acquire(blocking=False)
                time.sleep(0.2)
                critical_section.release()
        except lock.BusyError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(try_lock, range(4))))
