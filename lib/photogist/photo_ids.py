"""Photo ids that differ only in Unicode normalization name the same photo, and a lake stores whichever form it read."""

import unicodedata
from collections.abc import Iterable


def expand_id_forms(photo_ids: Iterable[str]) -> list[str]:
    """Return each of `photo_ids` followed by its NFC and NFD forms, without duplicates."""
    forms = (
        form
        for photo_id in photo_ids
        for form in (photo_id, unicodedata.normalize("NFC", photo_id), unicodedata.normalize("NFD", photo_id))
    )
    return list(dict.fromkeys(forms))
