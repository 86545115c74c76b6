"""File suffixes and patterns, shared by format detection and the readers."""

import re

from photogist.storage.filesystem import COMPRESSIONS, get_suffix

CSV_SUFFIXES = ("csv", "tsv", "tab")
JSON_SUFFIXES = ("jsonl", "ndjson", "json")
PARQUET_SUFFIXES = ("parquet", "pq")
WORKBOOK_SUFFIXES = ("xlsx", "xlsm", "xlsb", "xls", "ods")
FLICKR_RESPONSE_SUFFIXES = ("json", "jsonp", "jsonl", "js")

FLICKR_RECORD_PATTERN = re.compile(r"(?:.*/)?photo_(\d+)\.json")
YFCC_FILE_PATTERN = re.compile(r"yfcc100m_dataset(-\d+)?(\.tsv|\.txt|\.csv)?(\.bz2|\.gz|\.zst)?")

_JSON_KEY_PATTERN = re.compile(r'"([^"\n]{1,64})"\s*:')


def find_json_keys(text: str) -> list[str]:
    """Return the distinct object keys at any depth of `text`, which need not be complete or valid JSON."""
    return list(dict.fromkeys(_JSON_KEY_PATTERN.findall(text)))


def get_format_suffix(name: str) -> str:
    """Return the suffix of `name`, ignoring a compression suffix: `csv` for both `a.csv` and `a.csv.gz`."""
    return get_suffix(name.rpartition(".")[0]) if get_suffix(name) in COMPRESSIONS else get_suffix(name)
