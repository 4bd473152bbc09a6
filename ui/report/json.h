/* These helpers make Jansson take any text, with less to type. */
#pragma once

#include "base/clock.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* A NULL value becomes JSON's null. */
json_t *json_text(const char *value);

static inline json_t *json_seconds(uint64_t ns)
{
    return json_real(clock_seconds(ns));
}

static inline json_t *json_seconds_if(bool is_known, uint64_t ns)
{
    return is_known ? json_seconds(ns) : json_null();
}

static inline json_t *json_count(uint64_t value)
{
    return json_integer((json_int_t)value);
}

struct json_field {
    const char *name;
    json_t *value;
};

json_t *json_object_of(const struct json_field *fields);

#define OBJECT(...) json_object_of((const struct json_field[]){__VA_ARGS__, {NULL, NULL}})

/* Writes a value and frees it: indented and on lines of its own, or compact. */
void json_write(json_t *value, FILE *stream, bool indented);

/* Moves the fields into `object`. Jansson has this only from 2.13, and Ubuntu 20.04 has 2.12. */
void json_add_fields(json_t *object, json_t *fields);
