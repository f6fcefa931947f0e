"""Named keys and their roles."""

from tests.service.support import accepted, bearer, on_both_databases, refusal, three_items

EVERYONE = """GET me, GET designs, GET sessions, GET sessions/{id}, GET sessions/{id}/log,
GET designs/{name}/exposure, GET versions/{version}/exposure, GET /metrics,
POST spreadsheet.{kind}, GET sessions/{id}/module"""
MAY = {
    "read": f"{EVERYONE}, GET exports/{{table}}.{{kind}}, GET examinees, GET rescore",
    "proctor": f"""{EVERYONE}, POST sessions, POST sessions/{{id}}/answers,
POST sessions/{{id}}/start, POST sessions/{{id}}/module/changes, POST sessions/{{id}}/module/submit,
POST sessions/{{id}}/end, POST sessions/{{id}}/link, POST links, POST rosters/check, POST score,
POST extra-time, POST open-links, GET open-links, DELETE open-links/{{id}}""",
}


def make_key(service, name, role):
    return bearer(accepted(service.post("/v1/keys", json={"name": name, "role": role}), 201)["key"])


def test_each_role_may_call_its_own_routes_and_no_other(serve):
    service = serve(three_items())
    paths = accepted(service.get("/openapi.json"))["paths"]
    values = {"id": "none", "version": "0" * 64, "table": "wide", "kind": "csv", "name": "test"}
    for role, expected in MAY.items():
        key = make_key(service, role, role)
        allowed = {
            f"{method.upper()} {path.removeprefix('/v1/')}"
            for path, operations in paths.items()
            for method, operation in operations.items()
            if operation["tags"] == ["operator"]
            and service.request(method, path.format(**values), json={}, headers=key).status_code
            != 403
        }
        assert allowed == set(map(str.strip, expected.split(",")))


@on_both_databases
def test_a_revoked_key_stops_at_once_here_and_within_a_second_elsewhere(serve):
    here, there = serve(three_items()), serve(three_items())
    key = make_key(here, "Zoë O'Neil", "read")
    for worker in (here, there):
        assert accepted(worker.get("/v1/me", headers=key)) == {"name": "Zoë O'Neil", "role": "read"}
    assert here.delete("/v1/keys/Zoë O'Neil").status_code == 204
    there.now += 1
    for worker in (here, there):
        refusal(worker.get("/v1/me", headers=key), 401)
    [listed] = accepted(here.get("/v1/keys"))
    assert listed.keys() == {"name", "role", "created_at", "revoked_at"}
    for name in ("Zoë O'Neil", "Operator"):
        refusal(here.post("/v1/keys", json={"name": name, "role": "read"}), 409)
    refusal(here.delete("/v1/keys/nobody"), 404)
