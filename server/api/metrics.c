/* /metrics, in Prometheus's text format. */
#include "api/metrics.h"

#include "api/internal.h"
#include "api/reply.h"
#include "store/query_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const stage_names[QUERY_STAGES] = {"queue", "upload", "compute", "download", "total"};
static const double bounds_ms[LATENCY_BUCKETS - 1] = {0.05, 0.1, 0.25, 0.5, 1,    2.5,  5,     10,   25,
                                                      50,   100, 250,  500, 1000, 2500, 10000, 60000};

static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

void metrics_count_request(struct metrics *metrics, unsigned status)
{
    add(&metrics->requests[status], 1);
}

void metrics_count_query(struct metrics *metrics, const struct log_row *row)
{
    const struct query_timing *timing = &row->timing;
    const double times_ms[QUERY_STAGES] = {timing->queue, timing->upload, timing->compute, timing->download,
                                           timing->total};
    for (size_t stage = 0; stage < QUERY_STAGES; stage++) {
        size_t bucket = 0;
        while (bucket < COUNT_OF(bounds_ms) && times_ms[stage] > bounds_ms[bucket]) bucket++;
        add(&metrics->stages[stage].buckets[bucket], 1);
        add(&metrics->stages[stage].nanoseconds, (uint64_t)(MAX(times_ms[stage], 0) * 1e6));
    }
    add(&metrics->probes, row->query_count);
    add(&metrics->hits, row->hit_count);
}

static void add_all(struct metrics *total, const struct metrics *part)
{
    for (size_t status = 0; status < STATUS_LIMIT; status++) add(&total->requests[status], part->requests[status]);
    for (size_t stage = 0; stage < QUERY_STAGES; stage++) {
        for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
            add(&total->stages[stage].buckets[bucket], part->stages[stage].buckets[bucket]);
        add(&total->stages[stage].nanoseconds, part->stages[stage].nanoseconds);
    }
    add(&total->probes, part->probes);
    add(&total->hits, part->hits);
}

static void print_heading(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP raysphere_%s %s\n# TYPE raysphere_%s %s\n", name, help, name, type);
}

static void print_requests(FILE *out, const struct metrics *total)
{
    print_heading(out, "requests_total", "counter", "Requests that have ended, by status.");
    for (unsigned status = 0; status < STATUS_LIMIT; status++)
        if (total->requests[status] || status == 200)
            fprintf(out, "raysphere_requests_total{status=\"%u\"} %" PRIu64 "\n", status, total->requests[status]);
}

static void print_latencies(FILE *out, const char *stage, const struct latencies *latencies)
{
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        char bound[16] = "+Inf";
        if (bucket < COUNT_OF(bounds_ms)) snprintf(bound, sizeof bound, "%g", bounds_ms[bucket] / 1e3);
        count += latencies->buckets[bucket];
        fprintf(out, "raysphere_query_seconds_bucket{stage=\"%s\",le=\"%s\"} %" PRIu64 "\n", stage, bound, count);
    }
    fprintf(out, "raysphere_query_seconds_sum{stage=\"%s\"} %.9f\n", stage, (double)latencies->nanoseconds / 1e9);
    fprintf(out, "raysphere_query_seconds_count{stage=\"%s\"} %" PRIu64 "\n", stage, count);
}

static void print_batches(FILE *out, const struct engine_stats *stats)
{
    print_heading(out, "batch_requests", "histogram", "Requests that were merged into one launch.");
    uint64_t count = 0;
    for (unsigned bucket = 0; bucket < BATCH_BUCKETS; bucket++) {
        char bound[16] = "+Inf";
        if (bucket + 1 < BATCH_BUCKETS) snprintf(bound, sizeof bound, "%u", 1U << bucket);
        count += stats->batches[bucket];
        fprintf(out, "raysphere_batch_requests_bucket{le=\"%s\"} %" PRIu64 "\n", bound, count);
    }
    fprintf(out, "raysphere_batch_requests_sum %" PRIu64 "\n", stats->batched_requests);
    fprintf(out, "raysphere_batch_requests_count %" PRIu64 "\n", count);
}

