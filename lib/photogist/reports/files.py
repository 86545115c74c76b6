"""Output directories and CSV files. A file is replaced only if photogist wrote it and it has not been edited since."""

import csv
import hashlib
import io
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from photogist.errors import UsageError
from photogist.reports.unlisted_outputs import is_unlisted_output
from photogist.storage.output_manifest import MANIFEST_NAME, OutputEntry, encode_manifest, read_manifest

STAGING_NAME = ".photogist-staging"


@contextmanager
def prepare_output_directory(directory: Path) -> Iterator[None]:
    """Create `directory`, and convert an `OSError` from that or from the block to a `UsageError`."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UsageError(f"Cannot write to {directory}: {error.strerror}.") from None


def write_outputs(directory: Path, contents: Mapping[str, bytes], input_paths: Collection[str] = ()) -> None:
    """Write `contents`, keyed by file name, to `directory`. If `check_outputs` raises, write nothing."""
    check_outputs(directory, contents, input_paths)
    with stage_files(directory, contents.items()) as digests:
        entries = [OutputEntry(name, digest) for name, digest in digests.items()]
        commit_files(directory, read_manifest(directory), entries)


def check_outputs(directory: Path, names: Iterable[str], input_paths: Collection[str] = ()) -> None:
    """Raise `UsageError` if one of `names` in `directory` is one of `input_paths`, or is not an unedited output."""
    entries = read_manifest(directory)
    for name in names:
        path, digests = directory / name, {entry.sha256 for entry in entries if entry.name == name}
        if not os.path.lexists(path):
            continue
        if is_input_file(path, input_paths):
            raise UsageError(f"{path} is an input of this run, and would be overwritten. Pass another directory.")
        if not (compute_file_digest(path) in digests if digests else is_unlisted_output(path)):
            cause = "it was changed after photogist wrote it" if digests else "photogist did not write it"
            raise UsageError(f"{path} already exists, and {cause}. Move it, or pass another directory.")


@contextmanager
def stage_files(directory: Path, files: Iterable[tuple[str, bytes]]) -> Iterator[dict[str, str]]:
    """Write each name and content in `files` to a hidden subdirectory of `directory`, and yield the digests by name."""
    with prepare_output_directory(directory):
        staging_directory, digests = directory / STAGING_NAME, {}
        shutil.rmtree(staging_directory, ignore_errors=True)  # It exists if a previous run was killed.
        staging_directory.mkdir()
        try:
            for name, content in files:
                (staging_directory / name).write_bytes(content)
                digests[name] = hashlib.sha256(content).hexdigest()
            yield digests
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def commit_files(
    directory: Path,
    old_entries: Sequence[OutputEntry],
    new_entries: Sequence[OutputEntry],
    stale_entries: Collection[OutputEntry] = (),
) -> None:
    """Move the staged `new_entries` into `directory`, and delete the files of `stale_entries`.

    The manifest lists the old and the new files in between, so that a rerun recognizes whatever a kill leaves.
    """

    def write_manifest(entries: Iterable[OutputEntry]) -> None:
        (directory / STAGING_NAME / MANIFEST_NAME).write_bytes(encode_manifest(entries))
        (directory / STAGING_NAME / MANIFEST_NAME).replace(directory / MANIFEST_NAME)

    write_manifest([*old_entries, *new_entries])
    for entry in stale_entries:
        (directory / entry.name).unlink(missing_ok=True)
    for entry in new_entries:
        (directory / STAGING_NAME / entry.name).replace(directory / entry.name)
    replaced_names = {entry.name for entry in (*new_entries, *stale_entries)}
    write_manifest([*(entry for entry in old_entries if entry.name not in replaced_names), *new_entries])


def compute_file_digest(path: Path) -> str | None:
    """Return the SHA-256 digest of `path`, or None unless it is a readable regular file. No output is a link."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def is_input_file(path: Path, input_paths: Iterable[str]) -> bool:
    """Return whether the existing `path` is the same file as one of `input_paths`, which need not exist."""
    for input_path in input_paths:
        with suppress(OSError, ValueError):
            if path.samefile(input_path):
                return True
    return False


def format_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """Return the `columns` of `rows` as a UTF-8 CSV file in which a spreadsheet evaluates no cell."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows([_escape_formula(row[column]) for column in columns] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _escape_formula(value: Any) -> Any:
    """Prefix `value` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    is_formula = isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@")) or value.startswith(("\t", "\r")))
    return f"'{value}" if is_formula else value
