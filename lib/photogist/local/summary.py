"""The result of `photogist.summarize`. `reports` is imported on first use, because Jinja is slow to import."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from photogist.local.inventory import InventoryRow
from photogist.selection.summary import Pick
from photogist.settings import Settings
from photogist.storage.filesystem import get_base_name, resolve_location

Order = Literal["rank", "time"]

ORDER_DESCRIPTIONS: dict[Order, str] = {"rank": "best first", "time": "in the order taken"}


@dataclass(frozen=True)
class Representative(Pick):
    """A pick with its path, attribution and date: one row of `picks.csv`."""

    path: str
    owner: str | None
    license: str | None
    source_url: str | None
    date_taken: str | None  # Local time, in ISO 8601.


@dataclass(frozen=True)
class Summary:
    """The picks of one collection in `order`, and the outcome for each of its photos."""

    source: str
    picks: list[Representative]
    kept: int  # The number of rows that were not rejected.
    set_aside: dict[str, int]  # The number of rejected rows, by reason.
    settings: Settings
    warnings: list[str]  # One message per setting that had no effect.
    order: Order
    inventory: list[InventoryRow] = field(repr=False)
    image_paths: list[str] = field(repr=False)  # Of every row. No output replaces or deletes one.

    def save(self, output_directory: str | Path) -> None:
        """Write `contact-sheet.jpg`, `index.html`, `picks.csv` and `inventory.csv` to `output_directory`.

        Raise `UsageError`, and write nothing, if one of them exists and is not an unedited output of photogist.
        """
        from photogist.reports.files import write_outputs
        from photogist.reports.summary import render_summary_files

        title = Path(self.source).resolve().name
        subtitle = f"The gist of {self.kept:,} photos, {ORDER_DESCRIPTIONS[self.order]}."
        picks, inventory = list(map(asdict, self.picks)), map(asdict, self.inventory)
        contents = render_summary_files(picks, inventory, title, subtitle, self.settings.source)
        image_paths = [path for path in self.image_paths if get_base_name(path) in contents]
        write_outputs(Path(output_directory), contents, _list_input_paths(self.source, self.settings, image_paths))

    def copy_originals(self, output_directory: str | Path) -> None:
        """Copy the picked files, metadata included, to `output_directory`, numbered in `order`.

        Delete the unedited copies that an earlier run made there from this source.
        """
        from photogist.reports.copies import copy_originals

        pick_paths = [pick.path for pick in self.picks]
        copy_originals(pick_paths, self.source, self.image_paths, Path(output_directory), self.settings.source)

    def _repr_html_(self) -> str:
        from photogist.reports.summary import render_gallery

        return render_gallery(list(map(asdict, self.picks)), self.settings.source)


def check_output_directory(output_directory: str | Path, source: str, settings: Settings) -> None:
    """Raise `UsageError` if a file in `output_directory` would make `Summary.save` fail for `source`."""
    from photogist.reports.files import check_outputs
    from photogist.reports.summary import SUMMARY_NAMES

    check_outputs(Path(output_directory), SUMMARY_NAMES, _list_input_paths(source, settings))


def _list_input_paths(source: str, settings: Settings, image_paths: Iterable[str] = ()) -> list[str]:
    return [*map(resolve_location, filter(None, (source, settings.source.join))), *image_paths]
