/* Sends a call's reply over its connection. */
#pragma once

#include "http/request.h"

/* Adds the headers that concern the connection and other sites, and hands the reply to the library. */
enum MHD_Result response_send(struct request *request);

/* For a problem while the body is still arriving, when the library sends nothing. Not possible under TLS. */
void response_send_during_upload(struct request *request);

/* For a request whose connection is suspended. Its loop and the thread that works on it may call. */
bool client_has_left(struct request *request);
