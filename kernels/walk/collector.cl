/* What a walk asks of a collector, the part of a program that says what a hit comes to. A file of collect/ first
 * defines those of the traits below that it has, then includes walker.cl, and then defines
 *
 *     struct collector                                      Its state, of which each work-item has one
 *     begin_collecting(scene, walker, collector, slice)     Readies that, and gives the walker its share of the probe
 *     collect(scene, walker, collector, place)              Takes a sphere that culling has passed
 *     end_collecting(scene, walker, collector)              Stores what is left to store, but for the walker's count
 *     needs_rows(search)                                    Whether `collect` will read the sphere's row
 *
 * It says how far to search on through the walker's `bound` and `state`. */

/* It fills rows of sums. For bundles it then also defines collect_pair(scene, probe, meeting, row, window), which adds
 * one hit to the window's sums, and returns the steps that it took beyond a plain term's. */
#ifndef SUMS
#define SUMS 0
#endif

/* It spreads each term over its row of sums, as a line. For bundles it then also defines what bundle/lines.cl asks. */
#ifndef SPREADS
#define SPREADS 0
#endif

/* A hit costs it far more than finding one does. A GPU's lanes then gather many before they take them, all at once. */
#ifndef COSTLY_HITS
#define COSTLY_HITS 0
#endif

/* Its hits draw the bound in, so the walk takes the nearest child first. */
#ifndef LIMITED
#define LIMITED 0
#endif

/* It is limited to one hit, with one walker for each probe, in the tree. */
#ifndef FIRST_ONLY
#define FIRST_ONLY 0
#endif

/* Its probe may change, and be walked again. It then also defines starts_over(scene, walker, collector), which is asked
 * whenever a walk has ended and at the start of a launch, and is true if it has readied the walker for another. */
#ifndef STARTS_OVER
#define STARTS_OVER 0
#define starts_over(scene, walker, collector) false
#endif

/* It has a `struct page_cursor pages`: see collect/pages.cl. */
#ifndef FILLS_PAGES
#define FILLS_PAGES 0
#endif

/* The size of `scene->ranks`, an array that is the work-item's own. As part of the collector's state, it would keep all
 * of that out of a GPU's registers. */
#ifndef SCRATCH_RANKS
#define SCRATCH_RANKS 1
#endif

/* A point with a limit searches a ball that shrinks. */
#define SHRINKING (!RAYS && LIMITED)
