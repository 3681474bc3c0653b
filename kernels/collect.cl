/* What a walker does with a sphere that culling has passed: decide, filter, and keep what COLLECTOR asks for. */

INLINE bool needs_rows(const struct search *search)
{
    return SUMS ? search->weights != ABSENT || search->width > 1 : COLLECTOR != COLLECT_COUNT;
}

/* `place` is the sphere's index in tree order. */
INLINE void collect(const struct scene *scene, struct walker *walker, uint place)
{
    const struct search *search = scene->search;
    uint row = needs_rows(search) ? scene->rows[place] : 0;
    struct meeting meeting;
    if (!meets(scene, walker->probe_index, &walker->probe, walker->image, place, &meeting)) return;
    struct contact contact = meeting.contact;

    struct rank rank = {contact.distance, row, SHRINKING && PERIODIC ? pack_image(walker->image) : 0};
    bool owned = (!RAYS || contact.distance >= walker->own_from) && precedes(rank, walker->bound);
    if (!owned && COLLECTOR != COLLECT_BINS) return; /* A chord may begin in the bins of another walker. */
    if (!passes_filters(scene, walker->probe_index, &walker->probe, walker->image, place, &meeting)) return;

    if (COLLECTOR == COLLECT_ALL || LIMITED)
        store_hit(scene, walker, &contact, row);
    else
        walker->count += owned;
    if (COLLECTOR == COLLECT_ONE) set_rank(&walker->bound, rank.distance, rank.row, rank.image);
    if (COLLECTOR == COLLECT_FIRST) draw_in_bound(walker, search->limit, rank, scene->run_ends);
    if (COLLECTOR == COLLECT_COUNT && search->options.mode == MODE_ANY) walker->state = SATISFIED;
    if (SUMS) add_to_sum(scene, walker, &meeting, row);
    if (COLLECTOR == COLLECT_BINS) add_to_bins(scene, walker, &contact, meeting.radius, row);
}
