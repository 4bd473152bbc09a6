/* One source file is often compiled into several extensions. This makes its lines and functions count as one.
 */
#pragma once

#include "profile/model/model.h"

/* `path` must be a pooled string, and the module must exist. The result is valid until the next call. */
const struct file_facts *sharing_file(struct model *model, uint32_t module, const char *path);

/* Returns the line that stands for this one in all the modules that share its function. */
uint32_t sharing_line(struct model *model, uint32_t line);
