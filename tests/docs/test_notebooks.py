import nbformat
import pytest
from nbclient import NotebookClient

from tests.docs.pages import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("notebook_path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_displays_images_after_make_demo(notebook_path, demo_source, demo_lake, tmp_path):
    for directory_name in ("notebooks", "photogist-demo"):
        (tmp_path / directory_name).mkdir()
    (tmp_path / "photogist-demo" / "corpus").symlink_to(demo_source.parent)
    (tmp_path / "photogist-demo" / "lake").symlink_to(demo_lake)
    notebook = NotebookClient(nbformat.read(notebook_path, 4)).execute(cwd=tmp_path / "notebooks")
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output or output.get("text/html", "").count("data:image/jpeg") >= 6 for output in outputs)
