/* This tells the view about entries, and about the modules that hold them. */
#pragma once

#include "tracer/target/tracees.h"

/* Announces the layout's modules and entries that the view has yet to hear of. */
void entry_events_report_new(struct tracees *tracees, struct address_space *space);
void entry_events_report_module(struct tracees *tracees, const struct module *module);

/* Says that an entry's calls will not be counted, and why. */
void entry_events_report_uncounted(struct tracees *tracees, struct address_space *space, struct entry *entry,
                                   const char *reason);

/* A provisional entry is reported only once it has been called. */
void entry_events_report_called(struct tracees *tracees, struct entry *entry);
