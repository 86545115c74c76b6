"""Export of the explorer as a static site."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from photogist.array_types import IntArray
from photogist.errors import UsageError
from photogist.explorer import PAGE_DIRECTORY
from photogist.explorer.build_cache import BuildCache
from photogist.explorer.photo_details import add_source_fields
from photogist.explorer.schemas import PhotoListResponse, PhotoResponse, StatusResponse, TopicResponse
from photogist.explorer.service import ExplorerService
from photogist.lake.reader import Lake
from photogist.progress import create_progress_bar
from photogist.reports.files import prepare_output_directory

MARKER_NAME = ".photogist-site"  # This directory identifies an exported site. The next export is staged inside it.
PHOTO_BATCH_SIZE = 20_000


def export_site(lake: Lake, output_directory: Path, similar_count: int, represented_count: int = 0) -> int:
    """Write a site with `similar_count` similar photos per pick, and return the number of distinct photos in it.

    Up to `represented_count` of the photos that a pick stands for are added to its similar photos.

    All files of a previous export are replaced, so a photo removed from the lake is removed from the site. Other files
    are kept. Raise `UsageError` if `output_directory` is neither empty nor a previous export.
    """
    marker_directory = output_directory / MARKER_NAME
    with prepare_output_directory(output_directory):
        if not marker_directory.is_dir() and any(not path.name.startswith(".") for path in output_directory.iterdir()):
            raise UsageError(
                f"--out {output_directory} is not empty and has no {MARKER_NAME} marker. "
                "Pass an empty directory or a previous export."
            )
        work_directory = marker_directory / "work"
        staging_directory, backup_directory = work_directory / "new", work_directory / "old"
        shutil.rmtree(work_directory, ignore_errors=True)  # It exists if a previous export was killed.
        try:
            shutil.copytree(
                PAGE_DIRECTORY / "assets", staging_directory / "assets", ignore=shutil.ignore_patterns("*.d.ts")
            )
            shutil.copy(PAGE_DIRECTORY / "index.html", staging_directory)
            (marker_directory / "README").write_text("`photogist export` wrote this site, and may replace it.\n")
            service = ExplorerService(BuildCache(lake, is_exported=True))
            photo_count = _write_responses(service, staging_directory / "api", similar_count, represented_count)
            backup_directory.mkdir()
            for staged_path in list(staging_directory.iterdir()):
                target_path = output_directory / staged_path.name
                if target_path.exists():
                    target_path.rename(backup_directory / staged_path.name)
                staged_path.rename(target_path)
        finally:
            shutil.rmtree(work_directory, ignore_errors=True)
    return photo_count


def _write_responses(service: ExplorerService, api_directory: Path, similar_count: int, represented_count: int) -> int:
    """Write the API's responses as files under `api_directory`, and return the number of distinct photos."""
    report, network = service.get_build_report(), service.get_network()
    report.changes = report.changes and replace(report.changes, removed=[])
    status = StatusResponse(network.build_id, exported=True, revision=network.revision, editable=False)
    _write_json(api_directory / "status.json", status)
    _write_json(api_directory / "build.json", report)
    _write_json(api_directory / "tags.json", service.list_tags())
    _write_json(api_directory / "network.json", network)
    pending_files: dict[Path, list[PhotoResponse]] = {}
    exported_ids: set[str] = set()
    with create_progress_bar("export", len(network.topics), " topics") as progress_bar:
        for topic_index, node in enumerate(network.topics):
            topic = service.get_topic(node.topic_id)
            relative_path = Path(network.revision, f"{topic_index}.json")  # A topic id is not safe as a file name.
            _write_json(api_directory / "topics" / relative_path, topic)
            if topic.picks:
                non_pick_rows = _select_non_picks(service, topic, similar_count, represented_count)
                for directory_name, photo_lists in _create_photo_lists(service, topic, non_pick_rows).items():
                    _write_json(api_directory / directory_name / relative_path, photo_lists)
                photos = _create_photos(service, node.topic_id, non_pick_rows, similar_count)
                pending_files[api_directory / "photos" / relative_path] = photos
            if sum(map(len, pending_files.values())) > PHOTO_BATCH_SIZE or node is network.topics[-1]:
                exported_ids |= _write_photo_batch(service, api_directory, pending_files, exported_ids)
                pending_files.clear()
            progress_bar.update()
    cover_ids = {node.cover for node in network.topics if node.cover} - exported_ids  # A cover need not be a pick.
    _write_thumbnails(service, api_directory, cover_ids)
    return len(exported_ids | cover_ids)


