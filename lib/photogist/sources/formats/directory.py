"""Reader for a directory of images, with keywords, ratings and visibility flags from metadata and sidecar files."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from photogist.errors import UsageError
from photogist.images.formats import (
    IMAGE_SUFFIXES,
    RAW_SUFFIXES,
    VIDEO_SUFFIXES,
    ImageError,
    detect_image_format,
    translate_decoder_errors,
)
from photogist.images.headers import parse_header
from photogist.images.loader import translate_io_errors
from photogist.images.metadata import read_embedded_metadata
from photogist.images.metadata_block import MetadataBlock
from photogist.settings.source import SourceSettings
from photogist.sources import listing, parsers
from photogist.sources.columns import normalize_header
from photogist.sources.directory_flags import iter_directory_flags
from photogist.sources.fingerprints import fingerprint_image
from photogist.sources.location import SourceLocation
from photogist.sources.people import filter_tags
from photogist.sources.photo_metadata import fill_row, iter_visibility_flags
from photogist.sources.rows import FILE_COST_BYTES, PhotoRow, RowReader, ScanPlan, Split, group_entries
from photogist.sources.shots import (
    SIDECAR_SUFFIXES,
    Shot,
    ShotFile,
    choose_primary_images,
    group_shots,
    list_aae_originals,
)
from photogist.sources.sidecars import read_picasa_ini, read_sidecar
from photogist.sources.tasks import FileStatuses, Task
from photogist.sources.visibility import VisibilityFlag, fold_name, load_visibility_rules
from photogist.storage import filesystem
from photogist.storage.filesystem import FileStatus, escape_undecodable, get_base_name, get_suffix

logger = logging.getLogger(__name__)

_RULES = load_visibility_rules()
_JSON_FLAGS = {normalize_header(header): flag for flag in _RULES.columns.values() for header in flag.headers}
_SIDECAR_FLAGS: dict[str, Mapping[str, VisibilityFlag]] = {
    "xmp": _RULES.xmp,
    "json": _JSON_FLAGS,
    "yml": _JSON_FLAGS,
    "pp3": _RULES.pp3,
}


@dataclass
class _FileMetadata:
    file: ShotFile
    blocks: Sequence[MetadataBlock] = ()
    flags: Sequence[tuple[str, str]] = ()
    error: ImageError | None = None
    can_have_flags: bool = True  # False for a file that is empty or is not an image.


class _ShotRow(NamedTuple):
    row: PhotoRow
    directory_names: Sequence[str] = ()


def plan_scan(source: SourceLocation) -> ScanPlan:
    if not source.is_directory:
        raise UsageError(f"source.format is folder, but {source.location} is not a directory.")
    if not source.settings.format and (bundle := listing.find_bundle(source.location)):
        raise UsageError(f"{listing.explain_bundle(bundle)} To read every file in it, pass --format folder.")
    shots = group_shots(source.file_names)
    names = [image.name for shot in shots for image in shot.images if image.suffix not in VIDEO_SUFFIXES]
    if not any(get_suffix(name) in IMAGE_SUFFIXES or name.endswith("/") for name in names) and not any(
        _can_be_image(filesystem.join_location(source.directory, name)) for name in names
    ):
        raise UsageError(f"{source.location} contains no images, and no table in a supported format.")
    if aae_originals := list_aae_originals(shots):
        logger.warning(
            "Images with an .AAE file and no edited copy: %d, such as %s. Their edits, including crops, are not "
            "applied. Export the edited photos from Photos.",
            len(aae_originals),
            escape_undecodable(aae_originals[0]),
        )
    table_names = source.list_top_level_tables()
    return ScanPlan(
        iter_splits=lambda _: _iter_splits(source, shots),
        estimated_bytes=sum(len(shot.images) for shot in shots) * FILE_COST_BYTES,
        has_unique_ids=True,
        can_mark_people=True,
        context_headers=("folder", "owner"),
        notes=[f"{name} is not read. To use its columns, pass it as the source." for name in table_names[:3]],
    )


def _iter_splits(source: SourceLocation, shots: Sequence[Shot]) -> Iterator[Split]:
    """Yield splits with one reader per shot, so that a changed file costs only its own shot."""
    directory = source.directory
    read_shot = partial(_read_rows, directory, source.settings, source.columns.is_context_header("folder"))

    def create_reader(shot: Shot) -> RowReader:
        names = [*(file.name for file in (*shot.images, *shot.sidecars)), *shot.picasa_names]
        statuses = source.get_file_statuses(filesystem.join_location(directory, name) for name in names)
        return Task(partial(read_shot, shot, statuses or {}), statuses)

    for first_name, group in group_entries(shots, lambda shot: shot.images[0].name, source.settings):
        yield Split(list(map(create_reader, group)), f"from {first_name}", filesystem.is_remote(directory))


def _read_rows(
    directory: str, settings: SourceSettings, is_grouped_by_directory: bool, shot: Shot, statuses: FileStatuses
) -> Iterator[PhotoRow]:
    """Yield the rows of `shot`, each without the names that it marks as people."""
    for row, directory_names in _read_shot(directory, settings, shot, statuses):
        row.tags = row.tags or parsers.clean_tags(directory_names)
        row.context = "/".join(directory_names) if is_grouped_by_directory and directory_names else None
        if row.people:
            row.tags = filter_tags(row.tags, (), settings.people, row.people)
        yield row


def _read_shot(directory: str, settings: SourceSettings, shot: Shot, statuses: FileStatuses) -> list[_ShotRow]:
    """Return a row for each file of `shot` that is an image or a video."""
    first_name = shot.images[0].name
    if first_name.endswith("/") or get_suffix(first_name) in VIDEO_SUFFIXES:
        row = _create_file_row(directory, first_name)
        is_directory = first_name.endswith("/")
        row.reason, row.detail = ("unreadable", "The directory cannot be listed") if is_directory else ("video", None)
        return [_ShotRow(row)]
    images = [
        image
        for image in shot.images
        if get_suffix(image.name) in IMAGE_SUFFIXES or _can_be_image(filesystem.join_location(directory, image.name))
    ]
    if not images:
        return []
    primary_images = choose_primary_images(images)
    rows = {
        image: fingerprint_image(_create_file_row(directory, image.name), settings, dict(statuses)) for image in images
    }
    image_metadata = [_read_image_metadata(image, row, settings) for image, row in rows.items()]
    sidecar_metadata = [
        _read_sidecar_metadata(directory, sidecar, settings) for sidecar in dict.fromkeys(shot.sidecars)
    ]
    sidecar_metadata = _drop_sidecars_of_other_images(sidecar_metadata, images)
    picasa_metadata = [
        _read_picasa_metadata(directory, name, image, statuses)
        for name in shot.picasa_names
        for image in images
        if not image.is_backup
    ]
    flags = {flag for metadata in image_metadata + sidecar_metadata + picasa_metadata for flag in metadata.flags}
    shot_rows = []
    for image, row in rows.items():
        if image not in primary_images:
            # It has no path, so that it never replaces a primary image that is rejected.
            photo_id, detail = (
                escape_undecodable(primary_images[0].name),
                "The original, RAW file or backup of this photo",
            )
            shot_rows.append(_ShotRow(PhotoRow(row.location, photo_id, reason="duplicate", detail=detail)))
            continue
        sources = _order_metadata(image, primary_images, image_metadata, sidecar_metadata) + picasa_metadata
        blocks = [block for metadata in sources for block in metadata.blocks]
        fill_row(row, blocks)
        _reject_if_unreadable(row, image, sources)
        directory_names = escape_undecodable(image.name).split("/")[:-1]
        directory_flags = iter_directory_flags(row.location, directory_names)
        row.visibility_flags = tuple(sorted({*flags, *directory_flags, *_iter_crop_flags(image, sources)}))
        shot_rows.append(_ShotRow(row, directory_names))
    return shot_rows


def _create_file_row(directory: str, name: str) -> PhotoRow:
    location = filesystem.join_location(directory, name)
    return PhotoRow(location, escape_undecodable(name), path=location)


def _can_be_image(location: str) -> bool:
    """Return whether `location` is a regular file that has an image's signature or cannot be opened."""
    if not filesystem.is_remote(location) and not filesystem.file_exists(location):  # A dangling link or a pipe.
        return False
    try:
        with translate_io_errors(), filesystem.open_file(location) as file, translate_decoder_errors():
            detect_image_format(file)
    except ImageError as error:
        return error.reason in ("unreadable", "no_decoder")
    return True


