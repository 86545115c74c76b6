import hashlib
import shutil

import pytest
from deltalake import DeltaTable, TableFeatures

import photogist
from photogist.lake.directory import LakeDirectory
from photogist.lake.erasure import ERASURE_FILE, KEYS_FILE, Erasure
from photogist.lake.erasure_plan import resolve_targets
from photogist.lake.integrity import inspect_lake
from photogist.lake.verification import verify_erasure
from photogist.spark.conf import open_run_session
from photogist.spark.writer import LakeWriter
from photogist.tables import PHOTOS
from tests.pipeline.scenario import OWNER, PHOTO
from tools.harness.fault_injection import find_files_containing, hash_tables, simulate_kill


def test_unconfirmed_forget_prints_its_plan_without_changing_the_lake(scenario):
    paths = sorted(scenario.lake.rglob("*"))
    result = scenario.run_command("forget", PHOTO, "--owner", OWNER)
    assert result.exit_code == 2 and "7 of 68 photos" in result.stderr and "(2)" in result.stderr
    assert sorted(scenario.lake.rglob("*")) == paths


def test_unknown_photo_id_is_refused_without_changing_the_lake(scenario):
    paths = sorted(scenario.lake.rglob("*"))
    result = scenario.run_command("forget", "nobody", "--yes")
    assert result.exit_code == 2 and "photo 'nobody'" in result.stderr
    assert sorted(scenario.lake.rglob("*")) == paths


def test_no_file_holds_a_forgotten_id_owner_tag_or_thumbnail(erasure):
    assert all(erasure.files_before) and any(path.suffix == ".json" for path in erasure.files_before[0])
    assert find_files_containing(erasure.scenario.lake, *erasure.patterns) == [[]] * 5


def test_spark_reads_the_other_edits(erasure):
    edits = erasure.scenario.spark.read.format("delta").load(str(erasure.scenario.lake / "edits"))
    assert [(row.action, row.value) for row in edits.collect()] == [("rename", "Everything")]


def test_next_best_photos_replace_forgotten_picks(two_builds, erasure):
    old_ids, new_ids = (
        {pick["photo_id"] for pick in scenario.open_lake().picks("_all")} for scenario in (two_builds, erasure.scenario)
    )
    assert PHOTO in old_ids and len(new_ids) == 20 and len(old_ids & new_ids) >= 14


def test_earlier_builds_are_removed(erasure):
    assert [build.set_aside for build in photogist.list_builds(erasure.scenario.lake)] == [{"forgotten": 8}]


def test_every_model_is_refitted(erasure):
    assert {row["refitted"] for row in erasure.scenario.open_lake().rows("models")} == {True}


def test_digests_cannot_be_recomputed_from_an_id(erasure):
    unkeyed_digests = [
        hashlib.sha256(name.encode()).hexdigest().encode() for name in (f"photo:{PHOTO}", f"owner:{OWNER}")
    ]
    assert find_files_containing(erasure.scenario.lake, *unkeyed_digests) == [[], []]


def test_no_checksum_of_a_replaced_checkpoint_pointer_remains(scenario):
    checksum_path = scenario.lake / "photos" / "_delta_log" / "._last_checkpoint.crc"
    checksum_path.write_bytes(b"stale")  # As Spark leaves one at every tenth version.
    with open_run_session(scenario.spark) as session:
        LakeWriter(session, LakeDirectory(scenario.lake)).checkpoint_tables([PHOTOS])
    assert not checksum_path.exists()


def test_later_build_keeps_out_renamed_photos_or_owners(erasure, tmp_path):
    scenario = erasure.scenario.copy_to(tmp_path)
    old_digests = hash_tables(scenario.open_lake())
    scenario.rows[f"{OWNER}-1"]["owner"] = "renamed"
    scenario.rows["zz-renamed"] = scenario.rows.pop(PHOTO)
    build = scenario.build()
    assert (build.set_aside, build.counts["decoded"], build.counts["refitted"]) == ({"forgotten": 8}, 0, 0)
    # The copy's source has another path, which only these two tables hold.
    changed_names = [name for name, digest in hash_tables(scenario.open_lake()).items() if digest != old_digests[name]]
    assert changed_names == ["photos", "representatives"]
    assert find_files_containing(scenario.lake, b"zz-") == [[]]


