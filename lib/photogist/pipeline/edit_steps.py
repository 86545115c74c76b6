"""Reading a lake's edits for a run, and applying the photo edits to its topic network."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.edits.corrections import Corrections, fold_edits
from photogist.edits.photo_references import expand_references, resolve_photo_references
from photogist.edits.records import PHOTO_ACTIONS
from photogist.lake.edit_log import read_edits
from photogist.photo_ids import expand_id_forms
from photogist.pipeline.commit import redact_settings
from photogist.pipeline.feature_tables import read_feature_table
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.results import EditSnapshot, TopicsResult
from photogist.pipeline.reuse import compute_edits_checksum
from photogist.pipeline.runner import serialize_settings
from photogist.settings import Settings
from photogist.spark.arrow import create_dataframe
from photogist.stages.erasure import Blocklist
from photogist.stages.photo_edits import (
    collect_copies,
    collect_memberships,
    collect_photo_paths,
    filter_by_values,
    update_photo_counts,
)
from photogist.stages.row_counts import filter_kept_rows
from photogist.tables import FEATURES
from photogist.tables.network import DROPPED_TAGS, MEMBERSHIPS, TOPIC_TAGS, TOPICS
from photogist.tables.schema import Table
from photogist.topic_constants import MANUAL_ORIGIN, PENDING_REASON, REST_TOPIC
from photogist.topics.manual_memberships import correct_memberships
from photogist.topics.names import TopicFinder

logger = logging.getLogger(__name__)

# Staged names.
CORRECTED_TOPICS = "corrected_topics"
CORRECTED_MEMBERSHIPS = "corrected_memberships"  # All rows of the photos that edits name.

MAX_LOGGED_NAMES = 50


def load_edits(workspace: Workspace, rows_name: str, blocklist: Blocklist, settings: Settings) -> EditSnapshot:
    """Read `edits`, and fold it with `settings`. Paths in those are looked up in the staged rows `rows_name`."""
    edits = read_edits(workspace.directory)
    if references := expand_references([*settings.selection.pin, *settings.selection.ban]):
        photos = collect_photo_paths(filter_kept_rows(workspace.staging.read(rows_name)), references)
        settings = resolve_photo_references(settings, photos)
        recorded_settings = _omit_paths(settings, set(expand_id_forms(photo_id for photo_id, _ in photos)))
    else:
        recorded_settings = settings
    settings_json = redact_settings(serialize_settings(recorded_settings), blocklist)
    return EditSnapshot(fold_edits(edits, settings), compute_edits_checksum(edits), settings_json)


def _omit_paths(settings: Settings, photo_ids: Collection[str]) -> Settings:
    """Remove each pinned or banned path that is none of `photo_ids`. It may be that of a forgotten photo."""
    pin, ban = (
        tuple(name for name in names if name in photo_ids or "/" not in name)
        for names in (settings.selection.pin, settings.selection.ban)
    )
    return msgspec.structs.replace(settings, selection=msgspec.structs.replace(settings.selection, pin=pin, ban=ban))


def get_network_settings(corrections: Corrections, settings: Settings) -> Settings:
    """Return the settings for the stages `features` and `topics`, with the edits in place of those that they fold.

    `selection.pin` has every photo that `features.max_images` must not leave out. A ban needs its photo's features too.
    """
    required_ids = tuple(corrections.list_photo_ids("pin", "cover", "add", "ban"))
    selection = msgspec.structs.replace(settings.selection, pin=required_ids, ban=())
    return msgspec.structs.replace(settings, topics=corrections.apply_topic_edits(settings.topics), selection=selection)


def apply_photo_edits(
    workspace: Workspace,
    photos: DataFrame,
    space: str,
    network: Mapping[Table, DataFrame],
    topics: TopicsResult,
    corrections: Corrections,
) -> TopicsResult:
    """Add the corrections of each topic to `topics`, and stage the memberships and topics if those change."""
    photo_ids = corrections.list_photo_ids()
    edited_photos = filter_by_values(photos, "photo_id", expand_id_forms(photo_ids)).select("photo_id", "digest")
    digests: dict[str, str | None] = dict(map(tuple, edited_photos.collect()))
    stored_ids = {name: form for name in photo_ids for form in expand_id_forms([name])[::-1] if form in digests}
    image_ids = {photo_id for photo_id, digest in digests.items() if digest}
    _warn_about_photos(corrections, stored_ids, image_ids)

    topic_table = network[TOPICS].toArrow()
    kinds = dict(zip(topic_table["topic_id"].to_pylist(), topic_table["kind"].to_pylist(), strict=True))
    corrections = _resolve_former_topics(corrections.replace_photo_ids(stored_ids), kinds, network)
    copies = {}
    if banned_ids := image_ids.intersection(corrections.list_photo_ids("ban")):
        images = photos.where(F.col("digest").isNotNull())
        copies = collect_copies(images, read_feature_table(workspace, FEATURES), space, banned_ids)
    old_rows = collect_memberships(network[MEMBERSHIPS], set(digests).union(*copies.values()))
    rows, corrections_by_topic = correct_memberships(old_rows, kinds.keys(), corrections, copies, image_ids)
    manual_count = sum(row.origin == MANUAL_ORIGIN for row in rows)
    topics = replace(topics, corrections=corrections_by_topic, manual_count=manual_count)
    if rows == old_rows:
        return topics
    tables = {
        CORRECTED_TOPICS: update_photo_counts(topic_table, old_rows, rows, corrections.labels),
        CORRECTED_MEMBERSHIPS: pa.Table.from_pylist([row._asdict() for row in rows], MEMBERSHIPS.schema),
    }
    workspace.staging.write_all({name: create_dataframe(workspace.spark, table) for name, table in tables.items()})
    return replace(topics, topic_count=len(tables[CORRECTED_TOPICS]), is_corrected=True)


def _resolve_former_topics(
    corrections: Corrections, kinds: Mapping[str, str], network: Mapping[Table, DataFrame]
) -> Corrections:
    """Redirect the photo edits of each id that is not in `kinds` to the topic that has it as a tag, if there is one."""
    missing_ids = corrections.edited_topic_ids - kinds.keys() - corrections.hidden - {REST_TOPIC}
    if missing_ids:
        pending_rows = network[DROPPED_TAGS].where(F.col("reason") == PENDING_REASON)
        missing_ids -= {row.tag for row in pending_rows.collect()}
    if not missing_ids:
        return corrections
    tag_table = network[TOPIC_TAGS].toArrow().sort_by([("weight", "descending"), ("topic_id", "ascending")])
    finder = TopicFinder(kinds, tag_table.to_pylist())
    aliases = {name: topic_id for name in missing_ids for topic_id in finder.find_ids(name)[:1]}
    _warn_about_names("Photo edits name topics that this build lacks", sorted(missing_ids - aliases.keys()))
    return corrections.add_aliases(aliases)


def _warn_about_photos(corrections: Corrections, stored_ids: Mapping[str, str], image_ids: Collection[str]) -> None:
    for action in PHOTO_ACTIONS:
        unknown_ids = [photo_id for photo_id in corrections.list_photo_ids(action) if photo_id not in stored_ids]
        _warn_about_names(f"These `{action}` edits or settings match no photo of this build", unknown_ids)
    shown_ids = (stored_ids[name] for name in corrections.list_photo_ids("pin", "cover") if name in stored_ids)
    _warn_about_names("These pins or covers have no image", [name for name in shown_ids if name not in image_ids])


def _warn_about_names(problem: str, names: list[str]) -> None:
    if names:
        remainder = f" and {len(names) - MAX_LOGGED_NAMES:,} more" if len(names) > MAX_LOGGED_NAMES else ""
        logger.warning("%s: %s%s.", problem, ", ".join(names[:MAX_LOGGED_NAMES]), remainder)
