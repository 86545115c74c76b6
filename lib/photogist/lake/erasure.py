"""The record of an unfinished `forget`, and the secret keys of the digests in the table `forgotten`."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path

import msgspec

from photogist.lake.directory import MARKER, LakeDirectory

FORGOTTEN_REASON = "forgotten"
# Writing this file commits a `forget`. It is deleted once no other file holds the photos.
ERASURE_FILE = f"{MARKER}/forgetting"
KEYS_FILE = f"{MARKER}/keys.json"


class Erasure(msgspec.Struct, frozen=True):
    photo_ids: frozenset[str] = frozenset()
    recipes_by_digest: dict[str, str | None] = {}  # The rows to add to `forgotten`.
    has_owners: bool = False


def read_pending_erasure(directory: LakeDirectory) -> Erasure | None:
    """Return what an unfinished `forget` has to erase. In lake format 1 the file is empty."""
    try:
        return msgspec.json.decode(directory.read_file(ERASURE_FILE) or b"{}", type=Erasure)
    except FileNotFoundError:
        return None


def commit_erasure(directory: LakeDirectory, erasure: Erasure) -> None:
    """Add `erasure` to any unfinished one, atomically. Readers then hide its photos, and any later run completes it."""
    if pending := read_pending_erasure(directory):
        erasure = Erasure(
            pending.photo_ids | erasure.photo_ids,
            pending.recipes_by_digest | erasure.recipes_by_digest,
            pending.has_owners or erasure.has_owners,
        )
    directory.write_file(ERASURE_FILE, msgspec.json.encode(erasure))


def read_keys(directory: LakeDirectory) -> list[str]:
    """Return the lake's keys. The first is for new digests; the others came with those of another lake."""
    if not directory.file_exists(KEYS_FILE):
        return []
    return msgspec.json.decode(directory.read_file(KEYS_FILE), type=list[str])


def ensure_keys(directory: LakeDirectory, imported_keys: Sequence[str] = ()) -> list[str]:
    """Add `imported_keys` to the lake's keys, generate one if there is none, and return them all."""
    stored_keys = read_keys(directory)
    keys = list(dict.fromkeys([*stored_keys, *imported_keys])) or [secrets.token_hex(32)]
    if keys != stored_keys:
        directory.write_file(KEYS_FILE, msgspec.json.encode(keys))
        if directory.is_local:
            Path(directory.get_uri(KEYS_FILE)).chmod(0o600)
    return keys


def get_key_id(key: str) -> str:
    return _hash_text(key)[:8]


def compute_unkeyed_digest(kind: str, name: str) -> str:
    """Return the digest that lake format 1 stores for `name`, of the kind `photo`, `owner` or `image`."""
    return _hash_text(f"{kind}:{name}")


def compute_digest(key: str, kind: str, name: str) -> str:
    """Return the id of `key`, a colon, and the hash of `key` with the unkeyed digest, so that old rows can be keyed."""
    return ensure_keyed_digest(key, compute_unkeyed_digest(kind, name))


def ensure_keyed_digest(key: str, digest: str) -> str:
    """Apply `key` to `digest` if that is unkeyed."""
    return digest if ":" in digest else f"{get_key_id(key)}:{_hash_text(key + digest)}"


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
