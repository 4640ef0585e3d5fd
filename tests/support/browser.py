"""Drives a report in headless Chromium."""

from pathlib import Path
from urllib.parse import urlencode

# These disable Chromium's background network requests.
CHROMIUM_ARGUMENTS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


class ReportTab:
    """A Playwright `page`. Console output, exceptions, alerts and network URLs go to `errors`."""

    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("console", lambda message: self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", self._record_network_request)

    def _record_network_request(self, request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            self.errors.append(request.url)

    def open_page(self, store_directory, **route):
        """Open a store's report at `route`, such as `signal=ID`, and return the page's text."""
        url = Path(store_directory, "report/index.html").as_uri()
        return self.navigate_with(lambda: self.page.goto(f"{url}#{urlencode(route)}"))

    def navigate_with(self, action):
        """Call `action`, wait until the next page is rendered, and return its text."""
        self.page.evaluate("document.querySelector('main')?.setAttribute('aria-busy', true)")
        action()
        main = self.page.wait_for_selector("main[aria-busy=false]")
        self.errors += self.page.get_by_role("alert").all_text_contents()
        return main.inner_text()

    def submit_search(self, query):
        """Open the first search result for `query`, and return its page's text."""
        search_box = self.page.get_by_label("Search")
        search_box.fill(query)
        return self.navigate_with(lambda: search_box.press("Enter"))

    def get_active_search_result(self, query):
        """Type `query`, and return the text of the result that Enter would open, or None."""
        self.page.get_by_label("Search").fill(query)
        self.page.evaluate(
            "query => import('report/search/matches.js').then(m => m.findMatches(query))", query
        )
        self.page.get_by_role("listbox").wait_for()
        return next(
            iter(
                self.page.get_by_role("option", selected=True)
                .filter(has=self.page.locator("small"))
                .all_text_contents()
            ),
            None,
        )

    def save_file(self, button):
        """Click `button`, and return the path of the file that it downloads."""
        with self.page.expect_download() as download:
            button.click()
        return Path(download.value.path())

    def get_section(self, title):
        return self.page.locator("section", has=self.page.get_by_role("heading", name=title)).first

    def read_column(self, section_title, column_title):
        """Return the cell texts of a column of the section's first table."""
        table = self.get_section(section_title).locator("table").first
        column_number = table.locator("th[scope]").all_text_contents().index(column_title) + 1
        return table.locator(f"td:nth-child({column_number})").all_text_contents()
