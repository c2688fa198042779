"""MkDocs hooks that let one set of Markdown files read well in the repository and as a site.

The pages at the top of the repository join the site. So does each source file or folder that a
page links to, as a page of its own under `source/`.
"""

import json
import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
TOP_PAGES = {
    ROOT / "README.md": "index.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
}
LINK = re.compile(r'(]\(|src=")([^)#:"]+)(?=[)#"])')
NAME = re.compile(r"<code>[\w./]+[./]([a-z]\w+)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    sources: set[Path] = set()
    for file in files.documentation_pages():
        file.content_string = _relinked(DOCS / file.src_uri, sources)
    for page, name in TOP_PAGES.items():
        files.append(File.generated(config, name, content=_relinked(page, sources)))
    for path in sorted(sources):
        options = {"content": _source_page(path), "inclusion": InclusionLevel.NOT_IN_NAV}
        files.append(File.generated(config, _place(path), **options))
    return files


def on_post_build(config: MkDocsConfig) -> None:
    """Lets the search find `algo.gamma` or `train/kl` by its last part too.

    Splitting words there instead would bury a whole name under the pages about its first part.
    """
    path = Path(config.site_dir, "search/search_index.json")
    index = json.loads(path.read_bytes())
    for section in index["docs"]:
        if parts := dict.fromkeys(NAME.findall(section["text"])):
            section["text"] += f" <p>{' '.join(parts)}</p>"
    path.write_text(json.dumps(index))


def _place(path: Path) -> str:
    """In the site."""
    if path.is_relative_to(DOCS) and not path.is_relative_to(DOCS / "tools"):
        return path.relative_to(DOCS).as_posix()
    return TOP_PAGES.get(path, f"source/{path.relative_to(ROOT).as_posix()}.md")


def _relinked(page: Path, sources: set[Path]) -> str:
    """The page's text. The sources that it links to are added to `sources`."""

    def moved(link: re.Match[str]) -> str:
        target = (page.parent / link[2]).resolve(strict=True)
        if _place(target).startswith("source/"):
            sources.add(target)
        return link[1] + os.path.relpath(_place(target), os.path.dirname(_place(page)) or ".")

    return LINK.sub(moved, page.read_text("utf-8"))


def _source_page(path: Path) -> str:
    if path.is_dir():
        text = "\n".join(sorted(each.name for each in path.iterdir() if each.name[0] not in "._"))
    else:
        text = path.read_text("utf-8")
    head = f"---\nsearch: {{exclude: true}}\n---\n# `{path.relative_to(ROOT).as_posix()}`"
    return f"{head}\n\n`````{path.suffix[1:].replace('ipynb', 'json')}\n{text}\n`````\n"
