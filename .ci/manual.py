"""Runs the examples in the README and the docs, each page in a fresh folder."""

import contextlib
import doctest
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pacwire

ROOT = Path(__file__).resolve().parents[1]
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

for page in ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".venv").symlink_to(sys.prefix)
        Path(folder, "examples").symlink_to(ROOT / "examples")
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
            if language == "python":
                Path(folder, "mine.py").write_text(code)
                code = "python mine.py"
            if not code.startswith("make "):  # .ci/run calls make in the checkout itself
                print(f"{page.name}: {code}", flush=True)
                subprocess.run(["bash", "-euc", code], cwd=folder, check=True)


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    pacwire.write_samples("tour")
    examples = doctest.testfile(str(ROOT / "docs" / "api.md"), False, globs={"pacwire": pacwire})
    print(f"api.md: {examples}")
sys.exit(examples.failed or not examples.attempted)
