import logging

import click
import pytest
from click.testing import CliRunner

from photogist.cli.main import CommandGroup
from photogist.progress import create_progress_bar


@pytest.fixture
def command_group():
    @click.command("log")
    def log_messages():
        logger = logging.getLogger("photogist.example")
        logger.debug("debug message")
        logger.info("info message")
        logger.warning("warning message")

    return CommandGroup(commands=[log_messages])


def test_cli_writes_records_of_level_info_or_higher_to_stderr(command_group):
    result = CliRunner().invoke(command_group, ["log"])
    assert (result.stdout, result.stderr) == ("", "info message\nwarning message\n")


def test_cli_restores_the_logger_configuration(command_group):
    logger = logging.getLogger("photogist")
    expected = logger.level, list(logger.handlers)
    CliRunner().invoke(command_group, ["log"])
    assert (logger.level, logger.handlers) == expected


def test_progress_bar_logs_when_stderr_is_not_a_terminal(caplog, capsys):
    with caplog.at_level(logging.INFO, "photogist"), create_progress_bar("Reading", 2000, " rows") as progress_bar:
        progress_bar.update(1500)
        progress_bar.refresh()
    assert caplog.messages[-1] == "Reading: 1,500 of 2,000 rows"
    assert not capsys.readouterr().err.strip()
