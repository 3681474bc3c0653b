/* OpenCL's headers, and its status codes as errors. */
#pragma once

#include "base/error.h"

#include <CL/cl.h>

/* True for CL_SUCCESS. Otherwise the error names the call and the status. */
bool opencl_ok(cl_int status, const char *call, struct error *err);
