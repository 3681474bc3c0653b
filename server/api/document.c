/* cJSON's own printer rounds numbers, so they enter its tree as text. */
#include "api/internal.h"

#include "wire/number.h"
#include "wire/text.h"

#include <math.h>

cJSON *document_real(double value)
{
    char text[NUMBER_TEXT_SIZE];
    *number_print_double(text, value) = 0;
    return cJSON_CreateRaw(text);
}

cJSON *document_integer(uint64_t value)
{
    char text[NUMBER_TEXT_SIZE];
    *number_print_integer(text, (int64_t)value) = 0;
    return cJSON_CreateRaw(text);
}

cJSON *document_vector(const double vector[3])
{
    cJSON *array = cJSON_CreateArray();
    bool complete = true;
    for (int axis = 0; complete && axis < 3; axis++) complete = document_add(array, NULL, document_real(vector[axis]));
    return document_if(array, complete);
}

cJSON *document_text(const char *text)
{
    if (!text) return cJSON_CreateNull();
    cJSON *string = cJSON_CreateString(text);
    if (string) text_mend(string->valuestring);
    return string;
}

bool document_add(cJSON *parent, const char *key, cJSON *value)
{
    bool added = key ? cJSON_AddItemToObjectCS(parent, key, value) : cJSON_AddItemToArray(parent, value);
    if (!added) cJSON_Delete(value);
    return added;
}

bool document_add_time(cJSON *parent, const char *key, double ms)
{
    return document_add(parent, key, document_real(round(ms * 1e3) / 1e3));
}

cJSON *document_if(cJSON *document, bool complete)
{
    if (complete) return document;
    cJSON_Delete(document);
    return NULL;
}

char *document_print(cJSON *document, bool complete)
{
    char *text = complete ? cJSON_PrintUnformatted(document) : NULL;
    cJSON_Delete(document);
    return text;
}
