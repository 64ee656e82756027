"""MkDocs hooks, which let the pages in docs/ stay plain Markdown.

What a page links to elsewhere in the project is copied into the site, and a page of the API gets
the docstring of each name in its table.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

import sfqi

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()\.\./[^)#\s]+")
LISTED_NAMES = re.compile(r"^\| `.*?\|", re.M)


def _linked(page, link):
    return Path(os.path.normpath(Path(page.abs_src_path).parent / link))


def _address(path):
    """Where a file or folder of the project is in the site."""
    address = path.relative_to(DOCS if path.is_relative_to(DOCS) else ROOT)
    return (address / "index.md" if path.is_dir() else address).as_posix()


def on_files(files, config):
    def add(path):
        if not path.exists() or files.get_file_from_path(_address(path)):
            return
        if path.is_file():
            files.append(File.generated(config, _address(path), abs_src_path=str(path)))
            return
        children = sorted(child for child in path.iterdir() if child.is_file())
        lines = [f"# {path.relative_to(ROOT)}\n", *(f"- [{c.name}]({c.name})" for c in children)]
        files.append(File.generated(config, _address(path), content="\n".join(lines)))
        for child in children:
            add(child)

    for page in list(files.documentation_pages()):
        for link in LINK.findall(page.content_string):
            add(_linked(page, link))
    return files


def on_page_markdown(markdown, page, **_):
    def in_site(link):
        return os.path.relpath(_address(_linked(page.file, link[0])), Path(page.url).parent)

    markdown = LINK.sub(in_site, re.sub(r"<!--(?:=| end).*?-->", "", markdown, flags=re.S))
    return _with_docstrings(markdown) if page.file.src_uri.startswith("api/") else markdown


def _with_docstrings(markdown):
    entries = []

    def linked(name):
        path = f"{getattr(sfqi, name[1]).__module__}.{name[1]}"
        entries.append(f"::: {path}")
        return f"[{name[0]}](#{path})"

    markdown = LISTED_NAMES.sub(lambda names: re.sub(r"`(\w+)`", linked, names[0]), markdown)
    return "\n\n".join([markdown, *entries])
