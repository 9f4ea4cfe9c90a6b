import io
import json
import subprocess
import sys

import pytest

from exudask.cli import terminal
from exudask.cli.main import run
from tests.support import archive, jpeg, put


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, probe):
    monkeypatch.chdir(tmp_path)
    archive(tmp_path / "in", 2)

    def call(line):
        code = run(line.split())
        return code, *capsys.readouterr()

    return call


def test_exit_statuses(cli, tmp_path):
    assert cli("ingest in -o s")[0] == 0
    assert cli("export s --table t.csv")[0] == 3
    put(tmp_path / "in/bad\x1b[2J.jpg", jpeg(0)[:999])
    code, out, err = cli("screen in -o s --model probe.npz")
    assert (code, "1  exudates found" in out, "\x1b" in out + err) == (3, True, False)
    assert (
        cli("screen in -o s")[0]
        == cli("export s --table t.csv")[0]
        == cli("status s --verify")[0]
        == 0
    )
    status = json.loads(cli("status s --json")[1])
    assert (status["ok"], status["failed"], status["finished"]) == (2, 1, True)


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("screen in -o s --colour", 2, "--colour"),
        ("screen in", 2, "--output"),
        ("screen in -o s --method unet", 2, "fcm"),
        ("screen in -o s --model probe.npz --set pause=soon", 2, "pause"),
        ("screen in -o s --model probe.npz --set speed=1", 2, "speed"),
        ("screen in -o s --model probe.npz --method fcm", 2, "probe"),
        ("screen in -o s --model in/000.jpg", 1, "not an exudask model"),
        ("screen in -o s --model absent", 1, "no model file"),
        ("screen in -o s --run fcm-1", 2, "no store"),
        ("screen in -o s --workers 0", 2, "--workers"),
        ("screen in -o s --scheduler thread", 2, "--scheduler"),
        ("screen absent -o s", 2, "absent"),
        ("screen empty -o s", 2, "no photographs"),
        ("screen -o s", 2, "no store"),
        ("screen in -o in", 2, ""),
        ("ingest in -o s --labels absent.csv", 2, "absent.csv"),
        ("ingest in -o s --masks in", 2, "folder of their own"),
        ("status s", 2, "no store"),
        ("export in --table t.csv", 2, "not an exudask store"),
    ],
)
def test_a_mistake_gets_one_sentence_and_leaves_no_store(cli, tmp_path, line, code, cause):
    (tmp_path / "empty").mkdir()
    found, out, err = cli(line)
    assert (found, out, err.count("\n")) == (code, "", 1), err
    assert cause in err
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(("answer", "code", "left"), [("n\n", 1, 2), ("", 1, 2), ("y\n", 0, 1)])
def test_forget_shows_and_asks_first(cli, monkeypatch, answer, code, left):
    cli("ingest in -o s")
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
    found, out, _ = cli("forget s --where source=in/000.jpg")
    assert (found, "in/000.jpg" in out, "exports" in out) == (code, True, True)
    assert json.loads(cli("status s --json")[1])["pending"] == left


def test_a_name_that_the_terminal_cannot_spell_is_escaped(cli, tmp_path, monkeypatch):
    put(tmp_path / "in/Łódź.jpg", jpeg(2))
    cli("ingest in -o s")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert cli("forget s --where source=in/Łódź.jpg --yes")[0] == 0
    assert "in/\\u0141ód\\u017a.jpg" in written.getvalue().decode("cp1252")


def test_graders_codes_are_counted(cli, tmp_path):
    cli("ingest in -o s")
    put(tmp_path / "grades.csv", b"image,grade\n000,R0\n001,R1M1\n")
    ingested = cli("ingest -o s --labels grades.csv")[1]
    assert "nothing" not in ingested
    for out in (ingested, cli("status s")[1]):
        assert "With graders' codes: 2 photographs." in out


def test_progress_is_plain_lines_without_a_terminal(cli, monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0)
    err = cli("screen in -o s --model probe.npz")[2]
    assert "photographs: 2 of 2" in err and "/s" in err and "left" in err
    assert "\x1b" not in err and "\r" not in err


def test_help_loads_no_heavy_library_and_the_default_method_none_that_it_does_not_need(tmp_path):
    def loaded(*arguments):
        code = "import sys; from exudask.cli.main import run; "
        code += "assert not run(sys.argv[1:]); print(*sys.modules)"
        done = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
        )
        return set(done.stdout.splitlines()[-1].split())

    assert not loaded("--help") & {"numpy", "dask", "pandas"}
    modules = loaded("screen", put(tmp_path / "a.jpg", jpeg(0)), "-o", tmp_path / "s")
    assert "onnxruntime" in modules
    assert not modules & {"torch", "numba", "sklearn", "matplotlib", "distributed"}
    assert not loaded("ingest", tmp_path / "a.jpg", "-o", tmp_path / "t") & {"dask.array", "scipy"}
