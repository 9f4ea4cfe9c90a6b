from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
#: What each notebook's last cells must have brought about, checked in its own kernel.
OUTCOMES = {
    "1-tour": "assert result.exudates_found and (folder / 'report/index.html').exists()\n"
    "assert worst['mask'].max() == 1 and study.table['glow'].max() > 0",
    "2-papers": "assert all(each.probability.any() for each in (segmented, pixels, steps))",
    "3-your-camera": "assert summary.status.current_run in ours.runs and summary.status.finished",
    "4-cluster": "assert summary.screened == 9 and '//127.0.0.1:' in dashboard\n"
    "assert found['mask'].max() == 1 and metrics['tp'].sum() > 0",
}
each_notebook = pytest.mark.parametrize("name", sorted(p.stem for p in FOLDER.glob("*.ipynb")))


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def run(name, scratch, monkeypatch):
    for variable in ("TMPDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(scratch))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = read(name)
    notebook.cells.append(nbformat.v4.new_code_cell(OUTCOMES[name]))
    client = NotebookClient(notebook, timeout=900, resources={"metadata": {"path": FOLDER}})
    nbformat.write(client.execute(), scratch / f"{name}.ipynb")


@each_notebook
def test_no_outputs_are_committed(name):
    """They might hold pictures of real eyes."""
    assert not any(cell.get("outputs") for cell in read(name).cells)


@each_notebook
def test_on_synthetic_photographs(name, tmp_path, monkeypatch):
    monkeypatch.delenv("EXUDASK_DATA", raising=False)
    run(name, tmp_path, monkeypatch)


@each_notebook
def test_on_real_photographs(name, data, tmp_path, monkeypatch):
    monkeypatch.setenv("EXUDASK_DATA", str(data))
    run(name, tmp_path, monkeypatch)
