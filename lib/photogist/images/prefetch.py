"""Reads of images ahead of their use, so that the latency of storage overlaps decoding and inference."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from functools import partial

from msgspec.structs import replace

from photogist.images.formats import ImageError
from photogist.images.loader import TarMember, format_tar_path, parse_tar_member, read_image_bytes
from photogist.settings.source import SourceSettings
from photogist.storage.threads import create_thread_pool

MAX_READ_BYTES = 8 * 2**20  # Of one read ahead. A larger image is read only when it is used.
MAX_RUN_LENGTH = 256
MAX_GAP_BYTES = 2**16  # Between two members of a run. Reading that much costs less than another request.

# Returns what `read_image_bytes` returns, or raises what it raises. Thread-safe.
type ImageReader = Callable[[], bytes]


def prefetch_images(paths: Iterable[str], settings: SourceSettings, read_count: int) -> Generator[ImageReader]:
    """Yield a reader for each of `paths`, while up to `read_count` later reads run on threads.

    A read is one image, or a run of adjacent members of a tar file. The reads ahead hold at most `read_count` times
    `MAX_READ_BYTES`. Closing the generator cancels the unfinished reads.
    """
    with create_thread_pool(read_count) as pool:
        pending_runs: deque[list[ImageReader]] = deque()
        for run in _group_tar_members(paths, settings):
            pending_runs.append(_start_read(pool, run, settings))
            if len(pending_runs) > read_count:
                yield from pending_runs.popleft()
        while pending_runs:
            yield from pending_runs.popleft()


def _group_tar_members(paths: Iterable[str], settings: SourceSettings) -> Iterator[str | list[TarMember]]:
    """Yield `paths` in order, with each run of tar members that one read can cover as a list."""
    run: list[TarMember] = []
    for path in paths:
        member = parse_tar_member(path)
        if member and not 0 < member.end - member.start <= min(MAX_READ_BYTES, settings.max_bytes):
            member = None
        if run and not (member and _can_extend_run(run, member)):
            yield run
            run = []
        if member:
            run.append(member)
        else:
            yield path
    if run:
        yield run


def _can_extend_run(run: list[TarMember], member: TarMember) -> bool:
    return (
        member.shard == run[0].shard
        and 0 <= member.start - run[-1].end <= MAX_GAP_BYTES
        and member.end - run[0].start <= MAX_READ_BYTES
        and len(run) < MAX_RUN_LENGTH
    )


def _start_read(pool: Executor, run: str | list[TarMember], settings: SourceSettings) -> list[ImageReader]:
    if isinstance(run, str):
        future = pool.submit(
            read_image_bytes, run, replace(settings, max_bytes=min(MAX_READ_BYTES, settings.max_bytes))
        )
        return [partial(_finish_image, future, run, settings)]
    run_path = format_tar_path(run[0].shard, run[0].start, run[-1].end - run[0].start, "")
    future = pool.submit(read_image_bytes, run_path, replace(settings, max_bytes=MAX_READ_BYTES))
    return [partial(_finish_tar_member, future, run[0].start, member, settings) for member in run]


def _finish_tar_member(future: Future[bytes], run_start: int, member: TarMember, settings: SourceSettings) -> bytes:
    try:
        return future.result()[member.start - run_start : member.end - run_start]
    except ImageError:  # The cause can be a bad sector in another member.
        return read_image_bytes(member.path, settings)


def _finish_image(future: Future[bytes], path: str, settings: SourceSettings) -> bytes:
    try:
        return future.result()
    except ImageError as error:
        if error.reason != "too_large":
            raise
    return read_image_bytes(path, settings)
