"""Opening an open link again in the same browser."""

from playwright.sync_api import expect

from tests.service.support import accepted


def test_a_browser_takes_one_place_unless_its_visitor_asks_for_another(page, api):
    link = accepted(api.post("/v1/open-links", json={"design": "survey", "max_sessions": 3}), 201)

    def button(name):
        return page.get_by_role("button", name=name, exact=True)

    def places_taken():
        links = accepted(api.get("/v1/open-links?design=survey"))
        return next(each["sessions"] for each in links if each["id"] == link["id"])

    def newest():
        return f"/v1/sessions/{accepted(api.get('/v1/sessions?limit=1'))['sessions'][0]['id']}"

    for _ in range(2):
        page.goto(link["url"])
        expect(button("Start")).to_be_visible()
    first = page.url
    button("Start").click()
    expect(page.locator("#progress")).to_contain_text("Question 1")
    page.goto(link["url"])
    button("That was me: continue").click()
    expect(page).to_have_url(first)
    assert places_taken() == 1

    api.post(f"{newest()}/end")
    page.goto(link["url"])
    expect(page.get_by_text("already been taken on this device")).to_be_visible()
    expect(button("That was me: continue")).to_be_hidden()
    button("Start a new test").click()
    expect(button("Start")).to_be_visible()
    assert (places_taken(), page.url == first) == (2, False)

    api.delete(newest())
    page.goto(link["url"])
    button("Start").click()
    expect(page.locator("#progress")).to_contain_text("Question 1")
    last = page.url
    page.goto(link["url"])
    button("Start a new test").click()
    expect(page.get_by_role("alert")).to_have_text("This link takes no more people.")
    page.reload()
    button("That was me: continue").click()
    expect(page).to_have_url(last)
    assert places_taken() == 3
    for _ in range(2):  # Other tests share the server.
        api.delete(newest())
