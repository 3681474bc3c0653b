/* The handlers of the routes. */
#pragma once

#include "api/call.h"

/* sets.c */
handler sets_list, sets_describe, sets_prepare_put, sets_prepare_patch, sets_prepare_delete, sets_answer_write,
    sets_prepare_read, sets_answer_read;

/* queries.c */
handler queries_prepare, queries_answer;
/* Appends the row of a query that has ended, and fills in call->head.query_id. */
void queries_log(struct call *call);

/* log.c */
handler log_list, log_describe;

/* service.c */
handler service_health, service_readiness, service_devices;

/* metrics.c */
handler metrics_answer;

/* files.c */
handler files_page, files_web, files_client, files_openapi;
