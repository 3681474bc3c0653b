// Times test, scan, compact and sort on Boost.Compute, a ray at a time: boost_compute SPHERES RAYS DEVICE_NAME
#include "peer.h"

#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/algorithm/sort_by_key.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <stdexcept>

namespace compute = boost::compute;

namespace
{

constexpr const char *KERNELS = R"(
kernel void test(global const float4 *spheres, float4 origin, float4 direction, global uint *flags,
                 global float *entries)
{
    size_t i = get_global_id(0);
    float3 offset = spheres[i].xyz - origin.xyz;
    float along = dot(offset, direction.xyz);
    float3 across = offset - along * direction.xyz;
    float half_chord_squared = spheres[i].w * spheres[i].w - dot(across, across);
    float half_chord = sqrt(max(half_chord_squared, 0.0f));
    flags[i] = half_chord_squared >= 0 && along + half_chord >= 0;
    if (flags[i]) entries[i] = max(along - half_chord, 0.0f);
}

kernel void compact(global const uint *flags, global const uint *slots, global const float *entries,
                    global float *distances, global uint *ids)
{
    size_t i = get_global_id(0);
    if (!flags[i]) return;
    distances[slots[i]] = entries[i];
    ids[slots[i]] = i;
}
)";

compute::float4_ widen(const float (&xyz)[3])
{
    return {xyz[0], xyz[1], xyz[2], 0};
}

class Pipeline
{
  public:
    Pipeline(const compute::device &device, const std::vector<Sphere> &host_spheres)
        : count(host_spheres.size()), context(device), queue(context, device)
    {
        queue.enqueue_write_buffer(spheres.get_buffer(), 0, count * sizeof(Sphere), host_spheres.data());
    }

    // Brings the ray's ordered hits to the host and returns their number.
    std::size_t trace(const Ray &ray)
    {
        test.set_args(spheres, widen(ray.origin), widen(ray.direction), flags, entries);
        queue.enqueue_1d_range_kernel(test, 0, count, 0);
        compute::exclusive_scan(flags.begin(), flags.end(), slots.begin(), queue);
        compact.set_args(flags, slots, entries, distances, ids);
        queue.enqueue_1d_range_kernel(compact, 0, count, 0);

        const cl_uint hits = (slots.end() - 1).read(queue);
        compute::sort_by_key(distances.begin(), distances.begin() + hits, ids.begin(), queue);
        std::vector<float> host_distances(hits);
        std::vector<cl_uint> host_ids(hits);
        compute::copy(distances.begin(), distances.begin() + hits, host_distances.begin(), queue);
        compute::copy(ids.begin(), ids.begin() + hits, host_ids.begin(), queue);
        return hits;
    }

  private:
    std::size_t count;
    compute::context context;
    compute::command_queue queue;
    compute::program program = compute::program::build_with_source(KERNELS, context);
    compute::kernel test{program, "test"}, compact{program, "compact"};
    compute::vector<compute::float4_> spheres{count, context};
    // One slot more than there are spheres, which the scan leaves holding the total.
    compute::vector<cl_uint> flags{count + 1, 0, queue}, slots{count + 1, context}, ids{count, context};
    compute::vector<float> entries{count, context}, distances{count, context};
};

} // namespace

int main(int argc, char **argv)
try {
    if (argc != 4) throw std::invalid_argument("usage: boost_compute SPHERES RAYS DEVICE_NAME");
    const auto rays = read_records<Ray>(argv[2]);
    Pipeline pipeline(compute::system::find_device(argv[3]), read_records<Sphere>(argv[1]));

    for (const Ray &ray : rays) pipeline.trace(ray); // Boost.Compute compiles each algorithm on its first use.
    measure("all hits", rays.size(), [&](std::size_t i) { return pipeline.trace(rays[i]); });
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
