"""The examples in /docs."""

import pytest

from tests.service.support import accepted, bearer, likert, panel, quiz


@pytest.mark.parametrize(
    "design", [quiz(select={"randomesque": 5}), likert(), panel({"allow_skip": True})]
)
def test_every_example_works_as_it_stands(serve, design):
    service = serve(sleep=design, other=likert())
    paths = accepted(service.get("/openapi.json"))["paths"]
    operations = [(method, path, paths[path][method]) for path in paths for method in paths[path]]
    replies = {}

    def order(found):
        """Things are made, then used, then ended, then deleted."""
        method, path, operation = found
        stages = "201" not in operation["responses"], method == "delete", path.endswith("/rescore")
        return *stages, path.endswith("/end"), path.endswith("/answers")

    for method, path, operation in sorted(operations, key=order):
        if "/media/" in path or ("/module/" in path and not design.panel):
            continue
        given = {"path": {}, "query": {}}
        for parameter in operation.get("parameters", ()):
            if "example" in parameter:
                given[parameter["in"]][parameter["name"]] = parameter["example"]
        source = replies.get(
            "/v1/open-links" if "open-links" in path or "join" in path else "/v1/sessions", {}
        )
        sent = {"params": given["query"]}
        if "/taker" in path:
            sent["headers"] = bearer(
                (source if "join" in path else replies["/v1/taker/join"])["token"]
            )
        for kind, content in operation.get("requestBody", {}).get("content", {}).items():
            sent["json" if kind.endswith("json") else "content"] = content["example"]
        reply = service.request(method, path.format(id=source.get("id"), **given["path"]), **sent)
        assert reply.is_success, (path, reply.text)
        if reply.status_code == 201:
            replies[path] = reply.json()


def test_without_a_key_the_document_names_no_item(serve):
    service = serve(quiz())
    assert '"i0' in service.get("/openapi.json").text
    del service.headers["Authorization"]
    assert '"i0' not in service.get("/openapi.json").text
