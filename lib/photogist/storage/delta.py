"""Opening a Delta table with deltalake, which needs no JVM."""

from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import quote

from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, TableNotFoundError

from photogist.storage.filesystem import file_exists, is_remote
from photogist.storage.object_store import (
    StoreError,
    diagnose_missing_bucket,
    explain_store_error,
    get_delta_options,
    is_s3,
)

if TYPE_CHECKING:
    import pyarrow as pa


def open_delta_table(uri: str, version: int | None = None) -> DeltaTable:
    """Open the table at `uri`. Raises deltalake's `TableNotFoundError` if it has no commit."""
    try:
        return DeltaTable(_quote_uri(uri), version=version, storage_options=get_delta_options(uri) or None)
    except (DeltaError, OSError) as error:
        if cause := explain_store_error(uri, error) or diagnose_missing_bucket(uri):
            raise StoreError(f"Cannot read {uri}: {cause}.") from None
        raise


def create_delta_table(uri: str, schema: pa.Schema, properties: Mapping[str, str]) -> None:
    """Create an empty table at `uri`, unless there is one."""
    options = get_delta_options(uri) or None
    DeltaTable.create(_quote_uri(uri), schema, "ignore", configuration=properties, storage_options=options)


def find_delta_table(uri: str) -> DeltaTable | None:
    """Open the latest version of the table at `uri`, or return None if it has no commit."""
    if not is_remote(uri) and not file_exists(uri):
        return None
    try:
        return open_delta_table(uri)
    except TableNotFoundError:
        return None


def list_data_files(uri: str, version: int | None = None) -> list[str]:
    """Return the sorted names of the data files in `version` of the unpartitioned table at `uri`."""
    return get_file_names(open_delta_table(uri, version))


def get_file_names(table: DeltaTable) -> list[str]:
    return sorted(file_uri.rpartition("/")[2] for file_uri in table.file_uris())


def _quote_uri(uri: str) -> str:
    return quote(uri, safe="/:@") if is_s3(uri) else uri  # deltalake parses it as a URL, and panics on a bracket.
