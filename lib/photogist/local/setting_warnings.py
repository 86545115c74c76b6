"""Messages about the settings that have no effect on a run of `summarize` or `evaluate`."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

import msgspec

from photogist.features.feature_set import CLASSIC_SPACE, PRECOMPUTED_SPACE
from photogist.photo_ids import expand_id_forms
from photogist.selection.summary import Selection
from photogist.settings import Settings

# The first pattern that matches a setting says whether these commands read it. They read none that is not listed.
IS_READ_BY_PATTERN = {
    "features.max_images": False,
    "features.thumbnails": False,
    "selection.budget": False,
    "selection.candidates": False,
    "source.accept_disclosures": False,
    "source.attributes": False,
    "source.coordinates": False,
    "source.max_*_share": False,
    "source.min_losses": False,
    "attractiveness.*": True,
    "features.*": True,
    "selection.*": True,
    "semantics.*": True,
    "source.*": True,
    # Concepts and awards are derived from tags, so the stop tags apply.
    "topics.drop_*": True,
    "topics.keep_*": True,
}
ENCODER_SETTINGS = tuple(
    f"features.{key}" for key in ("device", "encoder", "model", "patches", "precision", "provider")
)
JOIN_SETTINGS = ("source.allow_unmatched_flags", "source.join_columns", "source.join_sheet")


def iter_ignored_setting_warnings(command: str, settings: Settings, space: str) -> Iterator[str]:
    """Yield messages that name the settings that `command` ignores, if they differ from their defaults.

    `space` is the feature space of the run.
    """
    names = list(_iter_changed_settings(settings))
    if build_names := [name for name in names if not _is_read(name)]:
        yield f"{command} ignores settings that apply only to `photogist build`: {', '.join(build_names)}."
    for is_ignored, candidate_names, cause in (
        (space == CLASSIC_SPACE, ENCODER_SETTINGS, "features.set is classic"),
        (space.startswith(PRECOMPUTED_SPACE), ENCODER_SETTINGS, "the source has an embedding column"),
        (settings.features.encoder == "fast", ("features.patches",), "features.encoder is fast"),
        (not settings.source.join, JOIN_SETTINGS, "source.join is not set"),
        (command == "evaluate", ("selection.strategy",), "it scores every strategy"),
    ):
        if is_ignored and (ignored_names := [name for name in names if name in candidate_names]):
            yield f"{command} ignores {', '.join(ignored_names)}, because {cause}."


def iter_selection_warnings(
    photo_ids: Collection[str], selection: Selection | None, settings: Settings
) -> Iterator[str]:
    """Yield a message for each pin, ban or ontology that had no effect on the `selection` from `photo_ids`."""
    picked_ids = {pick.photo_id for pick in selection.picks} if selection else set()
    if unpicked_ids := _list_missing_ids(settings.selection.pin, picked_ids):
        fix = "Pin only ids or paths of photos that have an image, and no more than the number of picks"
        yield f"selection.pin has ids that were not picked: {', '.join(unpicked_ids)}. {fix}."
    yield from iter_unknown_id_warnings("selection.ban", settings.selection.ban, photo_ids)
    if settings.semantics.ontology and selection and not selection.analysis.models.concepts:
        yield "semantics.ontology was not used: too few photos are tagged with its concepts."


def iter_unknown_id_warnings(name: str, listed_ids: Collection[str], photo_ids: Collection[str]) -> Iterator[str]:
    """Yield a message if any of `listed_ids`, the value of the setting `name`, is not one of `photo_ids`."""
    if unknown_ids := _list_missing_ids(listed_ids, photo_ids):
        yield f"{name} has ids that match no photo: {', '.join(unknown_ids)}."


def _list_missing_ids(photo_ids: Collection[str], known_ids: Collection[str]) -> list[str]:
    return [photo_id for photo_id in photo_ids if not any(form in known_ids for form in expand_id_forms([photo_id]))]


def _is_read(name: str) -> bool:
    return next((is_read for pattern, is_read in IS_READ_BY_PATTERN.items() if fnmatchcase(name, pattern)), False)


def _iter_changed_settings(settings: Settings) -> Iterator[str]:
    """Yield the name of each setting in a section that differs from its default."""
    default_sections = msgspec.to_builtins(Settings())
    for section_name, section in msgspec.to_builtins(settings).items():
        for key, value in section.items() if isinstance(section, dict) else ():
            if value != default_sections[section_name][key]:
                yield f"{section_name}.{key}"
