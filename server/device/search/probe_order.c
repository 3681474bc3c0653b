/* Launches the kernels of order_probes.cl. */
#include "device/search/probe_order.h"

#include "device/runtime/primitives.h"
#include "device/search/pencils.h"
#include "device/search/tiling.h"

static bool order_by_tiles(struct stream *stream, const struct search_request *request, struct probe_order *order)
{
    const struct probe_source *source = &request->query->probes.source;
    struct tiling tiling;
    size_t size = plan_tiles(source, source->first + request->first, request->count, &tiling);
    if (!size) return false;
    order->size = size;
    order->probes = stream_scratch(stream, size * sizeof(u32));
    LAUNCH(stream, KERNEL_TILE_PROBES, size, RECORD(tiling), UINT(request->count), UINT(size), BUFFER(order->probes));
    return true;
}

/* The fewest bits on each of `axes` that give every probe a bin. */
static unsigned bits_for(size_t count, unsigned axes)
{
    unsigned bits = 1;
    while ((size_t)1 << axes * bits < count) bits++;
    return bits;
}

static void order_by_bins(struct stream *stream, const struct search_request *request, const struct search *search,
                          cl_mem io, size_t pencil_count, struct probe_order *order)
{
    /* Points and short rays share nodes with their neighbours. A long ray does only if they also head the same way. */
    size_t count = request->count;
    unsigned direction_bits = search->options.kind == KIND_RAYS && search->limit > 1;
    unsigned origin_bits = bits_for(count / (search->options.kind == KIND_RAYS ? 8 : 4), 3) - direction_bits;
    unsigned pencil_bits = bits_for(count / MAX(pencil_count, 1), 2);
    size_t bin_count = (pencil_count << 2 * pencil_bits) + ((size_t)1 << 3 * (origin_bits + direction_bits));

    cl_mem pencils = pencil_count ? stream_scratch(stream, sizeof order->pencils) : NULL;
    stream_write(stream, pencils, 0, pencil_count * sizeof *order->pencils, order->pencils);
    cl_mem bins = stream_scratch(stream, (bin_count + 1) * sizeof(u32));
    cl_mem tickets = stream_scratch(stream, count * sizeof(cl_uint2));
    order->probes = stream_scratch(stream, count * sizeof(u32));
    stream_zero(stream, bins, bin_count * sizeof(u32));
    LAUNCH(stream, KERNEL_BIN_PROBES, count, RECORD(*search), BUFFER(io), BUFFER(request->tree->parts),
           UINT(origin_bits), UINT(direction_bits), BUFFER(pencils), UINT(pencil_count), UINT(pencil_bits),
           BUFFER(bins), BUFFER(tickets));
    scan(stream, bins, bin_count);
    LAUNCH(stream, KERNEL_LINE_UP_PROBES, count, BUFFER(tickets), UINT(count), BUFFER(bins), BUFFER(order->probes));
}

void order_probes(struct stream *stream, const struct search_request *request, const struct search_plan *plan,
                  cl_mem io, struct probe_order *order)
{
    const struct probes *probes = &request->query->probes;
    bool rays = plan->search.options.kind == KIND_RAYS, many = request->count >= stream->device->tuning.ordered_probes;
    *order = (struct probe_order){.size = request->count};
    if (request->method == METHOD_FLAT || !request->table->count || !(many || plan->may_bundle)) return;

    size_t pencil_count = 0;
    if (rays && probes->source.kind == SOURCE_SENT) {
        stream_flush(stream); /* The upload runs meanwhile. */
        pencil_count = find_pencils(probes, request->first, request->count, order->pencils);
    }
    order->bundles = plan->may_bundle && (!rays || pencil_count || probes->source.kind == SOURCE_GRID);
    if (order->bundles && probes->source.kind != SOURCE_SENT && order_by_tiles(stream, request, order)) return;
    if (many || order->bundles) order_by_bins(stream, request, &plan->search, io, pencil_count, order);
}
