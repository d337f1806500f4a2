"""A MkDocs hook for links that lead out of docs/, such as one to an example's source.

Such links work on GitHub. To make them work in the site too, each file that is linked to becomes
a page under repository/. A link to a file that does not exist is left for MkDocs to report.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

RELATIVE_LINK = re.compile(r'(?P<before>\]\(|src=")(?P<path>[\w./-]+)(?P<anchor>#[^)]*)?(?=[)"])')
NOT_SEARCHED = "---\nsearch: {exclude: true}\n---\n"


def on_files(files, config):
    root = Path(config.docs_dir).parent
    waiting = [f"docs/{page.src_uri}" for page in files.documentation_pages()]
    seen = set(waiting)

    def relink(source, link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link["path"]))
        if not (root / target).exists():
            return link[0]
        if target not in seen and not target.startswith("docs/"):
            seen.add(target)
            waiting.append(target)
        path = posixpath.relpath(site_path(target), posixpath.dirname(site_path(source)) or ".")
        anchor = link["anchor"] if target.endswith(".md") else None  # source has no line anchors
        return link["before"] + path + (anchor or "")

    while waiting:
        source = waiting.pop()
        page = files.get_file_from_path(site_path(source))
        text = page.content_string if page else as_markdown(root, source)
        if source.endswith(".md"):
            text = RELATIVE_LINK.sub(lambda link, source=source: relink(source, link), text)
        if page:
            page.content_string = text
        else:
            hidden = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, site_path(source), content=text, inclusion=hidden))


def site_path(source):
    """Where a file of the repository is found in the site."""
    if source.startswith("docs/"):
        return source.removeprefix("docs/")
    return f"repository/{source.removesuffix('.md').removeprefix('.')}.md"


def as_markdown(root, source):
    """A page that shows a file, or lists a folder."""
    path = root / source
    if path.is_dir():
        body = "\n".join(f"- `{each.name}`" for each in sorted(path.glob("[!._]*")))
    elif path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    else:
        body = f"````{path.suffix[1:] or 'text'}\n{path.read_text(encoding='utf-8')}````"
    return f"{NOT_SEARCHED}# `{source}`\n\n{body}\n"
