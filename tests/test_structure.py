"""Declared dependencies, start-up imports and generated pages. `make lint` checks the import layers."""

import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.processes import ROOT, run_command
from tools.reference_pages import PAGES

HELP_SCRIPT = """
import sys
preloaded_modules = {*sys.modules, *sys.stdlib_module_names}
from photogist.cli.main import main
main(["--help"], standalone_mode=False)
print(sorted({name.partition(".")[0] for name in sys.modules} - preloaded_modules))
"""


def test_pyproject_declares_every_imported_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    declared_names = {canonicalize_name(Requirement(line).name) for group in groups for line in group}
    graph = grimp.build_graph("photogist", include_external_packages=True, cache_dir=None)
    imported_modules = {name.partition(".")[0] for name in graph.modules} - {"photogist", *sys.stdlib_module_names}
    distributions = packages_distributions()
    undeclared_modules = {
        name
        for name in imported_modules
        if declared_names.isdisjoint(map(canonicalize_name, distributions.get(name, [name])))  # torch is not installed.
    }
    assert "numpy" in imported_modules and undeclared_modules == set()


@pytest.mark.parametrize("page_name", PAGES)
def test_generated_page_is_up_to_date(page_name):
    assert (ROOT / "docs" / page_name).read_text() == PAGES[page_name](), "Run `make docs`."


def test_help_imports_no_library_except_click():
    assert run_command(sys.executable, "-c", HELP_SCRIPT).stdout.endswith("['click', 'photogist']\n")
