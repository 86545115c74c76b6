"""Guards that stop a build when its source is incomplete, is another corpus, or has lost its visibility flags."""

from collections.abc import Sequence

from photogist.errors import PhotogistError
from photogist.lake.builds import Build
from photogist.settings.source import SourceSettings
from photogist.stages.changes import PhotoChanges
from photogist.stages.row_counts import RowCounts

# The rejection reasons that indicate a failure. The others, such as `private` or `video`, are decisions.
FAILURE_REASONS = (
    "missing", "unreadable", "empty", "truncated", "undecodable", "no_decoder", "too_large", "malformed",
    "timeout", "download_failed", "error_reply", "no_embedding",
)  # fmt: skip


def compute_net_loss(photo_count: int, withdrawn_count: int, builds: Sequence[Build]) -> int:
    """Return by how much `photo_count` is below that of the last of `builds`, withdrawals aside. Growth is negative."""
    return builds[-1].counts["kept"] - withdrawn_count - photo_count if builds else 0


def check_failures(counts: RowCounts, settings: SourceSettings) -> None:
    """Raise PhotogistError if more than `settings.max_failed_share` of the listed images failed."""
    failure_counts = {reason: count for reason, count in counts.rejection_counts.items() if reason in FAILURE_REASONS}
    failed_count = sum(failure_counts.values())
    listed_count = counts.image_count + failed_count
    if settings.accept_losses or not _exceeds_limit(failed_count, listed_count, settings.max_failed_share, settings):
        return
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in sorted(failure_counts.items()))
    fix = "Check that their disk is mounted and that source.root is correct"
    if max(failure_counts, key=failure_counts.__getitem__) == "no_decoder":
        fix = "For HEIC and RAW images, run: pip install '.[heic,raw]'"
    raise PhotogistError(
        f"{failed_count:,} of {listed_count:,} listed images failed ({reasons}), above source.max_failed_share = "
        f"{settings.max_failed_share}, so the build stopped. {fix}, or pass --accept-losses. --dry-run shows examples."
    )


def check_losses(counts: RowCounts, changes: PhotoChanges, builds: Sequence[Build], settings: SourceSettings) -> None:
    """Raise PhotogistError if too many photos were lost since the last of `builds`, or in total since the first."""
    if settings.accept_losses or not builds:
        return
    first_build, last_build = builds[0], builds[-1]
    total_loss = compute_net_loss(counts.photo_count, changes.withdrawn_count, builds)
    total_loss += sum(build.counts.get("net_lost", 0) for build in builds[1:])
    losses = (
        ("photos", changes.lost_photo_count, last_build.counts["kept"], last_build),
        # A source that finds its images by listing them has none when their disk is unmounted, and none of them fails.
        ("images", changes.lost_image_count, last_build.counts["pictures"], last_build),
        ("photos", total_loss, first_build.counts["kept"], first_build),
    )
    for noun, lost_count, previous_count, build in losses:
        if previous_count and _exceeds_limit(lost_count, previous_count, settings.max_lost_share, settings):
            raise PhotogistError(
                f"{lost_count:,} of the {previous_count:,} {noun} of the build {build.build_id} are gone "
                f"({lost_count / previous_count:.1%}), above source.max_lost_share = {settings.max_lost_share}, so the "
                "build stopped. Check that this is the same source and that it is complete, or pass --accept-losses."
            )


def check_disclosures(
    changes: PhotoChanges, flag_column_count: int, builds: Sequence[Build], settings: SourceSettings
) -> None:
    """Raise PhotogistError if many withheld photos are no longer flagged, or any is and a flag column is gone."""
    if settings.accept_disclosures or not changes.disclosed_count:
        return
    has_lost_column = flag_column_count < builds[-1].counts.get("flag_columns", 0)
    if has_lost_column or _exceeds_limit(
        changes.disclosed_count, changes.flagged_count, settings.max_lost_share, settings
    ):
        cause = "a column of visibility flags is gone" if has_lost_column else "they are no longer flagged"
        raise PhotogistError(
            f"{changes.disclosed_count:,} of {changes.flagged_count:,} withheld photos would be "
            f"published, because {cause}, so the build stopped. Check the source, or pass --accept-disclosures."
        )


def _exceeds_limit(count: int, total_count: int, max_fraction: float, settings: SourceSettings) -> bool:
    return count >= settings.min_losses and count > max_fraction * total_count