@pytest.mark.slow
def test_forgotten_photos_stay_out_of_a_lake_that_reuses_the_models(erasure, tmp_path):
    scenario = erasure.scenario.copy_to(tmp_path)
    scenario.rows["zz-renamed"] = scenario.rows.pop(PHOTO)
    # Another thumbnail size changes the digest of every image.
    build = scenario.build(f"nightly.models_from={scenario.lake}", "features.thumbnail_px=300", lake=tmp_path / "new")
    assert build.set_aside == {"forgotten": 8}
    assert find_files_containing(tmp_path / "new", b"zz-") == [[]]


@pytest.mark.parametrize(("name", "message"), [(KEYS_FILE, "lacks the key"), ("forgotten", "has lost entries")])
def test_lost_blocklist_stops_every_writer(erasure, tmp_path, name, message):
    scenario = erasure.scenario.copy_to(tmp_path)
    (scenario.lake / name).rename(tmp_path / "moved")
    for command in (scenario.build, lambda: photogist.forget(scenario.spark, scenario.lake, photos=["p001"])):
        with pytest.raises(photogist.PhotogistError, match=message):
            command()
    assert not (scenario.lake / ERASURE_FILE).exists()


def test_image_digest_is_found_although_features_is_damaged(scenario):
    shutil.rmtree(scenario.lake / "features")
    directory, lake = LakeDirectory(scenario.lake), scenario.open_lake()
    targets = resolve_targets(directory, inspect_lake(directory), [PHOTO], [])
    assert targets.recipes_by_image == {lake.rows("photos", photo_id=PHOTO)[0]["digest"]: lake.build.recipe}


@pytest.mark.slow
def test_forget_keeps_the_picks_of_images_that_a_dataframe_held(scenario, tmp_path):
    scenario.write_source()
    photogist.build(scenario.spark, scenario.spark.read.parquet(str(scenario.source)), tmp_path / "new")
    build = photogist.forget(scenario.spark, tmp_path / "new", photos=[PHOTO])
    assert build.counts["pictures"] == 67 and photogist.open_lake(tmp_path / "new").picks("_all")


@pytest.mark.slow
def test_next_build_finishes_a_forget_that_was_killed_after_its_commit_point(scenario):
    photogist.edit_photos(scenario.lake, "pin", PHOTO, "_all")
    with simulate_kill((scenario.lake / ERASURE_FILE).exists):
        photogist.forget(scenario.spark, scenario.lake, photos=[PHOTO])
    assert scenario.open_lake().build.kind == "build" and scenario.open_lake().thumbnails([PHOTO]) == {}
    assert PHOTO not in repr([photogist.list_edits(scenario.lake), scenario.open_lake().picks("_all")])
    assert scenario.build().set_aside["forgotten"] == 1
    assert find_files_containing(scenario.lake, PHOTO.encode()) == [[]]


def test_table_with_a_foreign_protocol_is_refused_before_any_change(scenario):
    table = DeltaTable(scenario.lake / "photos")
    table.alter.add_feature(TableFeatures.DeletionVectors, allow_protocol_versions_increase=True)
    paths = sorted(scenario.lake.rglob("*"))
    with pytest.raises(photogist.PhotogistError, match="reader version 3"):
        photogist.forget(scenario.spark, scenario.lake, photos=[PHOTO])
    assert sorted(scenario.lake.rglob("*")) == paths


@pytest.mark.parametrize(
    "leftover_name",
    [
        "photos/part-0-old.parquet",
        f"photos/_delta_log/{0:020}.crc",
        "edits/part-0-old.parquet",
        "_staging/rows",
        "_source_cache/rows",
    ],
)
def test_verification_fails_on_a_leftover_file(erasure, tmp_path, leftover_name):
    directory = LakeDirectory(erasure.scenario.copy_to(tmp_path).lake)
    directory.write_file(leftover_name, b"")
    with pytest.raises(photogist.PhotogistError, match=leftover_name):
        verify_erasure(directory, Erasure(frozenset([PHOTO])))


def test_verification_fails_on_a_remaining_row(erasure):
    with pytest.raises(photogist.PhotogistError, match="may still hold"):
        verify_erasure(LakeDirectory(erasure.scenario.lake), Erasure(frozenset(["p001"])))
