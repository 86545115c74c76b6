"""The outcome of `summarize` for every photo of the source: the rows of `inventory.csv`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from photogist.images.formats import IMAGE_SUFFIXES
from photogist.local.loader import LocalDataset
from photogist.selection.duplicate_search import DuplicatePairs
from photogist.selection.inventory import Inventory
from photogist.storage.filesystem import get_suffix, resolve_location

Status = Literal["pick", "represented", "duplicate", "screened", "rejected"]

NO_IMAGE_REASON = "no_image"


@dataclass(frozen=True, slots=True)
class InventoryRow:
    photo_id: str
    status: Status
    represented_by: str | None  # The id of a pick, which for a pick is its own. None if screened or rejected.
    detail: str | None  # The id of a duplicate's original, or the reason why the photo was screened or rejected.


def list_inventory_rows(
    source: str, dataset: LocalDataset, inventory: Inventory, duplicates: DuplicatePairs, pick_ids: Sequence[str]
) -> list[InventoryRow]:
    """Return a row for each photo, sorted by id. `inventory` and `duplicates` refer to the rows of `dataset.photos`."""
    photo_ids, ranks = dataset.photos.photo_ids, {photo_id: rank for rank, photo_id in enumerate(pick_ids)}
    original_indices = _choose_originals(photo_ids.tolist(), inventory, duplicates, ranks)
    rows = {photo_id: InventoryRow(photo_id, "screened", None, NO_IMAGE_REASON) for photo_id in dataset.rows}
    for index, photo_id in enumerate(photo_ids):
        if photo_id in ranks:
            rows[photo_id] = InventoryRow(photo_id, "pick", photo_id, None)
        elif reason := inventory.screening_reasons[index]:
            rows[photo_id] = InventoryRow(photo_id, "screened", None, reason)
        elif (original_index := original_indices.get(index, index)) != index:
            pick_id = inventory.represented_by[original_index]
            rows[photo_id] = InventoryRow(photo_id, "duplicate", pick_id, photo_ids[original_index])
        else:
            rows[photo_id] = InventoryRow(photo_id, "represented", inventory.represented_by[index], None)
    return sorted([*rows.values(), *_iter_rejected_rows(source, dataset)], key=lambda row: row.photo_id)


def _choose_originals(
    photo_ids: Sequence[str], inventory: Inventory, duplicates: DuplicatePairs, ranks: Mapping[str, int]
) -> dict[int, int]:
    """Map each row in a group of near-duplicates to the one that stands for the group.

    That is its best pick, or else the original. If the original is screened, a copy replaces it.
    """
    copies_by_original = defaultdict(list)
    for index, original_index in zip(duplicates.indices.tolist(), duplicates.original_indices.tolist(), strict=True):
        copies_by_original[original_index].append(index)

    def get_precedence(index: int) -> tuple[int, bool]:
        return ranks.get(photo_ids[index], len(ranks)), bool(inventory.screening_reasons[index])

    original_indices: dict[int, int] = {}
    for original_index, copy_indices in copies_by_original.items():
        group = [original_index, *copy_indices]
        original_indices |= dict.fromkeys(group, min(group, key=get_precedence))
    return original_indices


def _iter_rejected_rows(source: str, dataset: LocalDataset) -> Iterator[InventoryRow]:
    """Yield the rejected photos. A table row that was merged into another with its id is not a photo of its own."""
    source_prefix = f"{resolve_location(source)}/"
    for row in dataset.rejected_rows:
        photo_id = row.photo_id or row.location
        if row.reason == "duplicate":
            if get_suffix(row.location) not in IMAGE_SUFFIXES:
                continue
            photo_id = row.location.removeprefix(source_prefix)  # A RAW file or backup, which has the id of its JPEG.
        yield InventoryRow(photo_id, "rejected", None, f"{row.reason}: {row.detail}" if row.detail else row.reason)
