/* Who may call: keys, the Host rule, and other sites' pages. */
#pragma once

#include "http/request.h"

/* Refuses settings that contradict each other, or that would open the daemon to a network by accident. */
bool access_check_config(const struct http_config *config, bool loopback, struct error *err);

/* Gives the call its route, if the request's Host, Origin and key allow that. */
bool access_route(struct request *request);
