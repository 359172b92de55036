"""Sphinx's configuration, for `make site`. The source is the whole checkout, so pages link as they do there."""

import re
import shutil

project = html_title = "perfmodel"
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "configs/profiles/README.md"]
extensions = ["myst_parser"]
myst_heading_anchors = 4
nitpicky = True
smartquotes = False  # an option's two hyphens stay two
suppress_warnings = ["misc.highlighting_failure"]  # Pygments knows neither CSV nor Ascend C
html_theme = "furo"
pygments_style = "default"
html_static_path = html_css_files = ["site.css"]
html_show_search_summary = False  # it fetches each page, which a browser refuses from a file
html_copy_source = html_show_copyright = html_use_index = False


def add_navigation(app, name, source):
    """It is the README's table of pages."""
    if name == root_doc:
        for part, links in re.findall(r"^\| (.+?) \| (\[.+) \|$", source[0].partition("## Manual")[2], re.MULTILINE):
            pages = "\n".join(re.findall(r"\]\((.+?)\)", links))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {part}\n{pages}\n```\n"
    elif not name.startswith("docs/"):
        source[0] = f"---\norphan: true\n---\n{source[0]}"


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("build-finished", lambda *_: shutil.copy(app.outdir / "README.html", app.outdir / "index.html"))
