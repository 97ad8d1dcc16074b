import nbclient
import nbformat
import pytest
from conftest import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    assert len(NOTEBOOKS) == 6
    return tmp_path_factory.mktemp("notebooks")


def plots(notebook):
    return sum("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_shrunken_and_is_committed_with_its_plots(path, folder, monkeypatch):
    monkeypatch.setenv("LOJFER_SHRUNKEN", "1")
    notebook = nbformat.read(path, 4)
    committed = plots(notebook)
    nbclient.execute(notebook, cwd=folder, timeout=300)
    assert plots(notebook) == committed > 0 and path.stat().st_size < 200_000
