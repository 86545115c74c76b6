"""The location key, which tells whether two photos were taken close together without disclosing where."""

import math
import struct
import zlib

from photogist.sources.rows import PhotoRow

CELL_DEGREES = 0.0027  # 300 m of latitude.


def compute_location_key(latitude: float, longitude: float) -> int:
    """Return a 16-bit hash of the grid cell that contains the position. About 86,000 cells share each key."""
    row_index = math.floor(latitude / CELL_DEGREES)
    # Scaling by the cosine at the center of the row keeps cells square.
    column_index = math.floor(longitude * math.cos(math.radians((row_index + 0.5) * CELL_DEGREES)) / CELL_DEGREES)
    return zlib.crc32(struct.pack("<ii", row_index, column_index)) & 0xFFFF


def apply_coordinate_policy(row: PhotoRow, keep_coordinates: bool) -> None:
    """Set `row.location_key`. Remove the coordinates of `row` unless `keep_coordinates` is true."""
    if row.latitude is not None and row.longitude is not None:
        row.location_key = compute_location_key(row.latitude, row.longitude)
        if not keep_coordinates:
            row.latitude = row.longitude = None
