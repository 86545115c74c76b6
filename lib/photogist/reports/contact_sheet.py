"""Contact sheets: captioned thumbnails in a grid."""

import io
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from PIL import Image, ImageDraw, ImageFont, ImageOps

if TYPE_CHECKING:
    from photogist.lake.reader import Lake

PICKS_PER_TOPIC = 6
CELL_SIZE, GAP_PX, CAPTION_HEIGHT = (320, 240), 12, 26
STEP_X, STEP_Y = CELL_SIZE[0] + GAP_PX, CELL_SIZE[1] + CAPTION_HEIGHT + GAP_PX
JPEG_QUALITY = 88
BACKGROUND_COLOR, TEXT_COLOR = (24, 24, 27), (228, 228, 231)


def render_contact_sheet(jpegs: Sequence[bytes], captions: Sequence[str], column_count: int = 0) -> Image.Image:
    """Return a grid of `jpegs` with `captions`. Empty bytes leave a blank cell; `column_count` 0 is automatic."""
    column_count = column_count or min(len(jpegs), max(5, math.ceil(math.sqrt(len(jpegs))))) or 1
    row_count = math.ceil(len(jpegs) / column_count)
    sheet = Image.new("RGB", (GAP_PX + column_count * STEP_X, GAP_PX + row_count * STEP_Y), BACKGROUND_COLOR)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for index, (jpeg, caption) in enumerate(zip(jpegs, captions, strict=True)):
        left, top = GAP_PX + index % column_count * STEP_X, GAP_PX + index // column_count * STEP_Y
        if jpeg:
            image = Image.open(io.BytesIO(jpeg)).convert("RGB")
            sheet.paste(ImageOps.pad(image, CELL_SIZE, color=BACKGROUND_COLOR), (left, top))
        line = " ".join(caption.split())
        line = line if len(line) <= 40 else f"{line[:18]}...{line[-19:]}"
        draw.text((left + CELL_SIZE[0] // 2, top + CELL_SIZE[1] + 6), line, TEXT_COLOR, font, anchor="ma")
    return sheet


def encode_contact_sheet(sheet: Image.Image) -> bytes:
    sheet.save(buffer := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()


def is_contact_sheet(image: Image.Image) -> bool:
    """Return whether `image` has the grid dimensions and the background color of `render_contact_sheet`."""
    if image.width % STEP_X != GAP_PX or image.height % STEP_Y != GAP_PX:
        return False
    # Only the luma is compared, because JPEG's larger chroma blocks reach into the first cell.
    (corner_level,) = image.crop((0, 0, 1, 1)).convert("L").tobytes()
    return abs(corner_level - BACKGROUND_COLOR[1]) <= 8


def topics_sheet(lake: Lake, topics: Sequence[dict[str, Any]]) -> Image.Image:
    """Return a contact sheet with one row of top picks for each of `topics`, which are rows of `lake.topics()`."""
    cells = []
    for topic in topics:
        if picks := lake.picks(topic["topic_id"], PICKS_PER_TOPIC):
            jpegs = lake.thumbnails([pick["photo_id"] for pick in picks])
            # A photo that was pinned since the build can lack a thumbnail.
            cells += [(jpegs.get(pick["photo_id"], b""), f"{topic['label']} {pick['rank']}") for pick in picks]
            cells += [(b"", "")] * (PICKS_PER_TOPIC - len(picks))
    return render_contact_sheet([jpeg for jpeg, _ in cells], [caption for _, caption in cells], PICKS_PER_TOPIC)
