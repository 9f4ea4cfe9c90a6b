"""Runs what the manual shows, page by page, in a folder that has the files that it names."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import exudask
from exudask.cli.main import run
from tests.support import archive, masks_for, put

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOT_RUN = "# needs a cluster"


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [block for block in found if not block.startswith(NOT_RUN)]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    archive(folder / "photos", 8)
    masks_for(folder / "masks", 8)
    details = [f"P{n},{'LR'[n % 2]},north" for n in range(8)]
    paths = (f"photos/{n:03d}.jpg,{details[n]}" for n in range(8))
    labels = (f"{n:03d},{'no' if n % 2 else 'yes'},{details[n]}" for n in range(8))
    put(folder / "paths.csv", "\n".join(["path,patient,eye,clinic", *paths]).encode())
    put(folder / "labels.csv", "\n".join(["image,exudates,patient,eye,clinic", *labels]).encode())
    month = (
        f"photos/{n:03d}.jpg,999000001{n // 4},O{'SD'[n % 2]},0{4 + n // 2}/01/2027,north"
        for n in range(8)
    )
    grades = (f"{n:03d},{'R0M0' if n % 2 else 'R1M1'}" for n in range(8))
    put(folder / "month.csv", "\n".join(["path,nhs_number,eye,visit_date,clinic", *month]).encode())
    put(folder / "grades.csv", "\n".join(["image,grade", *grades]).encode())
    put(folder / "marks.csv", b"source,exudates\nphotos/000.jpg,yes\n")
    exudask.screen(folder / "photos", folder / "study.zarr")
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=name)
def test_the_examples_work(page, prepared, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "here"))
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program == "exudask":
            assert run(arguments) == 0, (line, capsys.readouterr().err)
        elif ".[train]" in arguments:
            pytest.importorskip("torch")
        elif program == "make":  # These run the tests or the benchmarks themselves.
            assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        elif arguments[:1] == ["-m"]:
            assert (ROOT / f"{arguments[1].replace('.', '/')}.py").exists()
        else:
            assert program in ("", "pip", "export"), line
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_no_command_escapes_the_test_and_every_link_leads_somewhere(page):
    text = page.read_text()
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        assert language or not re.search(r"^exudask ", block, re.MULTILINE), block
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
