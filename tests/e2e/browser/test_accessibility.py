from itertools import chain

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.e2e.browser.scenes import empty_pages, full_pages, model_settings
from tests.support.browser import PHONE, sign_in_first

SERIOUS_FAULTS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => [found.id, found.nodes[0].html.slice(0, 150)])"""


@pytest.mark.timeout(1200)
def test_no_page_has_a_serious_fault_in_either_theme_or_overflows_a_phone(
    server, new_page, model_server, tmp_path, sandbox
):
    server.env |= model_settings(model_server)
    page, axe, faults = new_page(), Axe(), []

    def inspect(name, url):
        page.goto(url)
        page.evaluate(axe.axe_script)
        for theme, size in (("light", {"width": 1280, "height": 800}), ("dark", PHONE)):
            page.emulate_media(color_scheme=theme)
            page.set_viewport_size(size)
            faults.extend((name, theme, *found) for found in page.evaluate(SERIOUS_FAULTS))
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((name, "is wider than a phone"))

    inspect("setup", server.migrated().start().setup_link)
    inspect("login", f"{server.url}/login/")
    sign_in_first(page, server)
    for name, url in chain(
        empty_pages(server, tmp_path), full_pages(server, model_server, tmp_path)
    ):
        inspect(name, server.url + url)
    assert faults == []
    page.evaluate("document.body.append(document.createElement('button'))")
    assert "button-name" in dict(page.evaluate(SERIOUS_FAULTS))
