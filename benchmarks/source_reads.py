"""Bytes and requests that builds read from tar shards on S3: `python -m benchmarks.source_reads`.

SeaweedFS runs on loopback, behind a proxy that counts the traffic. The lake is on the local disk.
"""

import io
import json
import shutil
import tarfile
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pytest
from PIL import Image

import photogist
from photogist.spark.session import open_spark_session
from photogist.storage import filesystem
from tools.harness.object_store import BUCKET, run_object_store
from tools.harness.s3_proxy import run_fault_proxy

SOURCE_URI = f"s3://{BUCKET}/shards"
SHARD_COUNT = 100
DEFAULT_OVERRIDES = ("features.encoder=fast", "features.max_images=2000")
MIN_FILE_AGE_SECONDS = 2  # A file is cached only if it is older than this.


def create_shard(shard_index: int, photo_count: int, seed: int) -> bytes:
    """Return a shard of distinct JPEG files of about 2 kB, each with a JSON record."""
    rng = np.random.default_rng([seed, shard_index])
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for photo_id in range(shard_index * photo_count, (shard_index + 1) * photo_count):
            image = Image.fromarray(rng.integers(0, 256, (4, 5, 3), np.uint8)).resize((128, 96))
            image.save(jpeg := io.BytesIO(), "JPEG")
            tags = [f"tag{photo_id % 20}x{tag}" for tag in rng.integers(0, 8, 4)]
            record = {"id": photo_id, "tags": tags, "owner": f"owner{rng.integers(5000)}", "public": photo_id % 97 > 0}
            for suffix, data in (("jpg", jpeg.getvalue()), ("json", json.dumps(record).encode())):
                header = tarfile.TarInfo(f"{photo_id:09}.{suffix}")
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))
    return file.getvalue()


def upload_shards(shard_indices: range, photo_count: int, seed: int) -> None:
    for index in shard_indices:
        filesystem.write_file(f"{SOURCE_URI}/{index:05}.tar", create_shard(index, photo_count // SHARD_COUNT, seed))
    time.sleep(MIN_FILE_AGE_SECONDS)


@click.command()
@click.option("--photos", "photo_count", default=100_000, help=f"Number of photos, in {SHARD_COUNT} shards.")
@click.option("--stage", type=click.Choice(["ingest"]), help="Run only this stage.")
@click.option("--set", "overrides", multiple=True, default=DEFAULT_OVERRIDES, show_default=True, help="A setting.")
def main(photo_count: int, stage: str | None, overrides: tuple[str, ...]) -> None:
    """Build three times: from scratch, with nothing changed, and with one shard rewritten."""
    if not (weed := shutil.which("weed")):
        raise click.UsageError("This benchmark needs SeaweedFS's `weed` on PATH.")
    settings = photogist.load_settings(None, list(overrides))
    with (
        tempfile.TemporaryDirectory() as directory,
        run_object_store(weed, Path(directory)) as store,
        run_fault_proxy(store.port) as proxy,
        pytest.MonkeyPatch.context() as environment,
    ):
        store.set_environment(environment)
        environment.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        upload_shards(range(SHARD_COUNT), photo_count, seed=0)
        source_bytes = sum(size for size, _ in store.list_files(SOURCE_URI).values())
        print(f"{photo_count:,} photos in {SHARD_COUNT} shards, {source_bytes:,} bytes")
        with open_spark_session(settings.spark) as spark:
            for label, changed_shards in (("first", range(0)), ("unchanged", range(0)), ("1% changed", range(50, 51))):
                upload_shards(changed_shards, photo_count, seed=1)
                proxy.request_counts.clear()
                proxy.response_bytes, start_time = 0, time.perf_counter()
                photogist.build(spark, SOURCE_URI, Path(directory) / "lake", settings=settings, stage=stage)
                print(
                    f"{label:11}{time.perf_counter() - start_time:7.1f} s{proxy.response_bytes:>15,} bytes"
                    f"{proxy.response_bytes / source_bytes:9.3%}  {dict(proxy.request_counts)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
