"""A MkDocs hook that makes the Python reference from docs/api.md and the docstrings.

docs/api.md lists every public name in plain tables, so that it can be read on GitHub. In the site,
each name links to an entry on its package's page. A class that is listed under `SHORT_ENTRIES`
is shown without its members.
"""

import re
from collections import defaultdict
from pathlib import Path

from griffe import Extension
from mkdocs.structure.files import File

OVERVIEW = "api.md"
SHORT_ENTRIES = "\n## Other public names\n"
LISTED_NAME = re.compile(r"^\| `(pacwire\.[\w.]+)`", re.MULTILINE)


def on_files(files, config):
    overview = Path(config.docs_dir, OVERVIEW).read_text(encoding="utf-8")
    everyday, others = map(LISTED_NAME.findall, overview.split(SHORT_ENTRIES))
    entries = defaultdict(list)
    for name in everyday + others:
        options = "" if name in everyday else "    options: {members: false}\n"
        entries[name.rpartition(".")[0]].append(f"::: {name}\n{options}")
    for package, listed in entries.items():
        page = "\n".join([f"# {package}\n", *listed])
        files.append(File.generated(config, f"reference/{package}.md", content=page))


def on_page_markdown(markdown, page, **_):
    return LISTED_NAME.sub(r"| [`\1`][\1]", markdown) if page.file.src_uri == OVERVIEW else markdown


class DoctestExamples(Extension):
    """Griffe shows doctests as code only under the heading "Examples:", in the plural."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