def _read_image_metadata(image: ShotFile, row: PhotoRow, settings: SourceSettings) -> _FileMetadata:
    """Read the metadata embedded in `image`, whose fingerprinted row is `row`."""
    # The size of a RAW file does not matter if only its header is read, for the JPEG next to it.
    if row.reason and not (row.reason == "too_large" and image.suffix in RAW_SUFFIXES):
        return _FileMetadata(image, error=ImageError(row.reason, str(row.detail)), can_have_flags=row.reason != "empty")
    try:
        with translate_io_errors(), filesystem.open_file(row.location) as file:
            blocks = parse_header(read_embedded_metadata, file, settings)
    except ImageError as error:
        return _FileMetadata(image, error=error, can_have_flags=_can_be_image(row.location))
    return _FileMetadata(image, blocks, [flag for block in blocks for flag in iter_visibility_flags(block, _RULES.xmp)])


def _read_sidecar_metadata(directory: str, sidecar: ShotFile, settings: SourceSettings) -> _FileMetadata:
    try:
        block = read_sidecar(filesystem.join_location(directory, sidecar.name))
    except ImageError as error:
        return _FileMetadata(sidecar, error=error)
    flags = iter_visibility_flags(block, _SIDECAR_FLAGS[get_suffix(sidecar.name)], settings.admit_blank_flags)
    return _FileMetadata(sidecar, [block], list(flags))


