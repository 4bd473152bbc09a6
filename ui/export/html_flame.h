/* This lists the boxes of the HTML page's flame graph. */
#pragma once

#include "profile/query/profile.h"
#include "ui/report/json.h"

/* Lists [caller or -1, function or -1, kind, time, entry's name or null] for each box, callers first. */
json_t *html_flame_boxes(struct model *model, const struct profile *profile);
