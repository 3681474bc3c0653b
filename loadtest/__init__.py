"""The benchmark, the load test and the soak. They import `support` from tests/ and the Python client."""
