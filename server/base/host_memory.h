/* How much memory this process can really have. */
#pragma once

#include "base/common.h"

/* The least of the machine's RAM, the limits of the process's control groups, and what its limits on address space and
 * data (ulimit -v and -d) leave beyond what it has mapped now. */
uint64_t host_memory_bytes(void);
