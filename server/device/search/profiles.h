/* The profiles' tables on the device, each made when it is first asked for and kept. Any thread may call. */
#pragma once

#include "base/query.h"
#include "device/runtime/stream.h"
#include "device/search/profile_tables.h"

/* NULL if a query with these options needs none, or if the stream has failed. */
cl_mem profile_for(struct stream *stream, const struct query_options *options);
