// Times Embree's own spheres on all cores, for all hits in order and for the nearest: embree SPHERES RAYS
#include "peer.h"

#include <algorithm>
#include <cmath>
#include <embree3/rtcore.h>
#include <functional>
#include <stdexcept>
#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>
#include <utility>

namespace
{

constexpr std::size_t RUNS = 3;
constexpr std::size_t RAYS_PER_TASK = 256;

using Hit = std::pair<float, unsigned>; // Distance and id, which is also their order.

// Embree hands the filter the context that the query was given, so the list travels with it.
struct Collector : RTCIntersectContext {
    std::vector<Hit> hits;
};

// Notes a hit and rejects it, so that the walk goes on. Embree then offers the sphere's far side, which is not noted;
// so a sphere that the ray starts in is left out.
void collect_entry(const RTCFilterFunctionNArguments *call)
{
    const RTCRay ray = rtcGetRayFromRayN(call->ray, call->N, 0);
    const RTCHit hit = rtcGetHitFromHitN(call->hit, call->N, 0);
    if (hit.Ng_x * ray.dir_x + hit.Ng_y * ray.dir_y + hit.Ng_z * ray.dir_z < 0) {
        static_cast<Collector *>(call->context)->hits.emplace_back(ray.tfar, hit.primID);
    }
    call->valid[0] = 0;
}

RTCScene build_scene(RTCDevice device, const std::vector<Sphere> &spheres)
{
    RTCScene scene = rtcNewScene(device);
    RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_SPHERE_POINT);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT4, spheres.data(), 0,
                               sizeof(Sphere), spheres.size());
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene, geometry);
    rtcReleaseGeometry(geometry);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_CONTEXT_FILTER_FUNCTION);
    rtcCommitScene(scene);
    if (rtcGetDeviceError(device) != RTC_ERROR_NONE) throw std::runtime_error("Embree could not build the scene");
    return scene;
}

// Returns whether a hit was accepted.
bool intersect(RTCScene scene, RTCIntersectContext *context, const Ray &ray)
{
    RTCRayHit query{};
    query.ray.org_x = ray.origin[0];
    query.ray.org_y = ray.origin[1];
    query.ray.org_z = ray.origin[2];
    query.ray.dir_x = ray.direction[0];
    query.ray.dir_y = ray.direction[1];
    query.ray.dir_z = ray.direction[2];
    query.ray.tfar = INFINITY;
    query.ray.mask = ~0U;
    query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    rtcIntersect1(scene, context, &query);
    return query.hit.geomID != RTC_INVALID_GEOMETRY_ID;
}

std::size_t trace_all(RTCScene scene, Collector &collector, const Ray &ray)
{
    collector.filter = collect_entry;
    collector.hits.clear();
    intersect(scene, &collector, ray);
    std::sort(collector.hits.begin(), collector.hits.end());
    return collector.hits.size();
}

std::size_t trace_nearest(RTCScene scene, Collector &collector, const Ray &ray)
{
    return intersect(scene, &collector, ray) ? 1 : 0;
}

template <typename Trace> std::size_t total_hits(RTCScene scene, const std::vector<Ray> &rays, Trace trace)
{
    using Range = tbb::blocked_range<std::size_t>;
    const auto trace_range = [&](const Range &range, std::size_t hits) {
        Collector collector;
        rtcInitIntersectContext(&collector);
        for (std::size_t i = range.begin(); i < range.end(); i++) hits += trace(scene, collector, rays[i]);
        return hits;
    };
    return tbb::parallel_reduce(Range(0, rays.size(), RAYS_PER_TASK), std::size_t{0}, trace_range, std::plus<>());
}

} // namespace

int main(int argc, char **argv)
try {
    if (argc != 3) throw std::invalid_argument("usage: embree SPHERES RAYS");
    const auto spheres = read_records<Sphere>(argv[1]);
    const auto rays = read_records<Ray>(argv[2]);
    RTCDevice device = rtcNewDevice(nullptr);
    RTCScene scene = build_scene(device, spheres);

    total_hits(scene, rays, trace_nearest); // Warms the threads and the caches.
    measure("all hits", RUNS, [&](std::size_t) { return total_hits(scene, rays, trace_all); });
    measure("nearest hit", RUNS, [&](std::size_t) { return total_hits(scene, rays, trace_nearest); });

    rtcReleaseScene(scene);
    rtcReleaseDevice(device);
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
