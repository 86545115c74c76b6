"""Grouping of a directory's files into shots, by name alone.

A shot is one exposure: its RAW file, JPEG, edits and backups, and the sidecar files of each.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from photogist.images.formats import IMAGE_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES
from photogist.sources.visibility import fold_name, load_visibility_rules
from photogist.storage.filesystem import get_suffix

SIDECAR_SUFFIXES = ("xmp", "json", "yml", "pp3")  # In order of precedence.

_EDIT_PATTERNS = [re.compile(pattern, re.VERBOSE) for pattern in load_visibility_rules().names.edits]
# A stem, an image's suffix, and any text that a sidecar or backup appends, as in `a.jpg.suppl` or `a.jpg_original`.
_IMAGE_NAME_PATTERN = re.compile(rf"(.+)\.({'|'.join(sorted(IMAGE_SUFFIXES))})(?![^\W_])(.*)", re.DOTALL)
_COPY_NUMBER_PATTERN = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_PICASA_NAMES = (".picasa.ini", "picasa.ini")
_SUPPLEMENTAL_SUFFIX = ".supplemental-metadata"
# The zip files of one export are extracted to `Takeout`, `Takeout 2` and so on, and separate photos from sidecars.
_TAKEOUT_PARTS_PATTERN = re.compile(r"(?<![^/])(?:takeout[^/]*/)+")
_TRUNCATED_NAME_BYTES = 46  # Takeout keeps this many characters of a sidecar's name, before any number and `.json`.


class ShotFile(NamedTuple):
    """An image or a sidecar. `stem` and `suffix` are those of the image, as `fold_name` returns them."""

    name: str
    stem: str
    suffix: str  # Empty if a sidecar's name omits it, or if a file is an image only by its content.
    edit_count: int = 0
    is_backup: bool = False

    def describes(self, image: ShotFile) -> bool:
        return self.stem == image.stem and self.suffix in ("", image.suffix)


class Shot(NamedTuple):
    images: Sequence[ShotFile]  # One whose name lacks a suffix of `IMAGE_SUFFIXES` may be any other kind of file.
    sidecars: Sequence[ShotFile] = ()
    picasa_names: Sequence[str] = ()  # The `.picasa.ini` of its directory, which has a section for each image.


def group_shots(file_names: Iterable[str]) -> list[Shot]:
    """Group `file_names`, which are relative paths. Each video and unlistable directory is a shot of its own."""
    shots = []
    images_by_key = defaultdict[tuple[str, str], list[ShotFile]](list)
    sidecars_by_key = defaultdict[tuple[str, str], list[ShotFile]](list)
    truncated_names = defaultdict[tuple[str, str], list[tuple[str, str]]](list)
    picasa_names = defaultdict[str, list[str]](list)
    directory_keys: dict[str, str] = {}
    for name in file_names:
        directory, separator, base_name = name.rpartition("/")
        suffix = get_suffix(base_name)
        if suffix in VIDEO_SUFFIXES or not base_name:
            shots.append(Shot([ShotFile(name, "", suffix)]))
            continue
        if directory not in directory_keys:
            directory_keys[directory] = _TAKEOUT_PARTS_PATTERN.sub("takeout/", fold_name(directory + separator))
        directory_key, folded_name = directory_keys[directory], fold_name(base_name)
        if folded_name in _PICASA_NAMES:
            picasa_names[directory_key].append(name)
            continue
        if suffix not in SIDECAR_SUFFIXES:
            stem, image_suffix, is_backup = _split_image_name(folded_name, suffix)
            original_stem, edit_count = _get_original_stem(stem)
            images_by_key[directory_key, original_stem].append(
                ShotFile(name, stem, image_suffix, edit_count, is_backup)
            )
            continue
        prefix, number = folded_name.rpartition(".")[0], ""
        if suffix == "json":
            prefix, number = _split_copy_number(prefix)
            if len(unicodedata.normalize("NFD", prefix).encode(errors="replace")) >= _TRUNCATED_NAME_BYTES:
                truncated_names[directory_key, prefix].append((name, number))
        stem, image_suffix = _split_sidecar_prefix(prefix)
        sidecar = ShotFile(name, stem + number, image_suffix)
        sidecars_by_key[directory_key, _get_original_stem(sidecar.stem)[0]].append(sidecar)
    if picasa_names:
        _merge_picasa_originals(images_by_key, picasa_names)
    prefix_lengths = sorted({len(prefix) for _, prefix in truncated_names})
    for (directory_key, original_stem), images in images_by_key.items():
        sidecars = sidecars_by_key.get((directory_key, original_stem), [])
        if prefix_lengths:
            sidecars += _match_truncated_names(images, directory_key, truncated_names, prefix_lengths)
        shots.append(Shot(images, sidecars, picasa_names.get(directory_key, ())))
    return sorted(shots, key=lambda shot: shot.images[0].name)


def list_aae_originals(shots: Iterable[Shot]) -> list[str]:
    """Return the name of each image that has an `.AAE` file, in which iOS records its edits, and no edited copy."""
    names = []
    for shot in shots:
        if len(shot.images) > 1 and any(get_suffix(image.name) == "aae" for image in shot.images):
            images = choose_primary_images(shot.images)
            names += [image.name for image in images if image.suffix in IMAGE_SUFFIXES and not image.edit_count]
    return names


def list_sidecar_names(file_names: Iterable[str]) -> set[str]:
    """Return the `file_names` that the directory reader reads as the sidecar of an image."""
    shots = (shot for shot in group_shots(file_names) if any(image.suffix in IMAGE_SUFFIXES for image in shot.images))
    return {sidecar.name for shot in shots for sidecar in shot.sidecars}


def choose_primary_images(images: Sequence[ShotFile]) -> list[ShotFile]:
    """Return the `images` of one shot that are photos: the latest edits, in a format other than RAW if there is one."""
    images = [image for image in images if not image.is_backup] or images
    max_edit_count = max(image.edit_count for image in images)
    images = [image for image in images if image.edit_count == max_edit_count]
    raw_images = [image for image in images if image.suffix in RAW_SUFFIXES]
    if not raw_images:
        return images
    # A file without an image's suffix, such as a camera's `.thm` thumbnail, does not replace a RAW file.
    return [image for image in images if image.suffix and image not in raw_images] or raw_images[:1]


def _merge_picasa_originals(
    images_by_key: dict[tuple[str, str], list[ShotFile]], picasa_directories: Container[str]
) -> None:
    """Make `Originals/a.jpg` a backup of `a.jpg` in a directory of Picasa, which moves it there to save an edit."""
    for directory_key, stem in list(images_by_key):
        parent_key = directory_key.removesuffix("originals/")
        is_originals = f"/{directory_key}".endswith("/originals/") and parent_key in picasa_directories
        if is_originals and (parent_key, stem) in images_by_key:
            originals = images_by_key.pop((directory_key, stem))
            images_by_key[parent_key, stem] += [image._replace(is_backup=True) for image in originals]


def _split_image_name(folded_name: str, suffix: str) -> tuple[str, str, bool]:
    """Return the stem and image suffix of `folded_name`, and whether it is a backup such as `a.jpg.bak`."""
    if suffix in IMAGE_SUFFIXES:
        return folded_name.rpartition(".")[0], suffix, False
    if name_match := _IMAGE_NAME_PATTERN.fullmatch(folded_name):
        return name_match[1], name_match[2], True
    return (folded_name.rpartition(".")[0] if suffix[:1].isalpha() else folded_name), "", False


def _split_sidecar_prefix(prefix: str) -> tuple[str, str]:
    """Return the stem and suffix of the image that a sidecar is named after. `prefix` lacks the sidecar's suffix."""
    if name_match := _IMAGE_NAME_PATTERN.fullmatch(prefix):
        return name_match[1], name_match[2]
    return prefix.removesuffix(_SUPPLEMENTAL_SUFFIX), ""


