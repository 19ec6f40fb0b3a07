import pytest
from playwright.sync_api import expect

from tests.console.browsing import chromium
from tests.servers import ADMIN_KEY

PATIENCE_MS = 120_000  # only there to end a test that hangs


@pytest.fixture
def page():
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        opened = browser.new_page()
        opened.set_default_timeout(PATIENCE_MS)
        yield opened


def test_from_signing_in_to_rolling_back(page, server, client, payments_csv):
    complaints, requested = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requested.append(request.url))

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).press("Enter")

    page.goto(server.url)
    page.get_by_label("API key").fill(ADMIN_KEY)
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="Start with a table")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_label("Drop a file here").set_input_files(payments_csv)
    page.wait_for_url("**/uploads/*")
    page.get_by_label("The column of labels").select_option("fraud")
    expect(page.get_by_role("radio", name="yes 40")).to_be_checked()
    press("Get recommendations")

    page.wait_for_url("**/recommendations/*")
    page.get_by_role("textbox", name="Name").fill("browsed")
    page.get_by_label("Percent of cases to catch", exact=True).fill("75")
    page.get_by_label("What to train").select_option("1")
    page.get_by_label("Time to spend").select_option("5")
    press("Promote")
    expect(page.get_by_role("img", name="Precision and recall")).to_be_visible()
    assert client.get_version("browsed")["objective"] == "recall:0.75"

    press("Try it", "link")
    for column, value in {"amount": "2000", "age": ""}.items():
        page.get_by_role("textbox", name=column, exact=True).fill(value)
    page.get_by_label("channel").select_option("web")
    page.get_by_label("new_card").select_option("yes")
    press("Predict")
    expect(page.get_by_label("The prediction").locator("dd").first).to_have_text("yes")

    press("Threshold", "link")
    page.wait_for_url("**/threshold*")
    false_alarms = page.locator("[data-shows=false_alarms]")
    before = int(false_alarms.inner_text())
    page.get_by_role("slider").press("Home")
    assert int(false_alarms.inner_text()) > before
    page.get_by_label("Put it in production now").press("Space")
    press("Save as a new version")
    expect(page.get_by_role("status")).to_contain_text("Saved as version 2")
    assert client.get_version("browsed")["version"] == 2

    press("Roll back")
    expect(page.get_by_role("status")).to_contain_text("version 1 is in production again")
    assert client.get_version("browsed")["version"] == 1
    assert complaints == []
    assert all(address.startswith(server.url) for address in requested)
