"""What a job needs on a cluster: pacwire's source, and the files and URIs that it names."""

import os
import shlex
import shutil
import tomllib
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD_FILES = ["LICENSE", "README.md", "constraints.txt", "pyproject.toml", "deploy/job.sh"]
# A mistyped name of these kinds is reported at once, and not after a cluster has started.
INPUT_OPTIONS = ("--schema", "--sites", "--test")
INPUT_SUFFIXES = (".csv", ".gz", ".jsonl", ".npz", ".parquet", ".toml", ".tsv", ".xlsx", ".zip")


class Refused(Exception):
    """The job cannot run as it was given. The message says what to change."""


def source_files():
    """What pip needs to install pacwire, by path from the root. Nothing else there is uploaded."""
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = ["*.py", *setuptools["package-data"]["*"]]
    folders = [ROOT / folder for folder in setuptools["package-dir"].values()]
    found = [path for folder in folders for pattern in patterns for path in folder.rglob(pattern)]
    return [*map(Path, BUILD_FILES), *(path.relative_to(ROOT) for path in found)]


@dataclass
class Job:
    """A job's arguments as the head gets them, and the inputs that they name."""

    out: str
    arguments: list[str] = field(default_factory=list)
    files: dict[Path, Path] = field(default_factory=dict)  # from its place on the head to its own
    uris: list[str] = field(default_factory=list)
    site_uris: list[str] = field(default_factory=list)

    def add_argument(self, argument):
        # A file may be named as FILE, KEY=FILE or FILE:FUNCTION.
        for value in argument, argument.partition("=")[2]:
            if is_uri(value):
                self.uris.append(value)
                break
            if name := named_file(value, Path()):
                place = place_on_head(name)
                self._add_file(Path(name), place)
                argument = argument.removesuffix(value) + value.replace(name, str(place), 1)
                break
        self.arguments.append(argument)

    def _add_file(self, path, place):
        if self.files.setdefault(place, path.resolve()) != path.resolve():
            raise Refused(f"{path} and {self.files[place]} would have one name. Rename either.")
        if path.suffix != ".toml":
            return
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise Refused(f"{path} is not TOML: {error}.") from None
        if "site" in document:
            self.site_uris += [site_uri(site, path) for site in document["site"]]
            return
        for value in strings_in(document):
            if is_uri(value):
                self.uris.append(value)
            elif name := named_file(value, path.parent):
                inner_place = Path(os.path.normpath(place.parent / name))
                if inner_place.is_absolute() or ".." in inner_place.parts:
                    raise Refused(
                        f"{path} names {name}, which cannot be uploaded with it. Use a relative "
                        "path, and run this from a folder that holds both."
                    )
                if inner_place not in self.files:
                    self._add_file(path.parent / name, inner_place)


def plan_job(out, arguments):
    job = Job(out)
    for argument in arguments:
        if argument.partition("=")[0] in ("--out", "--address"):
            raise Refused("Leave out --out and --address: the job sets both.")
        job.add_argument(argument)
    for option, argument in pairwise(["", *arguments]):
        is_input = not option.startswith("-") or option in INPUT_OPTIONS
        is_file_name = argument.endswith(INPUT_SUFFIXES) and "=" not in argument
        if is_input and is_file_name and not is_uri(argument) and not Path(argument).exists():
            raise Refused(f"{argument}: No such file or directory.")
    return job


def is_uri(value):
    scheme, mark, _ = value.partition("://")
    return bool(mark) and scheme.isalnum()


def named_file(value, folder):
    """The part of the value that names an existing file or Parquet folder, or None.

    A bare word is not taken for a file: `--label data` must not upload a folder called data.
    """
    for name in value, value.rpartition(":")[0]:
        path = folder / name
        if os.path.isfile(path) and Path(name).suffix:  # noqa: PTH113, as it never raises
            return name
        is_path = "/" in name or name.endswith(".parquet")
        if is_path and os.path.isdir(path) and any(path.rglob("*.parquet")):  # noqa: PTH112
            return name
    return None


def place_on_head(name):
    path = Path(os.path.normpath(Path(name).absolute()))
    return path.relative_to(Path.cwd() if path.is_relative_to(Path.cwd()) else path.anchor)


def site_uri(site, path):
    if "node" in site or not is_uri(str(site.get("table"))):
        raise Refused(
            f"In {path}, each site needs an s3:// URI as its table, and no node. A new cluster's "
            "nodes have no files or labels of their own."
        )
    return site["table"]


def strings_in(value):
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for each in inner for text in strings_in(each)]
    return [value] if isinstance(value, str) else []


def stage(job, folder):
    """Copy the source, for every node, to folder/pacwire, and the job's files to folder/job."""
    copies = {folder / "pacwire" / name: ROOT / name for name in source_files()}
    for place, path in job.files.items():
        for file in path.rglob("*.parquet") if path.is_dir() else [path]:
            copies[folder / "job" / place / file.relative_to(path)] = file
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copy)
    # In a file, the arguments pass unchanged through the launcher's several shells.
    command = f"cd ~/job && sh ~/pacwire/deploy/job.sh {shlex.join([job.out, *job.arguments])}\n"
    (folder / "job").mkdir(exist_ok=True)
    (folder / "job" / ".command").write_text(command, encoding="utf-8")
