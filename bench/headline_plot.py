"""Writes the first chart of a report as an SVG file of its own, as the README shows it.

python bench/headline_plot.py DIR/bench.html > docs/headline.svg
"""

import re
import sys
from pathlib import Path


def first_chart(page: str) -> str:
    parts = re.search(r"<style>(.*?)</style>.*?<svg( [^>]*)>(.*?)</svg>", page, re.DOTALL)
    if parts is None:
        sys.exit("this is not a page that gemmsmith bench --report wrote")
    style, attributes, chart = parts.groups()
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg"{attributes} font-family="sans-serif">'
        f"<style>{style}svg {{ background: var(--paper) }}</style>{chart}</svg>"
    )


if __name__ == "__main__":
    print(first_chart(Path(sys.argv[1]).read_text(encoding="utf-8")))
