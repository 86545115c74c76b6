"""Which photos a kept build may no longer show. Every reader and every command that republishes a build asks here.

A photo is withdrawn from the moment that a build reads it with a visibility flag, or that a `forget` names it. The
withdrawal covers the builds that exist then. A later build that reads the photo without a flag publishes it again.
"""

from collections.abc import Iterator, Sequence
from typing import get_args

import msgspec

from photogist.lake.builds import Build, list_builds, open_build_table, translate_table_errors
from photogist.lake.directory import MARKER, LakeDirectory
from photogist.lake.erasure import ERASURE_FILE, FORGOTTEN_REASON, read_pending_erasure
from photogist.lake.scan import read_table_rows
from photogist.photo_ids import expand_id_forms
from photogist.settings.source import VisibilityReason

WITHDRAWALS_FILE = f"{MARKER}/withdrawals.json"
WITHDRAWAL_REASONS: tuple[str, ...] = get_args(VisibilityReason)


class Withdrawal(msgspec.Struct, frozen=True):
    last_build_id: str  # It covers this build and all earlier ones.
    reasons: dict[str, str]  # By photo id.


class WithdrawalLog:
    """The withdrawals of one lake. Each query sees the latest ones, at the cost of two file status requests."""

    def __init__(self, directory: LakeDirectory) -> None:
        self._directory = directory
        self._cache: tuple[object, dict[str, str]] = (None, {})

    def get_version(self) -> object:
        """Return a token that changes with every withdrawal."""
        return tuple(map(self._directory.get_file_status, (ERASURE_FILE, WITHDRAWALS_FILE)))

    def get_reasons(self, build: Build) -> dict[str, str]:
        """Return the reason, by photo id, of each withdrawal that covers `build`."""
        cache_key, (cached_key, reasons) = (build.build_id, self.get_version()), self._cache
        if cache_key != cached_key:
            reasons = {}
            with translate_table_errors(self._directory.get_uri(WITHDRAWALS_FILE)):
                for withdrawal in self._read_withdrawals(build.build_id):
                    reasons |= withdrawal.reasons
                if erasure := read_pending_erasure(self._directory):
                    reasons |= dict.fromkeys(erasure.photo_ids, FORGOTTEN_REASON)
            self._cache = cache_key, reasons
        return reasons

    def record(self, last_build: Build, reasons: dict[str, str]) -> None:
        """Withdraw the photos in `reasons` from `last_build` and all earlier builds."""
        reasons = {form: reason for photo_id, reason in reasons.items() for form in expand_id_forms([photo_id])}
        recorded_reasons = self.get_reasons(last_build)
        if new_reasons := {photo_id: reasons[photo_id] for photo_id in reasons.keys() - recorded_reasons.keys()}:
            self._write_withdrawals([*self._read_withdrawals(), Withdrawal(last_build.build_id, new_reasons)])

    def prune(self, oldest_build: Build) -> None:
        """Drop the withdrawals that cover only builds before `oldest_build`."""
        self._write_withdrawals(self._read_withdrawals(oldest_build.build_id))

    def initialize(self, readable_builds: Sequence[Build]) -> None:
        """Create the log if the lake has none, from the `rejects` tables of `readable_builds`."""
        if not self._directory.file_exists(WITHDRAWALS_FILE):
            self._write_withdrawals(list(_derive_withdrawals(self._directory.uri, readable_builds, "")))

    def _read_withdrawals(self, build_id: str = "") -> list[Withdrawal]:
        """Return the withdrawals that cover `build_id`. A lake of format 1 has no log, so they are derived."""
        if not self._directory.file_exists(WITHDRAWALS_FILE):
            return list(_derive_withdrawals(self._directory.uri, list_builds(self._directory.uri), build_id))
        withdrawals = msgspec.json.decode(self._directory.read_file(WITHDRAWALS_FILE), type=list[Withdrawal])
        return [withdrawal for withdrawal in withdrawals if withdrawal.last_build_id >= build_id]

    def _write_withdrawals(self, withdrawals: list[Withdrawal]) -> None:
        self._directory.check_lock()
        self._directory.write_file(WITHDRAWALS_FILE, msgspec.json.encode(withdrawals))


def _derive_withdrawals(lake_uri: str, builds: Sequence[Build], build_id: str) -> Iterator[Withdrawal]:
    """Yield the withdrawals that the `rejects` tables of `builds` imply, and that cover `build_id`."""
    for index, build in enumerate(builds):
        # It covers the earlier builds, and the rollbacks that follow it, which did not read the source.
        last_index = index
        while last_index + 1 < len(builds) and builds[last_index + 1].kind != "build":
            last_index += 1
        last_index -= last_index == index
        is_covered = last_index >= 0 and builds[last_index].build_id >= build_id
        if is_covered and build.kind == "build" and build.set_aside.keys() & WITHDRAWAL_REASONS:
            rejects = open_build_table(lake_uri, build, "rejects")
            rows = read_table_rows(rejects, ["photo_id", "reason"], reason=WITHDRAWAL_REASONS)
            reasons = {row["photo_id"]: row["reason"] for row in rows if row["photo_id"] is not None}
            yield Withdrawal(builds[last_index].build_id, reasons)
