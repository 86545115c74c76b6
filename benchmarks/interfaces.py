"""Each operation through each interface that supports it, as a whole process, at two corpus sizes."""

import sys
from collections.abc import Iterator
from pathlib import Path

import photogist
from benchmarks.inputs import Inputs
from benchmarks.timing import BIN_DIRECTORY, PHOTOGIST_EXECUTABLE, measure_command

PHOTO_COUNTS = (100, 5000)
JOBS_DIRECTORY = Path(__file__).parents[1] / "jobs"

type CommandsByInterface = dict[str, list[object]]


def benchmark_interfaces(inputs: Inputs) -> Iterator[str]:
    """Time each operation from the command line, from Python and under `spark-submit`."""
    for photo_count in PHOTO_COUNTS:
        source = inputs.prepare_table(photo_count)
        for interface in ("command", "Python", "spark-submit"):
            for operation, commands in _iter_operations(inputs, source, inputs.clear_directory("lake")):
                if interface in commands:
                    yield f"{photo_count:,} photos, {operation}, {interface}: {measure_command(*commands[interface])}"


def _iter_operations(inputs: Inputs, source: Path, lake: Path) -> Iterator[tuple[str, CommandsByInterface]]:
    """Yield each operation's name and commands. Run one before requesting the next, which may read `lake`."""

    def create_commands(subcommand: str, *arguments: object, python_call: str = "") -> CommandsByInterface:
        commands = {"command": [PHOTOGIST_EXECUTABLE, subcommand, *arguments]}
        if python_call:
            script = f"import photogist, sys; source, lake = sys.argv[1:]; photogist.{python_call}"
            commands["Python"] = [sys.executable, "-c", script, source, lake]
        if (job_path := JOBS_DIRECTORY / f"{subcommand}.py").exists():
            commands["spark-submit"] = [BIN_DIRECTORY / "spark-submit", "--driver-memory=4g", job_path, *arguments]
        return commands

    lake_option = f"--lake={lake}"
    summarize_call = "summarize(source, use_cache=False)"
    yield "summarize", create_commands("summarize", source, "--no-cache", python_call=summarize_call)
    evaluate_call = "evaluate(source, labels='faves')"
    yield "evaluate", create_commands("evaluate", source, "--labels=faves", python_call=evaluate_call)
    yield "doctor", create_commands("doctor", source, lake_option)
    for operation in ("first build", "unchanged build"):
        yield operation, create_commands("build", source, lake_option, python_call="build(None, source, lake)")
    yield "show", create_commands("show", "_all", lake_option, python_call="open_lake(lake).picks('_all', 10)")
    yield "builds", create_commands("builds", lake_option, python_call="list_builds(lake)")
    for operation in ("diff", "graphml"):
        yield operation, create_commands(operation, lake_option)
    yield "export", create_commands("export", lake_option, "--out", inputs.clear_directory("site"))
    yield "rollback", create_commands("rollback", lake_option, python_call="rollback(None, lake)")
    photo_id = photogist.open_lake(lake).picks("_all", 1)[0]["photo_id"]
    forget_call = f"forget(None, lake, photos=[{photo_id!r}])"
    yield "forget", create_commands("forget", photo_id, "--yes", lake_option, python_call=forget_call)
