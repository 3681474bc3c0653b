"""Drops the options of a generated query that conflict with each other, or nearly every query would be refused."""

import schemathesis

MODE_OF_OPTION = {"limit": "hits", "fields": "hits", "profile": "sum"}


@schemathesis.hook
def before_call(context, case, kwargs):
    if "queries" not in case.operation.tags or not case.meta.generation.mode.is_positive:
        return
    body = dict(case.body) if isinstance(case.body, dict) else {}
    query = {name: value for name, value in (case.query or {}).items() if name not in body}
    mode = {**query, **body}.get("mode", "hits")
    conflicts = {option for option, needed in MODE_OF_OPTION.items() if needed != mode} | {"exclude"}
    if "direction" in query:
        conflicts.add("end")
    case.query = {name: value for name, value in query.items() if name not in conflicts}
    if body:
        case.body = {name: value for name, value in body.items() if name not in conflicts}
