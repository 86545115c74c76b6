import json
import shlex
import shutil
import sys

import pytest
from click.testing import CliRunner

from photogist import UsageError, edit_photos, edit_topics, list_edits, load_settings
from photogist.cli.main import main
from tests.lake.edited_lakes import write_lake
from tests.processes import run_command

IMPORT_SCRIPT = """
import sys
from photogist.cli.main import main
for arguments in (["edit", "pin", "p07", "--topic", "cat"], ["show", "cat"]):
    main([*arguments, "--lake", sys.argv[1]], standalone_mode=False)
print(sorted({"pandas", "pyspark", "scipy"} & sys.modules.keys()))
"""


@pytest.fixture(scope="module")
def template_path(tmp_path_factory):
    return write_lake(tmp_path_factory.mktemp("lake"), load_settings(None, {"selection.ban": ["p19"]}))


@pytest.fixture
def lake_path(template_path, tmp_path):
    return shutil.copytree(template_path, tmp_path / "lake")


def invoke_cli(lake_path, command):
    return CliRunner().invoke(main, [*shlex.split(command), "--lake", str(lake_path)], catch_exceptions=False)


def read_json(lake_path, command):
    return json.loads(invoke_cli(lake_path, f"{command} --json").stdout)


@pytest.mark.parametrize(
    ("command", "expected_edits"),
    [
        ("pin p07 /photos/p03.jpg p07 --topic Cats", [("cat", "p07", None), ("cat", "p03", None)]),
        ("pin p07 --all-topics", [(None, "p07", None)]),
        ("ban p07", [(None, "p07", None)]),
        ("ban p07 --topic cat-alias", [("cat", "p07", None)]),
        ("cover p07 --topic _all", [("_all", "p07", None)]),
        ("add no-image --topic dog", [("dog", "no-image", None)]),
        ("remove p07 --all-topics", [(None, "p07", None)]),
        ("rename cat ' Chats <b>é '", [("cat", None, "Chats <b>é")]),
        ("merge cats dog --into pets", [("cat", None, "pet"), ("dog", None, "pet")]),
        ("hide dog", [("dog", None, None)]),
        ("promote dogs oldtrams", [("dog", None, None), ("old tram", None, None)]),
        ("approve 'grey herons'", [("heron", None, None)]),
    ],
)
def test_command_stores_and_prints_its_resolved_edits(lake_path, command, expected_edits):
    edits = read_json(lake_path, f"edit {command}")
    assert [(edit["topic_id"], edit["photo_id"], edit["value"]) for edit in edits] == expected_edits
    assert {edit["action"] for edit in edits} == {command.split()[0]} and read_json(lake_path, "edit list") == edits


@pytest.mark.parametrize(
    ("command", "expected_fragments"),
    [
        ("pin p01 nope /photos/nope.jpg --topic catt", ["'nope'", "'/photos/nope.jpg'", "'catt'. Did you mean 'cat'"]),
        ("ban '' \"it's\" '~nobody/a' 'a\0b' '\udcff'", ["''", '"it\'s"', "'~nobody/a'", r"'a\x00b'", r"'\udcff'"]),
        ("pin p01", ["needs --topic TOPIC, or --all-topics"]),
        ("remove p01", ["needs --topic TOPIC, or --all-topics"]),
        ("cover p01", ["needs --topic TOPIC."]),
        ("pin p01 --topic cat --all-topics", ["either"]),
        ("ban p01 --topic ''", ["No topic has the name or tag ''"]),
        ("pin p19 no-image --topic cat", ["'p19' is in selection.ban", "'no-image' has no image"]),
        ("remove p01 --topic _all", ["does not apply to _all"]),
        ("hide _all bird '\udcff'", ["does not apply to _all", "'bird'", r"'\udcff'"]),
        ("merge cat --into cats", ["into itself"]),
        ("merge cat --into _all", ["does not apply to _all"]),
        ("promote zebra", ["no photo has that tag"]),
        ("rename cat ' '", ["1 to 100 characters"]),
        ("rename cat 'a\x1b[2J'", ["no control character"]),
        ("approve", ["either topics or --all"]),
        ("pending cat", ["awaits approval has the name 'cat'"]),
        ("undo", ["no edit to undo"]),
        ("undo abc", ["No edit has the id 'abc'"]),
    ],
)
def test_invalid_command_names_every_problem_and_writes_nothing(template_path, command, expected_fragments):
    paths = sorted(template_path.rglob("*"))
    result = invoke_cli(template_path, f"edit {command}")
    assert result.exit_code == 2 and all(fragment in result.stderr for fragment in expected_fragments), result.stderr
    assert sorted(template_path.rglob("*")) == paths


def test_undo_deletes_the_latest_command_or_the_named_edits(lake_path):
    first_edit, second_edit = read_json(lake_path, "edit ban p01 p02")
    pins = read_json(lake_path, "edit pin p03 p04 --topic cat")
    assert read_json(lake_path, "edit undo") == pins
    assert read_json(lake_path, f"edit undo {first_edit['edit_id']}") == [first_edit]
    (line,) = invoke_cli(lake_path, "edit list").stdout.splitlines()[1:]
    assert line.startswith(second_edit["edit_id"]) and line.split()[-3:] == ["ban", "(all)", "p02"]


def test_approve_all_takes_the_pending_topics_that_no_edit_has_decided_on(lake_path):
    lines = invoke_cli(lake_path, "edit pending").stdout.splitlines()[1:]
    assert [line.split()[:2] for line in lines] == [["2", "heron"], ["1", "selfie"]]
    assert "/photos/p18.jpg" in invoke_cli(lake_path, "edit pending heron").stdout
    invoke_cli(lake_path, "edit hide selfie")
    assert [edit["topic_id"] for edit in read_json(lake_path, "edit approve --all")] == ["heron"]
    assert read_json(lake_path, "edit pending") == read_json(lake_path, "edit approve --all") == []


def test_promote_finds_a_hidden_topic_and_shows_it_again(lake_path):
    invoke_cli(lake_path, "edit hide dog")
    assert invoke_cli(lake_path, "show dog").exit_code == 2
    invoke_cli(lake_path, "edit promote dog-alias")
    assert invoke_cli(lake_path, "show dog").exit_code == 0


def test_show_explains_a_topic_whose_picks_are_all_banned(lake_path):
    invoke_cli(lake_path, "edit ban p05 p06 p01 --topic pet")
    assert "neither banned nor removed" in invoke_cli(lake_path, "show pet").stdout


def test_api_takes_integers_and_refuses_an_action_of_the_other_kind(lake_path):
    with pytest.raises(UsageError, match="No photo has the id or path '28871327594'"):
        edit_photos(lake_path, "ban", [28871327594])
    with pytest.raises(UsageError, match="no action 'pin'"):
        edit_topics(lake_path, "pin", "cat")
    assert list_edits(lake_path) == []


def test_pin_is_shown_at_once_without_importing_a_slow_library(lake_path):
    lines = run_command(sys.executable, "-c", IMPORT_SCRIPT, lake_path).stdout.splitlines()
    assert lines[-6].split()[:2] == ["1", "/photos/p07.jpg"] and lines[-1] == "[]"
