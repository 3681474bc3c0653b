// Times float64 multiply-adds with no memory traffic, the ceiling for any exact sum: arithmetic DEVICE_NAME
#include "peer.h"

#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <stdexcept>

namespace compute = boost::compute;

namespace
{

constexpr std::size_t RUNS = 7;
constexpr std::size_t ITEMS_PER_UNIT = 8192;
constexpr cl_uint TURNS = 4096;
constexpr std::size_t OPERATIONS_PER_TURN = 64;

// Eight vectors that do not depend on each other fill a CPU's pipelines.
constexpr const char *KERNEL = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void multiply_add(global double *results, uint turns, double factor)
{
    double8 a = (double8)(0, 1, 2, 3, 4, 5, 6, 7) + get_global_id(0);
    double8 b = a + 8, c = b + 8, d = c + 8, e = d + 8, f = e + 8, g = f + 8, h = g + 8;
    for (uint turn = 0; turn < turns; turn++) {
        a = a * factor + 1, b = b * factor + 1, c = c * factor + 1, d = d * factor + 1;
        e = e * factor + 1, f = f * factor + 1, g = g * factor + 1, h = h * factor + 1;
    }
    double8 all = a + b + c + d + e + f + g + h;
    results[get_global_id(0)] = dot(all.lo, all.hi);
}
)";

} // namespace

int main(int argc, char **argv)
try {
    if (argc != 2) throw std::invalid_argument("usage: arithmetic DEVICE_NAME");
    const compute::device device = compute::system::find_device(argv[1]);
    const compute::context context(device);
    compute::command_queue queue(context, device);
    compute::kernel kernel(compute::program::build_with_source(KERNEL, context), "multiply_add");
    compute::vector<double> results(ITEMS_PER_UNIT * device.compute_units(), context);
    kernel.set_args(results, TURNS, 0.5);

    const auto run = [&](std::size_t) {
        queue.enqueue_1d_range_kernel(kernel, 0, results.size(), 0).wait();
        return results.size() * TURNS * OPERATIONS_PER_TURN;
    };
    run(0);
    measure("multiply-adds", RUNS, run);
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
