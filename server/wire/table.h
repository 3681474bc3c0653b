/* Reads spheres from a text table. */
#pragma once

#include "wire/wire.h"

/* `names` is the parameter `columns`, or NULL. */
bool table_read(const struct wire_request *request, const char *names, struct arena *arena, struct sphere_list *list,
                size_t *title_lines, struct error *err);
