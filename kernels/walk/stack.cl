/* The children that wait their turn in a lone walk.
 *
 * The lower end of the stack lies in local memory, a column for each work-item, where lanes at different depths never
 * get in each other's way. In private memory they do, which costs a GPU a fifth of the walk. Only the rare words beyond
 * LOCAL_WORDS go there. */
#include "kernels/shared/layout.h"
#include "kernels/walk/collector.cl"

/* Where the bound draws in quickly, a child waits with its rank, and is dropped unopened once out of reach. */
#define RANKED (SHRINKING || FIRST_ONLY)
#define ENTRY_WORDS (RANKED ? 2 : 1)

/* A node leaves at most WIDTH - 1 children waiting, a nested part leaves a marker, and the build bounds both depths. */
#define STACK_WORDS (ENTRY_WORDS * ((WIDTH - 1) * MAX_DEPTH + MAX_NESTING + 3))
#define LOCAL_WORDS (ON_CPU ? STACK_WORDS : (RAYS && RANKED ? 24 : 32) * ENTRY_WORDS)

/* In bytes: from one word of a column to the next, and from one entry to the next. */
#define WORD_STRIDE (4 * WALK_GROUP)
#define ENTRY_STRIDE (ENTRY_WORDS * WORD_STRIDE)

struct stack {
    __local uint *columns; /* LOCAL_WORDS * WALK_GROUP. */
    uint *overflow;        /* STACK_WORDS, of which the first LOCAL_WORDS are not used. */
    uint top;              /* The offset of the top entry in `columns`, as if they had no end. */
};

INLINE bool is_local(uint offset)
{
    return ON_CPU || offset < LOCAL_WORDS * WORD_STRIDE;
}

INLINE __local uint *local_word(const struct stack *stack, uint offset)
{
    return (__local uint *)((__local uchar *)stack->columns + offset);
}

INLINE uint read_word(const struct stack *stack, uint offset)
{
    return is_local(offset) ? *local_word(stack, offset) : stack->overflow[offset / WORD_STRIDE];
}

INLINE void write_word(struct stack *stack, uint offset, uint word)
{
#ifdef REPORT_OVERFLOW /* Only a test defines it, to see that its scene gets so far. */
    if (offset / WORD_STRIDE == LOCAL_WORDS) printf("the local stack is full\n");
#endif
    if (is_local(offset))
        *local_word(stack, offset) = word;
    else
        stack->overflow[offset / WORD_STRIDE] = word;
}

INLINE uint top_child(const struct stack *stack)
{
    return read_word(stack, stack->top);
}

INLINE int top_rank(const struct stack *stack)
{
    return read_word(stack, stack->top + WORD_STRIDE);
}

INLINE void drop(struct stack *stack)
{
    stack->top -= ENTRY_STRIDE;
}

INLINE uint take_top(struct stack *stack)
{
    uint child = top_child(stack);
    drop(stack);
    return child;
}

INLINE void push(struct stack *stack, uint child, int rank)
{
    stack->top += ENTRY_STRIDE;
    write_word(stack, stack->top, child);
    if (RANKED) write_word(stack, stack->top + WORD_STRIDE, rank);
}

/* Leaves only the bottom, which is NO_CHILD. */
INLINE void clear(struct stack *stack)
{
    stack->top = 4 * get_local_id(0) - ENTRY_STRIDE;
    push(stack, NO_CHILD, INT_MIN);
}

INLINE void push_locally_if(struct stack *stack, bool wanted, uint child, int rank)
{
    if (!ON_CPU && !wanted) return; /* A CPU would rather store in vain than branch. */
    *local_word(stack, stack->top + ENTRY_STRIDE) = child;
    if (RANKED) *local_word(stack, stack->top + ENTRY_STRIDE + WORD_STRIDE) = rank;
    stack->top += ENTRY_STRIDE * wanted;
}

#define EACH_CHILD(DO) DO(s7) DO(s6) DO(s5) DO(s4) DO(s3) DO(s2) DO(s1) DO(s0)
#define PUSH_LOCALLY(slot) push_locally_if(stack, wanted.slot, children.slot, ranks.slot);
#define PUSH(slot) \
    if (wanted.slot) push(stack, children.slot, ranks.slot);

INLINE void push_children(struct stack *stack, int8 wanted, uint8 children, int8 ranks)
{
    if (is_local(stack->top + WIDTH * ENTRY_STRIDE)) {
        EACH_CHILD(PUSH_LOCALLY)
    } else {
        EACH_CHILD(PUSH)
    }
}
