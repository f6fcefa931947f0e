"""Learning platforms on loopback. `lti1p3platform` signs, checks and serves what it can.

What Canvas and Moodle do beyond it is mocked here, from their documentation and source.
"""

import json
import re
import threading
from datetime import datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from jwcrypto.jwk import JWK
from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.message_launch import LTIAdvantageMessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration
from lti1p3platform.score import UpdateScoreStatus
from lti1p3platform.service_connector import AssignmentsGradesService

SPEC = "https://purl.imsglobal.org/spec/"
CLAIM = f"{SPEC}lti/claim/"
GRADES = f"{SPEC}lti-ags/claim/endpoint"
TOOL = f"{SPEC}lti-tool-configuration"
SUBMISSION = "https://canvas.instructure.com/lti/submission"
ROLES = "http://purl.imsglobal.org/vocab/lis/v2/"
LEARNER, INSTRUCTOR = f"{ROLES}membership#Learner", f"{ROLES}membership#Instructor"
#: In `troubles`: act on the call, and hang up without a reply.
LOST_REPLY = "lost"


@cache
def key_pair(name):
    key = JWK.generate(kty="RSA", size=2048)
    return key.export_to_pem(True, None).decode(), key.export_to_pem().decode()


@cache
def _private_key(name):
    return jwt.get_algorithm_by_name("RS256").prepare_key(key_pair(name)[0])


def signed(claims, key="usual", named=None):
    kid = Registration.get_jwk(key_pair(named or key)[1])["kid"]
    return jwt.encode(claims, _private_key(key), "RS256", {"kid": kid})


def unverified(token):
    return jwt.decode(token, options={"verify_signature": False})


class _Configuration(LTI1P3PlatformConfAbstract):
    def init_platform_config(self, registration):
        self._registration = registration

    def get_registration_by_params(self):
        return self._registration


class _Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, hint):
        self._lti_message_hint = hint

    def get_redirect(self, url):
        return url


class _Launch(LTIAdvantageMessageLaunchAbstract):
    def render_launch_form(self, launch_data):
        return launch_data


class _Gradebook(AssignmentsGradesService):
    find_lineitems = find_lineitem = create_lineitem = update_lineitem = None
    delete_lineitem = get_results = None

    def update_score(self, line_item_id, score):
        return UpdateScoreStatus.SUCCESS


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        platform, url = self.server.platform, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_json = "json" in self.headers.get("Content-Type", "")
        fields = json.loads(body) if is_json else dict(parse_qsl(body or url.query))
        name = url.path.rpartition("/")[2]
        platform.calls.append(self.path)
        trouble = platform.troubles[name].pop(0) if platform.troubles.get(name) else None
        serve = getattr(platform, f"serve_{name}", lambda *_: (404, ""))
        status, content, *more = trouble if isinstance(trouble, tuple) else serve(fields, self)
        if trouble == LOST_REPLY:
            return
        self.send_response(status)
        kind = "text/html" if isinstance(content, str) else "application/json"
        for header in {"Content-Type": kind, **(more[0] if more else {})}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Lms:
    """It is on `localhost`, which to a browser is another site than the tool's 127.0.0.1.

    `troubles` lists, by the end of a path, the replies to give in place of the next real ones.
    """

    column, login_extras, omitted_at_login = "/lineitem", {}, ()

    def __init__(self, client_id="client"):
        self._servers = []
        self.url = self.issuer = self.school = self._listen()
        self.client_id, self.key = client_id, "usual"
        self.calls, self.troubles, self.hints = [], {}, {}
        self.scores, self.items, self.assertions, self.registrations = [], [], [], []
        self.tool_url, self.tool_keys = "", None

    def _listen(self):
        self._servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), _Handler))
        server.platform = self
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"http://localhost:{server.server_address[1]}"

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def settings(self, **changes):
        urls = {f"{name}_url": f"{self.url}/{name}" for name in ("auth", "token", "keys")}
        known = {"issuer": self.issuer, "client_id": self.client_id, "deployment_ids": ["1"]}
        return known | urls | changes

    def configuration(self):
        private, public = key_pair(self.key)
        made = Registration().set_iss(self.issuer).set_client_id(self.client_id)
        made.set_platform_private_key(private).set_platform_public_key(public)
        made.set_deployment_id("1").set_oidc_login_url(f"{self.tool_url}/lti/login")
        made.set_launch_url(launch := f"{self.tool_url}/lti/launch")
        made.set_deeplink_launch_url(launch).set_tool_key_set_url(f"{self.tool_url}/lti/keys")
        # A tool in this process has no port.
        made.set_tool_key_set(self.tool_keys and self.tool_keys())
        return _Configuration(registration=made)

    def login_url(self, user="7", **visit):
        self.hints[hint := f"hint {len(self.calls)}+{len(self.hints)}&"] = visit
        login = _Login(None, self.configuration())
        login.set_lti_message_hint(hint)
        url = login.initiate_login(user)
        for name in self.omitted_at_login:
            url = re.sub(f"&{name}=[^&]*", "", url)
        return url + "".join(f"&{name}={value}" for name, value in self.login_extras.items())

    def authorize(self, query):
        """The form that the browser is to post. A hint works once."""
        if (visit := self.hints.pop(query["lti_message_hint"], None)) is None:
            return {"state": query["state"], "error": "launch_no_longer_valid"}
        assert query["redirect_uri"] == f"{self.tool_url}/lti/launch"
        launch = _Launch(SimpleNamespace(get_data=query), self.configuration())
        roles, link = visit.get("roles", [LEARNER]), visit.get("link", "week-1")
        launch.set_user_data(query["login_hint"], roles, visit.get("name"))
        launch.set_resource_link_claim(link, title=f"Quiz {link}")
        if "custom" in visit:
            launch.set_custom_parameters_claim(visit["custom"])
        if visit.get("picks"):
            launch.set_dl(f"{self.school}/return?course=3", extra_data="opaque")
        elif visit.get("graded", True):
            launch.set_ags(f"{self.school}/lineitems", f"{self.school}/{link}{self.column}")
        form = launch.lti_launch()
        return {"state": form["state"], "id_token": form["id_token"]}

    def serve_course(self, fields, _):
        frame = '<iframe name="tool" width=900 height=700></iframe>'
        script = f"<script>onload = () => open({json.dumps(fields['tool'])}, 'tool')</script>"
        return 200, f"{self.storage_frame()}{frame}{script}"

    def storage_frame(self):
        return ""

    def serve_auth(self, fields, _):
        form = self.authorize(fields)
        inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in form.items())
        page = f'<form method="post" action="{fields["redirect_uri"]}">{inputs}</form>'
        return 200, f"{page}<script>document.forms[0].submit()</script>"

    def serve_keys(self, *_):
        return 200, self.configuration().get_jwks()

    def serve_token(self, fields, _):
        self.assertions.append(unverified(fields["client_assertion"]))
        return 200, self.configuration().get_access_token(fields)

    def serve_return(self, fields, request):
        assert request.path == "/return?course=3"
        self.items.append(self.configuration().validate_deeplinking_resp(fields))
        return 200, "Added"

    def serve_scores(self, score, request):
        sent = SimpleNamespace(headers=request.headers, method=request.command, json=score)
        service = _Gradebook(sent, self.configuration(), f"{self.school}/lineitems")
        status = service.handle_resp(service.handle_update_score, line_item_id="1").code
        if refusal := (status >= 400 and (status, "")) or self.refusal_of(score, request):
            return refusal
        self.scores.append(score)
        return status, ""

    def refusal_of(self, score, request):
        return None

    def times(self, score):
        """Of this score, and of the learner's last one."""
        own = [each for each in self.scores if each["userId"] == score["userId"]]
        stamps = [datetime.fromisoformat(s["timestamp"]).timestamp() for s in (score, *own[-1:])]
        return [*stamps, 0][:2]

    @property
    def grades(self):
        return [(score["userId"], score.get("scoreGiven")) for score in self.scores]

    def serve_configuration(self, _, request):
        names = {"authorization_endpoint": "auth", "token_endpoint": "token", "jwks_uri": "keys"}
        names["registration_endpoint"] = "register"
        return 200, {"issuer": self.issuer} | {n: f"{self.url}/{p}" for n, p in names.items()}

    def serve_register(self, tool, request):
        if request.headers["Authorization"] != "Bearer once":
            return 401, ""
        self.registrations.append(tool)
        return 200, tool | {"client_id": self.client_id}


