"""The manual's pages and their code blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}


def read_code_blocks(language, *page_names):
    """Return the fenced blocks in `language` from the pages `page_names`, or by default from all pages."""
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for name in page_names or PAGES for block in pattern.findall(PAGES[name].read_text())]
