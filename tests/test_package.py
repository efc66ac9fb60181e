import shutil
import subprocess
import sys
import zipfile

from support import FOLDERS, ROOT


def test_the_wheel_holds_every_source_and_data_file_and_runs_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"costwall/{path.relative_to(source)}" for path in source.glob("*/**/*") if path.is_file()
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
        wheel.extractall(tmp_path / "site")

    init = "from costwall.cli import main; print(main.__file__); main.main()"
    done = subprocess.run(
        [sys.executable, "-c", init, "init"],
        cwd=tmp_path / "site",
        check=True,
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(str(tmp_path / "site")) and "Wrote config.toml" in done.stdout