class Moodle(Lms):
    column, omitted_at_login = "/lineitem?type_id=3", ("client_id",)

    def refusal_of(self, score, request):
        is_score = request.headers["Content-Type"] == "application/vnd.ims.lis.v1.score+json"
        if not (is_score and request.path.endswith("/lineitem/scores?type_id=3")):
            return 400, ""
        new, last = self.times(score)
        return (409, "") if int(new) <= int(last) else None

    def serve_register(self, tool, request):
        status, made = super().serve_register(tool, request)
        return status, made and made | {TOOL: made[TOOL] | {"deployment_id": "1"}}


_STORAGE = """<script>
const kept = {};
onmessage = ({ data, source, origin }) => {
  if (data.subject === "lti.put_data") kept[data.key] = data.value;
  const subject = `${data.subject}.response`;
  source.postMessage({ ...data, subject, value: kept[data.key] }, origin);
};
</script>"""


class Canvas(Lms):
    """Its courses and gradebook are at the school's own address, which is not the issuer's."""

    omitted_at_login = ("lti_deployment_id",)
    login_extras = {"deployment_id": "1", "lti_storage_target": "forwarding"}  # noqa: RUF012
    allowed_attempts, is_mobile_app = 1, False

    def __init__(self, client_id="client"):
        super().__init__(client_id)
        self.school = self._listen()

    def settings(self, **changes):
        return super().settings(**{"origins": [self.school]} | changes)

    def storage_frame(self):
        return f'<iframe name="forwarding" src="{self.url}/storage" hidden></iframe>'

    def serve_storage(self, *_):
        return 200, "" if self.is_mobile_app else _STORAGE

    def serve_token(self, fields, request):
        if unverified(fields["client_assertion"])["aud"] != f"{self.url}/token":
            return 400, {"error": "invalid_request"}
        return super().serve_token(fields, request)

    def refusal_of(self, score, request):
        new, last = self.times(score)
        if new < last:
            return 400, {"errors": "Provided timestamp is before last updated timestamp"}
        own = [each for each in (*self.scores, score) if each["userId"] == score["userId"]]
        used = [each.get(SUBMISSION, {}).get("new_submission", True) for each in own]
        if used[-1] and sum(used) > self.allowed_attempts:
            return 422, {"errors": "The maximum number of allowed attempts has been reached"}
        return None

    def serve_configuration(self, fields, request):
        if request.headers["Authorization"] != "Bearer once":
            return 401, ""
        _, found = super().serve_configuration(fields, request)
        return 200, found | {"authorization_server": "localhost"}

    def serve_register(self, tool, request):
        if not all(message.get("placements") for message in tool[TOOL]["messages"]):
            return 422, {"errors": ["placements"]}
        return super().serve_register(tool, request)


def on(*kinds):
    """Run a test against each of these platforms."""
    return pytest.mark.parametrize("lms", kinds, indirect=True)
