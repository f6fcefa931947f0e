"""The tool run in this process, and a browser's part in a launch."""

import html
import json
import re
import time
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import pytest

from ogive.service.lti import routes
from ogive.service.lti.platforms import Platform
from ogive.service.lti.tool import LtiTool
from tests.service.lti.platforms import signed, unverified
from tests.service.support import Service, Taker, accepted

#: Nothing listens here: requests go straight to the application.
BASE = "https://127.0.0.1"

canvas_on_sqlite_and_moodle_on_postgresql = pytest.mark.parametrize(
    ("lms", "address"), [("canvas", "sqlite"), ("moodle", "postgresql")], indirect=True
)


class Tool(Service):
    """Grades are sent only when a test asks. `entries` are those of the settings file."""

    def __init__(self, address, designs, lms, entries):
        def add_lti(app):
            self.now = time.time()  # The platform keeps real time.
            self.lti = LtiTool(self.manager, [Platform(**entry) for entry in entries])
            routes.add_to(app, self.lti)

        super().__init__(address, designs, add_lti)
        self.base_url, self.lms = BASE, lms
        self.browse = partial(self.request, headers={"Authorization": ""}, follow_redirects=False)
        self.connect(lms)

    def connect(self, lms):
        lms.tool_url, lms.tool_keys = BASE, lambda: {"keys": self.lti.keys.public()}

    def login(self, user="7", lms=None, **visit):
        """The form that the platform has the browser post."""
        lms = lms or self.lms
        response = self.browse("GET", lms.login_url(user, **visit))
        onward = response.headers.get("location") or page_values(response)["stored"]
        assert onward.startswith(f"{lms.url}/auth?")
        return lms.authorize(query_of(onward))

    def submit_form(self, path, **fields):
        return self.browse("POST", f"/lti/{path}", data=fields)

    def launch(self, user="7", claims=None, **visit):
        """`claims` replace the platform's. None removes one."""
        form = self.login(user, **visit)
        if claims:
            changed = unverified(form["id_token"]) | claims
            form["id_token"] = signed({k: v for k, v in changed.items() if v is not None})
        return self.submit_form("launch", **form)

    def learner(self, user="7", **visit):
        return self.taker_of(self.launch(user, **visit))

    def taker_of(self, response):
        assert response.status_code == 303, response.text
        return Taker(self, {"token": urlsplit(response.headers["location"]).fragment})

    def press(self, page, action, path="visit", **fields):
        return self.submit_form(path, ticket=field_of(page, "ticket"), action=action, **fields)

    def deliver(self, after=0):
        self.now += after
        return self.lti.sender.send_due()

    def queue(self, *states):
        listed = accepted(self.get("/v1/lti/grades", params={"state": states} if states else {}))
        return [(grade["state"], grade["detail"]) for grade in listed["grades"]]


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def field_of(page, name):
    return html.unescape(re.search(f'name="{name}" value="([^"]*)"', page.text)[1])


def page_values(page):
    return json.loads(re.search("data-values='([^']*)'", page.text)[1])


def explanation(page, status):
    assert (page.status_code, page.headers["content-type"][:9]) == (status, "text/html"), page.text
    return html.unescape(page.text)


def framers(response):
    return re.search("frame-ancestors ([^;]*)", response.headers["content-security-policy"])[1]
