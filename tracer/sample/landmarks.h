/* This tells which landmark of an interpreter an address is in. It belongs to the reporter. */
#pragma once

#include "tracer/target/layout.h"

struct landmarks {
    struct interpreter_landmarks *interpreters;
    size_t count;
};

void landmarks_done(struct landmarks *landmarks);
enum landmark landmarks_find(struct landmarks *landmarks, const struct mapping *interpreter,
                             remote_address pc);
