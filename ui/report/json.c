#include "ui/report/json.h"

#include "base/memory.h"
#include "base/text.h"

json_t *json_text(const char *value)
{
    AUTO_FREE char *valid = value ? text_as_utf8(value) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *json_object_of(const struct json_field *fields)
{
    json_t *object = json_object();
    for (; fields->name; fields++)
        json_object_set_new(object, fields->name, fields->value);
    return object;
}

void json_write(json_t *value, FILE *stream, bool indented)
{
    json_dumpf(value, stream,
               JSON_ENCODE_ANY | JSON_REAL_PRECISION(12) | (indented ? JSON_INDENT(1) : JSON_COMPACT));
    if (indented)
        fputc('\n', stream);
    json_decref(value);
}

void json_add_fields(json_t *object, json_t *fields)
{
    json_object_update(object, fields);
    json_decref(fields);
}
