#include "profile/model/scripts.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

void scripts_init(struct scripts *scripts)
{
    *scripts = (struct scripts){0};
    table_init(&scripts->texts, sizeof(const char *), sizeof(struct script_text));
    table_init(&scripts->latest, offsetof(struct latest_script, stack), sizeof(struct latest_script));
}

void scripts_done(struct scripts *scripts)
{
    for (size_t i = 0; i < scripts->texts.count; i++) {
        struct script_text *text = table_row(&scripts->texts, i);
        outline_done(&text->outline);
        free(text->line_starts);
    }
    table_done(&scripts->texts);
    table_done(&scripts->latest);
    free(scripts->announced);
}

bool script_has_file(const char *file)
{
    return file && !text_starts_with(file, SCRIPT_PACKAGE) && strcmp(file, SCRIPT_WORKSPACE) != 0;
}