def _split_copy_number(text: str) -> tuple[str, str]:
    """Split off the `(1)` that Takeout gives to the second `a.jpg`: `a(1).jpg` has the sidecar `a.jpg(1).json`."""
    number_match = _COPY_NUMBER_PATTERN.fullmatch(text) if text.endswith(")") else None
    return (number_match[1], number_match[2] or "") if number_match else (text, "")


def _get_original_stem(stem: str) -> tuple[str, int]:
    """Return the stem of the file that `stem` is an edit of, and the number of edits between them."""
    for pattern in _EDIT_PATTERNS:
        if edit_match := pattern.fullmatch(stem):
            original_stem, edit_count = _get_original_stem("".join(edit_match.groups("")))
            return original_stem, edit_count + 1
    return stem, 0


def _match_truncated_names(
    images: Sequence[ShotFile],
    directory_key: str,
    truncated_names: dict[tuple[str, str], list[tuple[str, str]]],
    prefix_lengths: Sequence[int],
) -> Iterator[ShotFile]:
    """Yield the JSON sidecars whose names are a prefix of the name of one of `images` or of its original.

    Takeout also numbers the sidecars of different images whose truncated names are equal, so an image without a
    number matches every number.
    """
    for image in images:
        for stem in dict.fromkeys((image.stem, _get_original_stem(image.stem)[0])):
            unnumbered_stem, number = _split_copy_number(stem)
            full_name = f"{unnumbered_stem}.{image.suffix}{_SUPPLEMENTAL_SUFFIX}"
            for prefix in dict.fromkeys(full_name[:length] for length in prefix_lengths):
                is_ambiguous = len(prefix) < len(unnumbered_stem) and not number
                for name, sidecar_number in truncated_names.get((directory_key, prefix), ()):
                    if sidecar_number == number or is_ambiguous:
                        yield ShotFile(name, stem, image.suffix)
