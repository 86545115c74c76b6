"""An S3 server on loopback."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from pyarrow import fs

from tools.harness.processes import find_free_ports, wait_until

BUCKET = "photos"


@dataclass(frozen=True)
class ObjectStore:
    port: int
    socket_path: Path
    filesystem: fs.S3FileSystem

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which a client connects as `user`."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "user",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def set_environment(self, monkeypatch: pytest.MonkeyPatch) -> None:
        """Replace all AWS_* variables of this process with `self.environment`."""
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def list_files(self, uri: str) -> dict[str, tuple[int, int]]:
        """Return the size and modification time of each file under `uri`, by path."""
        entries = self.filesystem.get_file_info(fs.FileSelector(uri.partition("://")[2], True, recursive=True))
        return {entry.path: (entry.size, entry.mtime_ns) for entry in entries if entry.is_file}


@contextmanager
def run_object_store(weed: str, directory: Path) -> Iterator[ObjectStore]:
    """Run the SeaweedFS program `weed` with the bucket `BUCKET`. Only `admin` creates buckets. `reader` only reads."""
    permissions = {"admin": ["Admin"], "user": ["Read", "Write", "List"], "reader": ["Read", "List"]}
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": "dummy"}], "actions": actions}
        for name, actions in permissions.items()
    ]
    (directory / "users.json").write_text(json.dumps({"identities": identities}))
    services = ("s3", "master", "volume", "filer")
    port_options = [f"{service}.port{suffix}" for service in services for suffix in ("", ".grpc")]
    ports = dict(zip(port_options, find_free_ports(len(port_options)), strict=True))
    options = ports | {
        "dir": directory,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.raftHashicorp": "true",  # Elects the single master without a delay.
        "master.heartbeatInterval": "100ms",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "volume.preStopSeconds": 0,
        "s3": "true",
        "s3.config": directory / "users.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": directory / "s3.sock",
        "filer.localSocket": directory / "filer.sock",
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (directory / "log").open("w") as log_file, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = subprocess.Popen(
            command, cwd=directory, env={"HOME": str(directory)}, stdout=log_file, stderr=log_file
        )
        try:
            endpoint = f"http://127.0.0.1:{ports['s3.port']}"
            filesystem = fs.S3FileSystem(
                access_key="admin",
                secret_key="dummy",
                region="us-east-1",
                endpoint_override=endpoint,
                allow_bucket_creation=True,
            )

            def try_create_bucket() -> bool:
                assert server.poll() is None, (directory / "log").read_text()[-2000:]
                with suppress(OSError):
                    filesystem.create_dir(BUCKET)
                    return True
                return False

            wait_until(try_create_bucket)
            yield ObjectStore(ports["s3.port"], directory / "s3.sock", filesystem)
        finally:
            server.kill()
            server.wait()
            for name, port in ports.items():  # SeaweedFS has no option for the path of these sockets.
                Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)