static void print_kernel_launches(void *out, const char *kernel, uint64_t launches, double seconds)
{
    (void)seconds;
    fprintf(out, "raysphere_kernel_launches_total{kernel=\"%s\"} %" PRIu64 "\n", kernel, launches);
}

static void print_kernel_seconds(void *out, const char *kernel, uint64_t launches, double seconds)
{
    (void)launches;
    fprintf(out, "raysphere_kernel_seconds_total{kernel=\"%s\"} %.9f\n", kernel, seconds);
}

static void print_kernels(FILE *out, struct engine *engine)
{
    print_heading(out, "kernel_launches_total", "counter", "Launches of each kernel.");
    engine_each_kernel(engine, print_kernel_launches, out);
    print_heading(out, "kernel_seconds_total", "counter", "Device time of those launches.");
    engine_each_kernel(engine, print_kernel_seconds, out);
}

static void print_scalars(FILE *out, const struct api *api, const struct metrics *total,
                          const struct engine_stats *engine)
{
    struct log_stats log;
    query_log_read_stats(api->log, &log);

    const struct {
        const char *name, *type, *help;
        uint64_t value;
    } scalars[] = {
        {"probes_total", "counter", "Rays and points that were answered.", total->probes},
        {"hits_total", "counter", "Hits that they found.", total->hits},
        {"connections", "gauge", "Open connections.", api->connections},
        {"in_flight_bytes", "gauge", "Large bodies and replies that are held.", api->in_flight_bytes},
        {"queue_depth", "gauge", "Requests that wait for the device or run on it.", engine->queue_depth},
        {"sets", "gauge", "Sets.", engine->sets},
        {"sets_not_resident", "gauge", "Stored sets that the device has no room for.", engine->sets_not_resident},
        {"spheres", "gauge", "Spheres in the sets.", engine->spheres},
        {"bundled_probes_total", "counter", "Rays and points that shared a walk with their neighbours.",
         engine->bundled_probes},
        {"programs", "gauge", "Programs of kernels that jobs may need.", engine->programs},
        {"programs_built", "gauge", "Those that have been compiled, or loaded from the cache.", engine->programs_built},
        {"compiling", "gauge", "1 while programs are being built.", engine->compiling},
        {"set_memory_bytes", "gauge", "Device memory that the sets hold.", engine->set_bytes},
        {"device_memory_bytes", "gauge", "Device memory in use, for sets and scratch.", engine->device_bytes},
        {"device_memory_peak_bytes", "gauge", "The most that has been in use.", engine->device_bytes_peak},
        {"device_memory_limit_bytes", "gauge", "The most that may be in use.", engine->device_bytes_limit},
        {"device_lost", "gauge", "1 once the device has stopped answering.", engine->device_lost},
        {"host_pool_bytes", "gauge", "Host memory that is kept for later transfers.", engine->host_pool_bytes},
        {"log_rows_total", "counter", "Rows written to the query log.", log.written},
        {"log_rows_dropped_total", "counter", "Rows that the query log could not take.", log.dropped},
        {"log_rows_pending", "gauge", "Rows that wait to be written.", log.pending},
    };
    for (size_t i = 0; i < COUNT_OF(scalars); i++) {
        print_heading(out, scalars[i].name, scalars[i].type, scalars[i].help);
        fprintf(out, "raysphere_%s %" PRIu64 "\n", scalars[i].name, scalars[i].value);
    }
}

static void print_all(FILE *out, const struct api *api)
{
    struct metrics total = {0};
    for (const struct metrics *part = api->metrics; part; part = part->next) add_all(&total, part);
    struct engine_stats engine;
    engine_read_stats(api->engine, &engine);

    print_requests(out, &total);
    print_heading(out, "query_seconds", "histogram", "Time of the queries that were answered, by stage.");
    for (size_t stage = 0; stage < QUERY_STAGES; stage++)
        print_latencies(out, stage_names[stage], &total.stages[stage]);
    print_batches(out, &engine);
    print_kernels(out, api->engine);
    print_scalars(out, api, &total, &engine);
}

bool metrics_answer(struct call *call, struct error *err)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        print_all(out, call->api);
        fclose(out);
    }
    return reply_text(call, 200, "text/plain; version=0.0.4; charset=utf-8", text, err);
}
