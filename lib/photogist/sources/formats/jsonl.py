"""Reader for JSON Lines files, JSON arrays of records and COCO annotations."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, starmap
from typing import Any

import msgspec

from photogist.errors import UsageError
from photogist.sources.columns import ATTRIBUTE_PREFIX, ColumnMapping
from photogist.sources.file_patterns import JSON_SUFFIXES, find_json_keys
from photogist.sources.formats import coco
from photogist.sources.location import SourceLocation
from photogist.sources.row_mapper import Record, RecordReader
from photogist.sources.rows import ScanPlan
from photogist.sources.table_plan import plan_table_scan
from photogist.sources.tasks import TaskRunner
from photogist.sources.text_splits import MAX_RECORD_BYTES, FileSplit, parse_partition_values
from photogist.sources.text_splitter import TextFile, create_text_readers
from photogist.storage import filesystem

MAX_DOCUMENT_BYTES = 1_000_000_000  # Of a file that is one JSON value, which is read into memory.

_ARRAY_PATTERN = re.compile(rb"\s*\[")
_COCO_KEY_PATTERN = re.compile(rb'\s*\{\s*"(info|licenses|images|annotations|categories)"\s*:')
_CONTAINER_PATTERN = re.compile(rb"[\[{]")
_OBJECT_ARRAY_PATTERN = re.compile(rb"\[\s*\{")
_DOCUMENT_DECODER = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw])


def plan_scan(source: SourceLocation) -> ScanPlan:
    parts = source.list_parts("jsonl", "ndjson") or source.list_parts(*JSON_SUFFIXES)
    return plan_table_scan(source, parts, partial(_iter_readers, source, parts))


def parse_json_record(location: str, data: bytes) -> Record:
    """Parse `data` as one JSON object. Return a `malformed` record if it is anything else."""
    try:
        return _create_record(location, _decode_json(data))
    except (ValueError, RecursionError) as error:
        rejection = ("malformed", f"Not JSON in UTF-8 ({error})")
        return Record(location, {}, rejection=rejection, unread_headers=find_json_keys(data.decode(errors="ignore")))


def _decode_json(data: bytes) -> Any:
    """Decode UTF-8 JSON that can contain NaN and Infinity, which Python writes. Raise ValueError or RecursionError."""
    if b"NaN" not in data:  # msgspec is faster than `json`, but rejects non-finite numbers.
        try:
            return msgspec.json.decode(data)
        except msgspec.DecodeError:
            pass
    text = data.decode()
    value = json.loads(text)
    if "\\u" in text:
        msgspec.json.encode(value)  # Raises for a lone surrogate, which `json` accepts and Arrow cannot store.
    return value


def _create_record(location: str, value: Any) -> Record:
    if isinstance(value, dict) and value:
        return Record(location, value)
    return Record(location, {}, rejection=("malformed", "Not a JSON object with fields"))


def _iter_readers(source: SourceLocation, parts: Sequence[str], runner: TaskRunner) -> Iterator[RecordReader]:
    def create_file(part: str, is_document: bool) -> TextFile[Record]:
        partition_values = parse_partition_values(part, source.directory)
        return TextFile(part, partial(_read_records, is_document, source.columns, partition_values), not is_document)

    tasks = ((part, source.create_task(partial(_is_document, part), part)) for part in parts)
    return create_text_readers(source, starmap(create_file, source.plan_cache.run_tasks(tasks, bool, runner)), runner)


def _is_document(location: str) -> bool:
    """Return whether `location` is one JSON value, as opposed to one value per line."""
    if _ARRAY_PATTERN.match(filesystem.read_head(location, 256).removeprefix(BOM_UTF8)):
        return True
    with FileSplit(location).open_stream() as file:
        lines = (line.removeprefix(BOM_UTF8) for line in iter(partial(file.readline, MAX_RECORD_BYTES), b""))
        first_line, second_line, *_ = [*islice(filter(bytes.strip, lines), 2), b"", b""]
    if not first_line.lstrip().startswith(b"{"):
        return False
    if len(first_line) >= MAX_RECORD_BYTES - len(BOM_UTF8):
        return bool(_COCO_KEY_PATTERN.match(first_line))
    if not second_line:
        return True
    # In JSON Lines, even a malformed first line is followed by an object and not by a key.
    return first_line.rstrip().endswith((b"{", b"[")) or second_line.lstrip().startswith(b'"')


def _read_records(
    is_document: bool, columns: ColumnMapping, partition_values: dict[str, str | None], file_split: FileSplit
) -> Iterator[Record]:
    if is_document:
        records = _read_document_records(file_split.location, columns)
    else:
        records = starmap(parse_json_record, file_split.iter_lines())
    for record in records:
        if not record.rejection:
            record.cells.update(partition_values)
        yield record


def _read_document_records(location: str, columns: ColumnMapping) -> Iterator[Record]:
    """Yield the records of a file that is one JSON array or object."""
    with FileSplit(location).open_stream() as file:
        data = file.read(MAX_DOCUMENT_BYTES).removeprefix(BOM_UTF8)
        if file.read(1):
            raise UsageError(
                f"{location} is one JSON value of more than {MAX_DOCUMENT_BYTES:,} bytes. Convert it to JSON Lines."
            )
    try:
        document = _split_document(data)
        if isinstance(document, dict) and coco.is_coco_document(document):
            for record_number, cells in enumerate(coco.iter_image_cells(document), 1):
                yield _create_record(f"{location}:{record_number}", cells)
            return
        items = document if isinstance(document, list) else _find_items(document, columns)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {location}: {error}") from None
    for record_number, item in enumerate([msgspec.Raw(data)] if items is None else items, 1):
        if len(item) < MAX_RECORD_BYTES:
            yield parse_json_record(f"{location}:{record_number}", bytes(item))
        else:
            detail = f"The row has {len(item):,} bytes, and the limit is {MAX_RECORD_BYTES:,}"
            yield Record(f"{location}:{record_number}", {}, rejection=("too_large", detail))


def _split_document(data: bytes) -> list[msgspec.Raw] | dict[str, msgspec.Raw]:
    """Split the top level of `data` without decoding the values. Raise ValueError or RecursionError."""
    try:
        return _DOCUMENT_DECODER.decode(data)
    except msgspec.DecodeError:  # `_decode_json` accepts non-finite numbers, which are then encoded as null.
        return _DOCUMENT_DECODER.decode(msgspec.json.encode(_decode_json(data)))


def _find_items(document: dict[str, msgspec.Raw], columns: ColumnMapping) -> list[msgspec.Raw] | None:
    """Return the records of `{"photos": [{...}]}` or of an object of columns, or None if `document` is a record."""
    headers_by_field = dict(columns.match_headers(document))
    if not all(field.startswith(ATTRIBUTE_PREFIX) for field in headers_by_field):  # An album can have a title too.
        key_header = headers_by_field.get("id") or headers_by_field.get("path") or headers_by_field.get("url")
        is_columnar = key_header and all(_CONTAINER_PATTERN.match(value) for value in document.values())
        return _transpose_columns(document) if is_columnar else None
    arrays = [value for value in document.values() if _OBJECT_ARRAY_PATTERN.match(value)]
    return msgspec.json.decode(arrays[0], type=list[msgspec.Raw]) if len(arrays) == 1 else None


def _transpose_columns(document: dict[str, msgspec.Raw]) -> list[msgspec.Raw]:
    """Convert `{"id": [7, 8]}`, or `{"id": {"0": 7, "1": 8}}` as pandas writes it, to records. Raise ValueError."""
    cells_by_header: dict[str, dict[Any, msgspec.Raw]] = {}
    for header, value in document.items():
        cells = _DOCUMENT_DECODER.decode(value)
        cells_by_header[header] = cells if isinstance(cells, dict) else dict(enumerate(cells))
    row_keys = next(iter(cells_by_header.values())).keys()
    if any(cells.keys() != row_keys for cells in cells_by_header.values()):
        raise ValueError("its columns do not have the same rows")
    records = ({header: cells[key] for header, cells in cells_by_header.items()} for key in row_keys)
    return [msgspec.Raw(msgspec.json.encode(record)) for record in records]
