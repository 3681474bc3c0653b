"""Mends what a schema cannot say about a generated query, or nearly every one would be refused."""

import schemathesis

MODES_OF_OPTION = {
    "limit": {"hits", "nearest"},
    "fields": {"hits", "nearest", "paths"},
    "group": {"count", "any", "sum", "covered", "transfer", "spectrum"},
    **dict.fromkeys(("profile", "sampling"), frozenset({"sum", "transfer", "spectrum"})),
    **dict.fromkeys(("channels", "bins", "edges"), frozenset({"sum", "spectrum"})),
    **dict.fromkeys(("span", "velocity", "width", "hubble", "wrap"), frozenset({"spectrum"})),
    **dict.fromkeys(("absorption", "emission", "tau"), frozenset({"transfer"})),
    **dict.fromkeys(("absorptivity", "specular", "bounces", "seed", "first", "per"), frozenset({"paths"})),
}
SOURCES = ("rays", "points", "grid", "surfaces")


@schemathesis.hook
def before_call(context, case, kwargs):
    if "queries" not in case.operation.tags or not case.meta.generation.mode.is_positive:
        return
    body = dict(case.body) if isinstance(case.body, dict) else {}
    query = {name: value for name, value in (case.query or {}).items() if name not in body}
    mode = {**query, **body}.get("mode", "hits")
    conflicts = {option for option, modes in MODES_OF_OPTION.items() if mode not in modes} | {"exclude"}
    conflicts.update([source for source in SOURCES if source in body][1:])
    if mode == "paths":  # With more bounces, a trapped path could take minutes.
        conflicts.update(("min_distance", "inside", "bounces"))
    if "direction" in query:
        conflicts.add("end")
    if case.path.endswith("points") and mode != "nearest":
        conflicts.add("max_distance")
    case.query = {name: value for name, value in query.items() if name not in conflicts}
    if isinstance(case.body, dict):
        probes = {} if body.keys() & SOURCES else {"surfaces": {"samples": 2}}
        case.body = {name: value for name, value in {**body, **probes}.items() if name not in conflicts}
