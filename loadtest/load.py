"""The load test: wrk sends single rays, single points and batches to a million spheres. Any non-2xx reply fails it."""

from loadtest import scenes
from loadtest.report import figure
from loadtest.service import Service, command_line, put_in_memory
from loadtest.wrk import run_wrk

WORKLOADS = ("ray", "point", "batch", "mixed")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="of each workload")
    parser.add_argument("--connections", type=int, default=256, help="that wrk keeps open")
    options = parser.parse_args()

    with Service("--device", options.device, binary=options.daemon) as service:
        service.ask(put_in_memory(scenes.spheres("uniform")))
        print(f"{service.device()['name']}, {options.connections} connections, query log on")
        for workload in WORKLOADS:
            load = run_wrk(options.wrk, service, workload, options.connections, options.seconds)
            print(
                f"{workload:<6} {figure(load.rate):>8} requests/s, median {figure(load.median_ms)} ms, "
                f"p99 {figure(load.p99_ms)} ms, {load.requests:,} replies, all 2xx",
                flush=True,
            )


if __name__ == "__main__":
    main()
