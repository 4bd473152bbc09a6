/* This is the list of hosts. Code outside the hosts/ folders learns about them only from here. */
#pragma once

#include "symbols/hosts/host.h"

/* The list ends with NULL. */
extern const struct host *const hosts[];

/* Returns NULL for an ordinary program. */
const struct host *host_with_id(const char *id);

/* Asks every host what the file is to it. */
void hosts_inspect(struct module_role *role, struct image *image, const char *path);

/* Returns the host of a process that has both. Either may be NULL. */
const struct host *host_preferred(const struct host *first, const struct host *second);

/* `host` may be NULL, and then recognises nothing. */
bool host_recognises(const struct host *host, enum host_name what, const char *text);

/* Returns the first host that recognises the text, or NULL. */
const struct host *hosts_recognise(enum host_name what, const char *text);

/* Returns the host whose advice fits an extension. That is the host of the run, which may be NULL, unless the
 * file's name shows it to be another's. */
const struct host *host_of_extension(const struct host *host_of_run, const char *file_name);

/* `host` may be NULL, and then cannot be asked. */
enum caller_style host_caller_style(const struct host *host, enum entry_kind kind, const char *symbol);

/* Returns the user's source files as words of a command. It is empty if they are too many or not known. The
 * caller frees it. */
char *hosts_list_sources(struct image *image);

/* Gives text to follow "rebuild with". `host_of_run` may be NULL. The caller frees it. */
char *host_rebuild_command(const struct host *host_of_run, const struct build *build);

/* Gives the remedy for a leak from a function of some host's API, or NULL for any other allocator. */
const char *hosts_allocator_advice(const char *allocator);

/* Names what undoes a function of some host's API, or gives NULL. */
const char *hosts_releaser_of(const char *allocator);

/* Gives the name that the user wrote for a function which some host's tool has renamed, or NULL. The caller
 * frees it. */
char *hosts_name_in_source(const char *symbol, const char *module_path);

/* Returns the host that copies arguments and results around a call. */
const struct host *hosts_copier(void);

/* Returns the label for arrays that a script holds. */
const char *hosts_array_owner(void);

/* These name all hosts for a message, as in "A, B or C". The caller frees the result. */
char *hosts_list_titles(void);
char *hosts_list_programs(void);
