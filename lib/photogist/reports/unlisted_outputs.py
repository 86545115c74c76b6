"""Recognition, by their content, of the outputs of version 0.1, which wrote no manifest."""

from pathlib import Path

from PIL import Image

from photogist.reports.contact_sheet import is_contact_sheet
from photogist.storage.output_manifest import UNLISTED_PICKS_HEADER, read_file_head

_EVALUATION_HEADER = b"collection,method,size,mu,redundancy,concept_recall\r\n"
_PAGE_TITLE_SUFFIX = " · photogist</title>".encode()


def is_unlisted_output(path: Path) -> bool:
    """Return whether the file `path` has the name and the content of an output of version 0.1."""
    if path.is_symlink() or not (head := read_file_head(path)):
        return False
    match path.name:
        case "picks.csv":
            return head.startswith(UNLISTED_PICKS_HEADER)
        case "index.html":
            return _PAGE_TITLE_SUFFIX in head and b'<div class="photogist">' in head
        case "evaluation.csv":
            return head.startswith(_EVALUATION_HEADER)
        case "evaluation.png":
            return b"Matplotlib" in head and is_unlisted_output(path.with_suffix(".csv"))
        case "contact-sheet.jpg" | "topics.jpg":
            try:
                with Image.open(path, formats=["JPEG"]) as image:
                    return is_contact_sheet(image)
            except OSError, Image.DecompressionBombError:
                return False
    return False
