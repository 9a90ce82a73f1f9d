import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def opened(written, program):
    """The page with the network off, and whatever it logged or asked for."""
    chromium = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, events = browser.new_page(offline=True), []
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("request", lambda request: events.append(request.url))
        page.goto((written / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        yield page, events
        browser.close()


@pytest.fixture
def page(opened):
    return opened[0]


def test_the_page_asks_for_nothing_and_logs_nothing(opened, written):
    assert opened[1] == [(written / "report.html").as_uri()]


def test_sections_come_in_order(page):
    assert page.locator("h2").all_text_contents() == [
        *("Verdict", "The data", "Failed and skipped", "Scores", "Comparisons", "Training curves"),
        *("Validation against test", "Regret of each rule", "Order of the methods"),
        *("Light, heavy and cold users", "Clean and noisy rows", "Coverage and popularity"),
        *("Time and memory", "Tuning", "Reproduce"),
    ]


def test_every_figure_is_drawn(page, written):
    marks = [chart.locator(".role-mark path").count() for chart in page.locator(".chart").all()]
    assert len(marks) == len(list(written.glob("figures/*.svg")))
    assert min(marks) > 5


def test_a_click_on_a_heading_sorts_both_ways_with_empty_cells_last(page):
    table = page.locator("table").first
    for reverse in (True, False):
        table.get_by_role("button", name="vs control").click()
        cells = table.locator("td:nth-child(4)").all_text_contents()
        changes = [float(cell.replace("−", "-").rstrip("%")) for cell in cells[:-3]]
        assert changes == sorted(changes, reverse=reverse)
        assert cells[-3:] == ["–"] * 3


def test_a_users_text_stays_text_in_the_page_and_its_tooltips(page, hostile):
    shown = hostile.replace("\x1b", " ")
    section = page.locator("section", has_text="Coverage and popularity")
    section.locator(".role-mark path").nth(9).dispatch_event("pointermove")
    expect(page.locator("#vg-tooltip-element")).to_contain_text(shown.replace("😀", "[U+1F600]"))
    for place in ("h1", "td", ".claim", ".note", "code", "figcaption"):
        assert any(shown in text for text in page.locator(place).all_text_contents()), place
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_hovering_over_a_point_shows_its_numbers(page):
    section = page.locator("section", has_text="Validation against test")
    section.locator(".role-mark path").last.hover()
    expect(page.locator("#vg-tooltip-element")).to_be_visible()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("Validation NDCG@100")


def test_chart_text_follows_the_colour_scheme_and_prints_dark(page):
    def is_light():
        fill = page.locator(".chart text").first.evaluate("text => getComputedStyle(text).fill")
        page_ink = page.evaluate("getComputedStyle(document.body).color")
        assert fill in (page_ink, "currentcolor")
        return int(page_ink.removeprefix("rgb(").split(",")[0]) > 128

    assert not is_light()
    page.emulate_media(color_scheme="dark")
    assert is_light()
    page.emulate_media(media="print")
    assert not is_light()
    page.emulate_media(media="screen", color_scheme="light")


def test_on_a_phone_charts_are_drawn_again_and_the_page_is_no_wider(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_selector("body[data-drawn='375']", timeout=120_000)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
