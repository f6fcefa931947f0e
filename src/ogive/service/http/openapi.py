"""The OpenAPI document: who may call what, and examples that work on this very server."""

from copy import deepcopy
from typing import Any

from ogive.irt.coding import as_code
from ogive.service.http.middleware import audience
from ogive.service.sessions import taker_view
from ogive.service.storage.catalog import Catalog

_SECRETS = {"operator": "The operator's key, or a named one.", "taker": "The token in a link."}
_EXAMINEE, _SEED = "example", 1


def document(generated: dict[str, Any], catalog: Catalog, has_key: bool) -> dict[str, Any]:
    """Item ids are kept from takers, so only a caller with a key gets examples that hold one."""
    made = deepcopy(generated)
    made["components"]["securitySchemes"] = {
        who: {"type": "http", "scheme": "bearer", "description": secret}
        for who, secret in _SECRETS.items()
    }
    with_page = (n for n, v in catalog.served.items() if not taker_view.page_problem(catalog[v]))
    name = next(with_page, next(iter(catalog.served)))
    bodies = _bodies(name, _first_answer(catalog, name) if has_key else None)
    for shape, body in bodies.items():
        made["components"]["schemas"][shape]["examples"] = [body]
    for path, operations in made["paths"].items():
        who = audience(path)
        for operation in operations.values():
            operation |= {"tags": [who], "security": [{who: []}] if who in _SECRETS else []}
            if who == "operator":
                roles = ", ".join(["administer", *operation.get("x-roles", [])])
                operation["description"] = f"{operation.get('description', '')}\n\nRoles: {roles}."
            for content in operation.get("requestBody", {}).get("content", {}).values():
                if (shape := content["schema"].get("$ref", "").rpartition("/")[2]) in bodies:
                    content["example"] = bodies[shape]
            for parameter in operation.get("parameters", ()):
                _give_example(parameter, path, name, catalog.served[name])
    return made


def _first_answer(catalog: Catalog, name: str) -> dict[str, Any]:
    """An answer to the item with which the example of a new session begins."""
    design = catalog[catalog.served[name]]
    item = str(design.start(_SEED, exposure=design.exposure_counts()).item)
    return {"item": item, "response": as_code(next(iter(design.marking.codes(item))))}


def _bodies(name: str, answer: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    design = {"design": name}
    return {
        "NewSession": design | {"examinee": _EXAMINEE, "seed": _SEED},
        **dict.fromkeys(
            ("NewAnswer", "ItemChange"),
            answer or {"item": "Authorize, and a real one appears here", "response": 1},
        ),
        "StageSubmission": {"stage": 1},
        "ResponsePattern": design | {"answers": [answer] if answer else []},
        "NewLinks": design
        | {"examinees": [{"examinee": _EXAMINEE, "attributes": {"class": "7b"}}]},
        "NewExtraTime": design | {"examinee": _EXAMINEE, "percent": 25},
        "NewOpenLink": design | {"max_sessions": 100},
        "NewRescore": design,
        "NewSettings": {"closes_at": "2099-06-01T16:00:00+02:00"},
        "NewKey": {"name": "example", "role": "read"},
        "NewSpreadsheet": {"columns": ["examinee", "score"], "rows": [["007", 51.5]]},
        "TakerAnswer": {"number": 1, "option": 1},
        "QuestionChange": {"number": 1, "option": 1, "marked": True},
        "QuestionSubmission": {"number": 1},
    }


def _give_example(parameter: dict[str, Any], path: str, name: str, version: str) -> None:
    """An id has none: it must come from an earlier reply."""
    named = name if path.startswith("/v1/designs") else _EXAMINEE
    examples = {
        "design": name,
        "name": named,
        "version": version,
        "table": "results",
        "kind": "csv",
    }
    if parameter["name"] == "id":
        parameter["description"] = "As in the reply that made it."
    elif parameter["required"] or parameter["name"] == "design":
        parameter["example"] = examples[parameter["name"]]
