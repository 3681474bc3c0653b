/* The table of programs. Prints what each is for, a line each. */
#include "support.h"

#include <stdio.h>
#include <string.h>

void run_tests(struct test *test)
{
    static char names[NO_PROGRAM][128];
    for (program_id id = 0; id < NO_PROGRAM; id++) {
        if (!program_exists(id)) continue;
        test->size = id;
        program_describe(id, names[id], sizeof names[id]);
        for (program_id other = 0; other < id; other++) CHECK(test, strcmp(names[id], names[other]) != 0);
        puts(names[id]);
    }
    for (enum kernel kernel = 0; kernel < NUM_KERNELS; kernel++) {
        test->size = kernel;
        CHECK(test, kernel_name(kernel) && program_exists(program_of_kernel(kernel)));
    }
}
