"""Extraction through Arrow's S3 client from a server with added latency, against extraction from the local disk."""

import asyncio
import multiprocessing
import os
import re
import socket
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.extraction import list_images, time_extraction
from benchmarks.inputs import Inputs
from photogist import load_settings
from photogist.images.loader import format_tar_path

LATENCY_SECONDS = 0.03
CORPUS_FRACTION = 0.015
DEFAULT_ENCODER_STRIDE = 3  # The default encoder gets a third of the images.


def benchmark_object_store(inputs: Inputs) -> Iterator[str]:
    """Time extraction of 1.5% of `--photos` from S3, with 30 ms per request, against the disk."""
    directory = inputs.prepare_image_directory(round(inputs.large_photo_count * CORPUS_FRACTION))
    layouts = {"files": list_images(directory), "tar shard": _write_shard(directory)}
    with _serve_directory(directory.parent) as uri:
        for encoder, stride in (("fast", 1), ("default", DEFAULT_ENCODER_STRIDE)):
            settings = load_settings(None, [f"features.encoder={encoder}"])
            for layout, all_paths in layouts.items():
                paths = all_paths[: len(all_paths) // stride]
                uris = [path.replace(str(directory.parent), uri, 1) for path in paths]
                # This order cancels a linear drift in the machine's speed.
                seconds = [time_extraction(run, settings, with_thumbnails=True) for run in (paths, uris, uris, paths)]
                disk_rate, s3_rate = 2 * len(paths) / sum(seconds[::3]), 2 * len(paths) / sum(seconds[1:3])
                rates = f"{s3_rate:.0f} of {disk_rate:.0f} images per second"
                yield f"{encoder}, {layout}: {rates}, {s3_rate / disk_rate:.0%}"


def _write_shard(directory: Path) -> list[str]:
    """Write the images of `directory` to a sibling tar file, and return their paths in it."""
    shard = directory.with_suffix(".tar")
    with tarfile.open(shard, "w") as archive:
        archive.add(directory, directory.name)
    with tarfile.open(shard) as archive:
        return [
            format_tar_path(str(shard), item.offset_data, item.size, item.name) for item in archive if item.isfile()
        ]


@contextmanager
def _serve_directory(directory: Path) -> Iterator[str]:
    """Serve `directory` as a bucket on loopback, point the AWS_* variables at it, and yield its URI."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.get_context("spawn").Process(target=_run_server, args=(listener, directory))
        variables = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{listener.getsockname()[1]}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        server.start()
        try:
            with mock.patch.dict(os.environ, variables, clear=True):
                yield "s3://bucket"
        finally:
            server.kill()
            server.join()


def _run_server(listener: socket.socket, directory: Path) -> None:
    """Answer HEAD and ranged GET requests. A complete S3 server would take much of the cores that are measured."""

    async def serve_requests() -> None:
        paths = {f"/bucket/{path.relative_to(directory)}": path for path in directory.rglob("*")}
        await (await asyncio.start_server(partial(_serve_connection, paths), sock=listener)).serve_forever()

    asyncio.run(serve_requests())


async def _serve_connection(paths: dict[str, Path], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
        while request := (await reader.readuntil(b"\r\n\r\n")).decode():
            await asyncio.sleep(LATENCY_SECONDS)
            writer.write(_format_response(paths[request.split()[1]], request))


def _format_response(path: Path, request: str) -> bytes:
    if not (byte_range := re.search(r"bytes=(\d+)-(\d+)", request)):
        return f"HTTP/1.1 200 OK\r\nContent-Length: {path.stat().st_size}\r\n\r\n".encode()
    first, last = map(int, byte_range.groups())
    with path.open("rb") as file:
        body = os.pread(file.fileno(), last + 1 - first, first)
    headers = f"Content-Range: bytes {first}-{last}/{path.stat().st_size}\r\nContent-Length: {len(body)}"
    return f"HTTP/1.1 206 Partial Content\r\n{headers}\r\n\r\n".encode() + body
