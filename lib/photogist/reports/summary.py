"""The files that `summarize --out` writes. Each pick is a mapping with the columns of `picks.csv`."""

import base64
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jinja2

from photogist.images.loader import load_image
from photogist.images.thumbnail import encode_thumbnail
from photogist.reports.contact_sheet import encode_contact_sheet, render_contact_sheet
from photogist.reports.files import format_csv
from photogist.settings.source import SourceSettings
from photogist.storage.threads import create_thread_pool

PickRows = Sequence[Mapping[str, Any]]

GALLERY_PX = 720
PICK_COLUMNS = (
    "rank", "photo_id", "path", "cluster_id", "score", "representativeness", "attractiveness", "semantic_score",
    "stands_for", "reason", "owner", "license", "source_url", "x", "y", "date_taken",
)  # fmt: skip
INVENTORY_COLUMNS = ("photo_id", "status", "represented_by", "detail")
SUMMARY_NAMES = ("index.html", "contact-sheet.jpg", "picks.csv", "inventory.csv")

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("photogist.reports"), autoescape=True)


def render_summary_files(
    picks: PickRows, inventory: Iterable[Mapping[str, Any]], title: str, subtitle: str, settings: SourceSettings
) -> dict[str, bytes]:
    """Return the content of each of `SUMMARY_NAMES`. `title` and `subtitle` are the heading of `index.html`."""
    jpegs = _create_thumbnails(picks, settings)
    captions = [f"{pick['rank']}. {(pick['date_taken'] or '')[:10]} {pick['photo_id']}" for pick in picks]
    contents = (
        _render_template("page.html", picks, jpegs, title=title, subtitle=subtitle).encode(errors="backslashreplace"),
        encode_contact_sheet(render_contact_sheet(jpegs, captions)),
        format_csv(PICK_COLUMNS, picks),
        format_csv(INVENTORY_COLUMNS, inventory),
    )
    return dict(zip(SUMMARY_NAMES, contents, strict=True))


def render_gallery(picks: PickRows, settings: SourceSettings) -> str:
    """Return the gallery of `picks` as an HTML fragment."""
    return _render_template("gallery.html", picks, _create_thumbnails(picks, settings))


def _create_thumbnails(picks: PickRows, settings: SourceSettings) -> list[bytes]:
    def create_thumbnail(path: str) -> bytes:
        return encode_thumbnail(load_image(path, GALLERY_PX, settings).pixels, GALLERY_PX)

    with create_thread_pool(os.process_cpu_count()) as pool:
        return list(pool.map(create_thumbnail, [pick["path"] for pick in picks]))


def _render_template(name: str, picks: PickRows, jpegs: list[bytes], **variables: Any) -> str:
    """Render the template `name` with `jpegs` inlined as data URIs, so that the page is a single file."""
    base64_jpegs = [base64.b64encode(jpeg).decode() for jpeg in jpegs]
    return _TEMPLATES.get_template(name).render(picks=zip(picks, base64_jpegs, strict=True), **variables)
