/* What a walker does with a sphere that culling has passed: decide, filter, and keep what COLLECTOR asks for. */

/* `place` is the sphere's index in tree order. */
INLINE void collect(const struct scene *scene, struct walker *walker, uint place)
{
    const struct search *search = scene->search;
    double4 sphere = scene->exact[place];
    uint row = COLLECTOR == COLLECT_COUNT ? 0 : scene->rows[place];
    double3 offset = PERIODIC ? offset_to_image(walker->probe.origin, sphere.xyz, walker->image, search->cell)
                              : sphere.xyz - walker->probe.origin;
    double radius = sphere.w + probe_radius(search, scene->io, walker->probe_index);
    struct contact contact;
    bool area = RAYS && COLLECTOR == COLLECT_SUM && search->options.sampling == SAMPLING_AREA;
    double3 image_in_view = area ? walker->image + wraps_of(scene, walker->probe_index) : 0;
    double share = 0;
    if (SHRINKING && search->options.mode == MODE_NEAREST) {
        contact = measure_gap(offset, radius);
    } else if (area && needs_pixel_means(search, scene->io, sphere.xyz, image_in_view, radius)) {
        share = pixel_share(search, scene->io, walker->probe_index, &walker->probe, sphere.xyz, image_in_view, radius);
        if (!(share > 0)) return;
        contact = meet_pixel(&walker->probe, offset, radius);
    } else if (!touches(&walker->probe, offset, radius, RAYS, &contact)) {
        return;
    }

    struct rank rank = {contact.distance, row, SHRINKING && PERIODIC ? pack_image(walker->image) : 0};
    bool owned = (!RAYS || contact.distance >= walker->own_from) && precedes(rank, walker->bound);
    if (!owned && COLLECTOR != COLLECT_BINS) return; /* A chord may begin in the bins of another walker. */
    if (is_skipped_inside(search, &walker->probe, &contact) || !is_in_layers(scene, place) ||
        is_excluded(scene, walker->probe_index, walker->probe.origin, place, sphere.xyz, walker->image))
        return;

    if (COLLECTOR == COLLECT_ALL || COLLECTOR == COLLECT_FIRST)
        store_hit(scene, walker, &contact, row);
    else
        walker->count += owned;
    if (COLLECTOR == COLLECT_FIRST) draw_in_bound(walker, search->limit, rank, scene->run_ends);
    if (COLLECTOR == COLLECT_COUNT && search->options.mode == MODE_ANY) walker->state = SATISFIED;
    if (COLLECTOR == COLLECT_SUM && (!BUNDLED || search->options.mode == MODE_SUM))
        add_to_sum(scene, walker, &contact, share, radius, row);
    if (COLLECTOR == COLLECT_BINS) add_to_bins(scene, walker, &contact, radius, row);
}
