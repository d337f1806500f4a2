"""Runs the `sh` and `python` blocks of the README and the docs, each page in a fresh folder."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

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
