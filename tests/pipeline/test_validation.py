from functools import partial

import pytest

from photogist.errors import PhotogistError
from photogist.lake.builds import Build
from photogist.pipeline.validation import check_disclosures, check_failures, check_losses
from photogist.settings.source import SourceSettings
from photogist.stages.changes import PhotoChanges
from photogist.stages.row_counts import RowCounts


def create_counts(photo_count=1000, image_count=1000, **rejection_counts):
    return RowCounts(photo_count, image_count, rejection_counts, {}, None, {})


def create_build(photo_count=1000, **counts):
    return Build("ID", 2, {}, "", {"kept": photo_count, "pictures": photo_count} | counts, {}, {})


def is_accepted(check, **settings):
    try:
        check(SourceSettings(**settings))
    except PhotogistError:
        return False
    return True


FAILING_LOSS_CHECKS = {
    "201 of 1,000 listed images": partial(check_failures, create_counts(image_count=799, missing=200, truncated=1)),
    "pip install": partial(check_failures, create_counts(image_count=0, no_decoder=20)),
    # The photo count is unchanged, as when another source replaces the corpus.
    "201 of the 1,000 photos": partial(check_losses, create_counts(), PhotoChanges(201), [create_build()]),
    "1,000 of the 1,000 images": partial(check_losses, create_counts(), PhotoChanges(0, 1000), [create_build()]),
    # Two builds that each lose 15%.
    "277 of the 1,000 photos": partial(
        check_losses, create_counts(723), PhotoChanges(127), [create_build(), create_build(850, net_lost=150)]
    ),
}


@pytest.mark.parametrize("message", FAILING_LOSS_CHECKS)
def test_excessive_loss_stops_the_build(message):
    with pytest.raises(PhotogistError, match=message):
        FAILING_LOSS_CHECKS[message](SourceSettings())


@pytest.mark.parametrize("message", FAILING_LOSS_CHECKS)
def test_accept_losses_overrides_every_loss_check(message):
    assert is_accepted(FAILING_LOSS_CHECKS[message], accept_losses=True)


@pytest.mark.parametrize(
    ("failed_count", "listed_count", "expected"),
    [(200, 1000, True), (201, 1000, False), (19, 25, True), (20, 25, False)],
)
def test_failures_must_exceed_both_limits(failed_count, listed_count, expected):
    counts = create_counts(image_count=listed_count - failed_count, missing=failed_count)
    assert is_accepted(partial(check_failures, counts)) is expected


@pytest.mark.parametrize(
    ("reason", "expected"), [("private", True), ("duplicate", True), ("video", True), ("empty", False)]
)
def test_only_failure_reasons_count_as_failures(reason, expected):
    assert is_accepted(partial(check_failures, create_counts(**{reason: 5000}))) is expected


@pytest.mark.parametrize(("withdrawn_count", "expected"), [(400, True), (0, False)])
def test_withdrawals_do_not_count_toward_the_total_loss(withdrawn_count, expected):
    changes = PhotoChanges(withdrawn_count=withdrawn_count)
    assert is_accepted(partial(check_losses, create_counts(600), changes, [create_build()])) is expected


@pytest.mark.parametrize(
    ("disclosed_count", "flag_column_count", "settings", "expected"),
    [
        (20, 1, {}, True),
        (21, 1, {}, False),
        (1, 0, {}, False),
        (0, 0, {}, True),
        (100, 0, {"accept_losses": True}, False),
        (100, 0, {"accept_disclosures": True}, True),
    ],
)
def test_disclosure_of_withheld_photos_needs_its_own_override(disclosed_count, flag_column_count, settings, expected):
    changes = PhotoChanges(flagged_count=100, disclosed_count=disclosed_count)
    check = partial(check_disclosures, changes, flag_column_count, [create_build(flag_columns=1)])
    assert is_accepted(check, **settings) is expected