def _select_non_picks(
    service: ExplorerService, topic: TopicResponse, similar_count: int, represented_count: int
) -> IntArray:
    """Return the non-picks to export: the nearest to each pick, and the most typical of a cluster without picks."""
    index = service.get_similarity_index(topic.topic_id)
    if not len(viewable_rows := service.filter_viewable_rows(index)):
        return viewable_rows
    neighbor_lists = index.find_nearest(index.pick_rows, viewable_rows, similar_count)
    for pick_row in index.pick_rows if represented_count else ():
        represented_rows = index.list_represented_rows(pick_row)
        neighbor_lists += index.find_nearest(np.array([pick_row]), represented_rows, represented_count)
    for cluster_id in {cluster.cluster_id for cluster in topic.clusters} - {pick.cluster_id for pick in topic.picks}:
        cluster_rows = index.list_cluster_rows(cluster_id)
        neighbor_lists.append(index.find_typical(cluster_rows, cluster_rows, similar_count))
    return np.array(sorted({row for neighbors in neighbor_lists for row, _ in neighbors}), int)


def _create_photos(
    service: ExplorerService, topic_id: str, non_pick_rows: IntArray, similar_count: int
) -> list[PhotoResponse]:
    """Return the picks of `topic_id` and its `non_pick_rows`, linked only to each other."""
    rows = np.concatenate([service.get_similarity_index(topic_id).pick_rows, non_pick_rows])
    photos = service.create_photo_responses(topic_id, rows, non_pick_rows, similar_count)
    public_ids = {photo.photo_id for photo in photos}
    for photo in photos:
        photo.duplicates = [duplicate for duplicate in photo.duplicates if duplicate.photo_id in public_ids]
    return photos


def _create_photo_lists(
    service: ExplorerService, topic: TopicResponse, non_pick_rows: IntArray
) -> dict[str, Mapping[str, PhotoListResponse]]:
    """Return each pick's and each cluster's list, by directory name. They list only the picks and `non_pick_rows`."""
    index = service.get_similarity_index(topic.topic_id)
    page = slice(len(index.photo_ids))
    return {
        "represented": {
            service.get_public_id(index, row): service.create_represented_list(index, row, non_pick_rows, page)
            for row in index.pick_rows
        },
        "clusters": {
            str(cluster.cluster_id): service.create_cluster_list(index, cluster.cluster_id, non_pick_rows, page)
            for cluster in topic.clusters
        },
    }


def _write_photo_batch(
    service: ExplorerService, api_directory: Path, photos_by_path: dict[Path, list[PhotoResponse]], skip_ids: set[str]
) -> set[str]:
    """Write `photos_by_path` and the thumbnails not in `skip_ids`, and return the public ids not in `skip_ids`.

    A batch spans several topics, so that `photos` and `thumbnails` are not scanned once per topic.
    """
    batch_photos = [photo for photos in photos_by_path.values() for photo in photos]
    add_source_fields(service.cache, batch_photos)
    for path, photos in photos_by_path.items():
        _write_json(path, photos)
    new_ids = {photo.photo_id for photo in batch_photos} - skip_ids
    _write_thumbnails(service, api_directory, new_ids)
    return new_ids


def _write_thumbnails(service: ExplorerService, api_directory: Path, public_ids: set[str]) -> None:
    for public_id, jpeg in service.iter_thumbnails(public_ids):
        _write_file(api_directory / "thumbnails" / public_id[1:3] / f"{public_id[3:]}.jpg", jpeg)


def _write_json(path: Path, response: object) -> None:
    _write_file(path, msgspec.json.encode(response))


def _write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
