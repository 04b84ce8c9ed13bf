"""Reading a page that Django's test client has fetched."""

import html
import re


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def files_on(page):
    """The paths that a viewer lists."""
    return re.findall(r'data-path="([^"]*)"', page)


def link(page, text):
    found = re.search(rf'href="([^"]*)"[^>]*>\s*{text}', page)
    return found and html.unescape(found[1])
