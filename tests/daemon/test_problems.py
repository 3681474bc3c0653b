"""A problem reply's `index`. Its `limit` is checked with each limit, in test_limits.py."""

import numpy as np
import pytest

from support.client import SAFETENSORS, pack
from support.scenes import X_RAY

BALL = [[3, 0, 0, 1]]


def test_a_reply_names_the_first_row_at_fault_in_a_large_tensor(api):
    api.put("indexed", BALL)
    points = np.zeros((400_000, 3))
    for row in (399_999, 200_000, 199_999, 0):
        points[row, 1] = np.nan
        headers = {"Content-Type": SAFETENSORS}
        assert api.refuses(400, "", "POST", "/v1/sets/indexed/points", pack(points=points), headers)["index"] == row


@pytest.mark.parametrize(
    ("method", "path", "body", "index"),
    [
        ("POST", "/rays", {"rays": [X_RAY, {"origin": [0, 0, 0]}]}, 1),
        ("POST", "/rays", {"rays": [X_RAY, X_RAY, {**X_RAY, "direction": [0, 0, 0]}]}, 2),
        ("POST", "/rays", {"rays": [{**X_RAY, "max_distance": 1}, X_RAY]}, 1),
        ("POST", "/points", {"points": [[0, 0]]}, 0),
        ("POST", "/points", {"points": [[0, 0, 0]] * 2, "exclude": [0, 0.5]}, 1),
        ("POST", "/points", {"points": [[0, 0, 0]], "fields": ["id", "nothing"]}, None),
        ("PUT", "", {"spheres": [*BALL, [0, 0, 0, -1]]}, 1),
        ("PUT", "", {"spheres": BALL * 3, "ids": [5, 6, 5]}, 2),
        ("PUT", "", {"spheres": BALL * 2, "channels": {"mass": [1, "x"]}}, 1),
        ("PUT", "", {"spheres": BALL, "period": [9, -1, 9]}, None),
        ("PATCH", "", {"ids": [0, 77], "weights": [1, 1]}, 1),
    ],
)
def test_a_reply_names_the_row_at_fault(api, method, path, body, index):
    api.put("indexed", BALL, period=[9, 9, 9])
    problem = api.refuses(400, "", method, f"/v1/sets/indexed{path}", body)
    assert (problem.get("index"), problem.get("limit")) == (index, None)
