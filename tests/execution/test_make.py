"""The Makefile's choice of Python. Stand-ins spare the making of real environments."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VERSION = (ROOT / ".python-version").read_text().strip()
OTHER = "#!/bin/sh\nexit 1\n"
WANTED = f"""#!/bin/sh
[ "$1" = -m ] && set -- "$@" --without-pip
exec {sys.executable} "$@"
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", ".python-version", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    program(tmp_path / "bin" / "python3", OTHER)
    program(tmp_path / ".venv" / "bin" / "python", OTHER)
    for name in ("pyvenv.cfg", ".has-plain", "stale"):
        (tmp_path / ".venv" / name).touch()
    command = ["make", ".venv/.has-plain", "INSTALL=echo installing"]
    env = {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"}
    return lambda: subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)


def test_an_environment_of_another_python_is_replaced_once(make, tmp_path):
    program(tmp_path / "bin" / f"python{VERSION}", WANTED)
    assert "installing" in make().stdout
    assert not (tmp_path / ".venv" / "stale").exists()
    assert f"version = {VERSION}." in (tmp_path / ".venv" / "pyvenv.cfg").read_text()
    assert "up to date" in make().stdout


def test_a_missing_python_is_explained_and_nothing_is_removed(make, tmp_path):
    program(tmp_path / "bin" / f"python{VERSION}", OTHER)
    made = make()
    assert made.returncode
    assert f"uv python install {VERSION}" in made.stderr
    assert (tmp_path / ".venv" / "stale").exists()
