"""How long a call keeps a card's float64 units busy, which bounds its time on a card that has few of them.

It reads a counter that NVIDIA's cards have since the H100, through nvidia-ml-py, on the machine's first card.
"""

import importlib.util
import time
from collections.abc import Callable
from functools import cache

SECONDS = 0.25  # NVML wants its two samples more than 0.1 s apart.


@cache
def has_counter(device_name: str) -> bool:
    if not importlib.util.find_spec("pynvml"):
        return False
    import pynvml

    try:
        pynvml.nvmlInit()
        busy_ms(lambda: time.sleep(SECONDS))
        return bool(pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(0)) == device_name)
    except pynvml.NVMLError:
        return False


def busy_ms(call: Callable[[], object]) -> float:
    """For one call. The counter is the whole card's, so the work may be another process's."""
    import pynvml

    card, request = pynvml.nvmlDeviceGetHandleByIndex(0), pynvml.c_nvmlGpmMetricsGet_t()
    request.version, request.numMetrics = pynvml.NVML_GPM_METRICS_GET_VERSION, 1
    request.metrics[0].metricId = pynvml.NVML_GPM_METRIC_FP64_UTIL
    request.sample1, request.sample2 = pynvml.nvmlGpmSampleAlloc(), pynvml.nvmlGpmSampleAlloc()
    pynvml.nvmlGpmSampleGet(card, request.sample1)
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        call()
        calls += 1
    wall_ms = 1e3 * (time.perf_counter() - start) / calls
    pynvml.nvmlGpmSampleGet(card, request.sample2)
    pynvml.nvmlGpmMetricsGet(request)
    if status := request.metrics[0].nvmlReturn:
        raise pynvml.NVMLError(status)
    return wall_ms * float(request.metrics[0].value) / 100
