"""Settings of parsing, visibility filtering and loss limits."""

from typing import Annotated, Literal

from msgspec import Meta

from photogist.settings.base import Section

SourceFormat = Literal[
    "folder", "csv", "tsv", "jsonl", "xlsx", "parquet", "delta", "webdataset", "img2dataset", "yfcc100m",
    "flickr-api", "flickr-export",
]  # fmt: skip
VisibilityReason = Literal["private", "unsafe", "rejected", "cropped"]


class SourceSettings(Section, frozen=True):
    format: Annotated[SourceFormat | None, Meta(description="Source format. Default: auto-detect.")] = None
    root: Annotated[
        str | None, Meta(description="Base directory of relative image paths. Default: the table's directory.")
    ] = None
    columns: Annotated[
        dict[str, str],
        Meta(description='Source column for each field, as in `faves = "hearts"`. "" ignores the field.'),
    ] = {}
    attributes: Annotated[
        tuple[Annotated[str, Meta(min_length=1)], ...],
        Meta(description="Source columns to publish in `photos` and `representatives`, such as a title or a URL."),
    ] = ()
    join: Annotated[str | None, Meta(description="A second source, joined by id. Its values take precedence.")] = None
    join_columns: Annotated[dict[str, str], Meta(description="As `columns`, for the second source.")] = {}
    sheet: Annotated[
        str | None, Meta(description="Sheet of a workbook. Default: the only sheet with known headers.")
    ] = None
    join_sheet: Annotated[str | None, Meta(description="As `sheet`, for the second source.")] = None
    encoding: Annotated[str, Meta(description="Encoding of a CSV file, such as cp1252 or utf-16.")] = "utf-8"
    tag_separator: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        Meta(description="Separator of the tags in a string. Default: inferred from the first rows."),
    ] = None
    day_first: Annotated[
        bool | None, Meta(description="Whether 01/02/2024 is in February. Default: inferred from the first rows.")
    ] = None
    split_bytes: Annotated[int, Meta(gt=0, lt=100_000_000, description="Bytes of a table per split.")] = 4_000_000

    admit: Annotated[
        tuple[VisibilityReason, ...],
        Meta(description="Visibility flags to ignore, so that photos with them are published."),
    ] = ()
    admit_blank_flags: Annotated[
        bool, Meta(description="Publish photos whose value in a column such as `is_public` is blank or absent.")
    ] = False
    allow_unmatched_flags: Annotated[
        bool, Meta(description="Continue if a flagged row of the second source matches no photo.")
    ] = False
    licenses: Annotated[
        tuple[str, ...], Meta(description='Licenses to publish, such as "CC BY" or "CC0". Empty allows all.')
    ] = ()
    coordinates: Annotated[bool, Meta(description="Publish each photo's latitude and longitude.")] = False
    people: Annotated[
        bool, Meta(description="Keep the names that image metadata marks as people, as tags such as `@Name`.")
    ] = False

    max_bytes: Annotated[int, Meta(gt=0, description="A larger image file is rejected without being read.")] = (
        500_000_000
    )
    max_pixels: Annotated[int, Meta(gt=0, description="A larger image is rejected without being decoded.")] = (
        210_000_000
    )
    max_decode_seconds: Annotated[
        float, Meta(gt=0, le=86_400, description="An image that takes more CPU time to decode is rejected.")
    ] = 20
    max_decode_memory: Annotated[
        int, Meta(ge=200_000_000, description="An image that takes more bytes of memory to decode is rejected.")
    ] = 1_200_000_000
    max_failed_share: Annotated[
        float, Meta(ge=0, le=1, description="A build stops if a larger fraction of the listed images fails.")
    ] = 0.2
    max_lost_share: Annotated[
        float,
        Meta(ge=0, le=1, description="A build stops if it loses a larger fraction of the previous build's photos."),
    ] = 0.2
    min_losses: Annotated[int, Meta(ge=1, description="Minimum failed or lost photos that can stop a build.")] = 20
    accept_disclosures: Annotated[
        bool, Meta(description="Publish regardless of how many photos lost their visibility flags.")
    ] = False
    accept_losses: Annotated[bool, Meta(description="Publish regardless of how many photos failed or were lost.")] = (
        False
    )