def _read_picasa_metadata(directory: str, name: str, image: ShotFile, statuses: FileStatuses) -> _FileMetadata:
    """Return the sections of the `.picasa.ini` file `name` that apply to `image`: its own and its directory's."""
    sidecar, location = image._replace(name=name), filesystem.join_location(directory, name)
    try:
        status = statuses.get(location)
        sections = _read_picasa_version(location, status) if status else read_picasa_ini(location)
    except ImageError as error:
        return _FileMetadata(sidecar, error=error)
    blocks = [sections[key] for key in (fold_name(get_base_name(image.name)), "picasa") if key in sections]
    flags = [flag for block in blocks for flag in iter_visibility_flags(block, _RULES.picasa)]
    return _FileMetadata(sidecar, blocks, flags)


@lru_cache(maxsize=32)
def _read_picasa_version(location: str, status: FileStatus) -> Mapping[str, MetadataBlock]:
    """Parse the file once for all images of its directory. `status` is only part of the cache key."""
    return read_picasa_ini(location)


def _drop_sidecars_of_other_images(sidecars: list[_FileMetadata], images: Sequence[ShotFile]) -> list[_FileMetadata]:
    """If one of several Takeout `sidecars` has an image's full name as its title, drop those titled after another.

    Only an image's title distinguishes sidecars whose truncated names are equal.
    """
    if len(sidecars) < 2:
        return sidecars
    image_stems = {image.stem for image in images}
    titles = [next((block.properties.get("title", [""])[0] for block in each.blocks), "") for each in sidecars]
    title_stems = [fold_name(title).rpartition(".")[0] for title in titles]
    if image_stems.isdisjoint(title_stems):
        return sidecars
    return [
        sidecar
        for sidecar, stem in zip(sidecars, title_stems, strict=True)
        if not stem or stem in image_stems or sidecar.file.stem in fold_name(sidecar.file.name)
    ]


def _order_metadata(
    image: ShotFile, primary_images: list[ShotFile], images: list[_FileMetadata], sidecars: list[_FileMetadata]
) -> list[_FileMetadata]:
    """Return the files that describe `image`, one of the `primary_images` of a shot, in order of precedence.

    An edit's files precede the original's, sidecars precede images, and `a.jpg.xmp` precedes `a.raw.xmp` and `a.xmp`.
    """
    if len(images) == 1 and not sidecars:
        return images
    other_images = [other for other in primary_images if other != image]

    def get_sidecar_precedence(metadata: _FileMetadata) -> tuple[bool, int, bool, bool, bool]:
        sidecar = metadata.file
        has_other_spelling = not sidecar.name.startswith(image.name.rpartition(".")[0])
        kind_index = SIDECAR_SUFFIXES.index(get_suffix(sidecar.name))
        return (
            sidecar.stem != image.stem,
            kind_index,
            sidecar.suffix != image.suffix,
            not sidecar.suffix,
            has_other_spelling,
        )

    own_sidecars = [
        metadata
        for metadata in sorted(sidecars, key=get_sidecar_precedence)
        if metadata.file.describes(image) or not any(map(metadata.file.describes, other_images))
    ]
    own_images = [metadata for metadata in images if metadata.file not in other_images]
    own_images.sort(key=lambda metadata: metadata.file != image)
    return sorted(own_sidecars + own_images, key=lambda metadata: metadata.file.stem != image.stem)


def _reject_if_unreadable(row: PhotoRow, image: ShotFile, sources: Sequence[_FileMetadata]) -> None:
    """Reject `row` if one of its `sources` cannot be read, because that file can have a visibility flag."""
    for metadata in sorted(sources, key=lambda metadata: metadata.file != image):
        if row.reason or not (error := metadata.error):
            continue
        if metadata.file == image:
            row.reason, row.detail = error.reason, error.detail
        elif metadata.can_have_flags:
            name = escape_undecodable(get_base_name(metadata.file.name))
            row.reason, row.detail = "unreadable", f"{name} can have a visibility flag, and cannot be read: {error}"


def _iter_crop_flags(image: ShotFile, sources: Sequence[_FileMetadata]) -> Iterator[tuple[str, str]]:
    """Yield a flag for each crop in `sources` that the pixels of `image` lack.

    An edit has the crop of its original, and an export has that of its RAW file and of its own embedded metadata.
    """
    for metadata in sources:
        file = metadata.file
        if file.stem != image.stem or not any(block.has_crop for block in metadata.blocks):
            continue
        is_export = any(block.is_export for source in sources if source.file == image for block in source.blocks)
        if not is_export or (file != image and file.suffix == image.suffix):
            name = escape_undecodable(get_base_name(file.name))
            yield "cropped", f"{name} records a crop, which is not applied. Export the photo from its editor"
