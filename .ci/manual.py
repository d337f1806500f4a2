"""Runs the manual's examples: python .ci/manual.py [PAGE.md | SCRIPT.py | MODULE]...

The `sh` and `python` blocks of a page run in order, in a fresh folder. So does each example in a
docstring. With no arguments, this runs every page, every script in examples/ and every module.
"""

import contextlib
import doctest
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import pacwire

ROOT = Path(__file__).resolve().parents[1]
CODE_BLOCK = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)
PROCESSES = 2


@contextlib.contextmanager
def fresh_folder():
    """Work in an empty folder that looks like a clone after `make install`."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path(".venv").symlink_to(sys.prefix)
        Path("examples").symlink_to(ROOT / "examples")
        yield


def run_page(page):
    """Run a page's blocks until one fails. Return whether all of them succeeded."""
    blocks = CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
    with fresh_folder():
        for language, indented in blocks:
            code = textwrap.dedent(indented)
            if language == "python":
                Path("mine.py").write_text(code, encoding="utf-8")  # later blocks use this name
                code = "python mine.py"
            if code.startswith("make "):  # .ci/run calls make in the checkout itself
                continue
            print(f"{page.name}: {code}", flush=True)
            if subprocess.run(["bash", "-euc", code]).returncode:
                return False
    return True


def run_docstrings(name):
    """Run the examples in a module's docstrings. Return whether all of them succeeded."""
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(import_module(name), extraglobs={"pacwire": pacwire}):
        if test.examples:
            with fresh_folder():
                pacwire.write_samples("tour")
                runner.run(test)
    return runner.failures == 0


def run_script(script):
    with fresh_folder():
        return subprocess.run([sys.executable, script]).returncode == 0


def run(name):
    started = time.monotonic()
    if name.endswith(".md"):
        succeeded = run_page(Path(name))
    elif name.endswith(".py"):
        succeeded = run_script(Path(name).resolve())
    else:
        succeeded = run_docstrings(name)
    if (seconds := time.monotonic() - started) > 1:
        print(f"{name} took {seconds:.0f} s", flush=True)
    return succeeded


def everything():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.py")]
    modules = [module.name for module in pkgutil.walk_packages(pacwire.__path__, "pacwire.")]
    modules.remove("pacwire.__main__")
    return [*sorted(map(str, files)), *modules]


def main(names):
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # The processes share the cores, so idle threads must not spin, nor Ray's workers give way.
    os.environ |= {"OMP_NUM_THREADS": "1", "RAY_worker_niceness": "0"}
    names = names or everything()
    with ProcessPoolExecutor(PROCESSES) as pool:
        outcomes = list(pool.map(run, names))
    failed = [name for name, succeeded in zip(names, outcomes, strict=True) if not succeeded]
    return f"Examples failed in {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
