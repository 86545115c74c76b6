import photogist
from tools.harness.fault_injection import hash_current_table, hash_tables


def test_rollback_restores_the_previous_build_for_plain_readers_too(two_builds, rolled_back):
    target = photogist.list_builds(two_builds.lake)[0]
    expected_digests = hash_tables(two_builds.open_lake(target.build_id))
    assert rolled_back.open_lake().build.restores == target.build_id
    assert hash_tables(rolled_back.open_lake()) == expected_digests
    assert {name: hash_current_table(rolled_back.lake, name) for name in expected_digests} == expected_digests
    assert [build.kind for build in photogist.list_builds(rolled_back.lake)] == ["build", "build", "rollback"]
