/* Who may call: keys, the Host rule, and other sites' pages. */
#pragma once

#include "http/request.h"

enum access { ACCESS_OPEN, ACCESS_READ, ACCESS_WRITE };

/* Refuses settings that contradict each other, or that would open the daemon to a network by accident. */
bool access_check_config(const struct http_config *config, bool loopback, struct error *err);

/* Checks Host and Origin, and fills in request->allowed_origin. */
bool access_check_site(struct request *request, struct error *err);

bool access_check_key(const struct request *request, enum access needed, struct error *err);
