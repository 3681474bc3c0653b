/* Request bodies, and the limits on the bytes that requests hold. */
#pragma once

#include "http/request.h"

/* Notes the size that the headers announce. */
void body_expect(struct request *request);

/* Checks the body's size against the route and the limits. */
bool body_admit(struct request *request, struct error *err);

/* Makes room for a body of declared size. */
bool body_allocate(struct request *request, struct error *err);

/* Keeps the bytes, or discards them if the request has failed. False if the client has sent too much to go on. */
bool body_receive(struct request *request, const char *data, size_t size);

/* Whether a refusal should wait for the end of the body. Most clients read nothing until they have sent it all. */
bool body_worth_discarding(const struct request *request);

void body_free(struct request_body *body);

/* Counts bytes against --max-in-flight until in_flight_release, which returns the request's total. */
bool in_flight_add(struct request *request, uint64_t bytes, struct error *err);
uint64_t in_flight_release(struct request *request);
