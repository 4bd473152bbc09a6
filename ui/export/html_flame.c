#include "ui/export/html_flame.h"

#include "profile/query/stacks.h"

enum {
    THINNEST_BOX = 5000 /* A box under this part of the whole is left out. */
};

struct box {
    uint32_t entry, path; /* These are the key. A box with no path stands for the entry itself. */
    uint32_t caller;
    int number;
    uint64_t ns;
};

struct entry_function {
    uint64_t function; /* This is the key. */
    const char *label;
};

struct flame {
    struct model *model;
    struct table boxes, entry_functions;
};

static bool is_script(const struct flame *flame, uint32_t function)
{
    return query_function(flame->model, function)->module == SCRIPT_MODULE;
}

static const char *entry_at(const struct flame *flame, uint64_t function)
{
    uint32_t row = table_find(&flame->entry_functions, &function);
    return row == TABLE_NONE
               ? NULL
               : ((const struct entry_function *)table_row(&flame->entry_functions, row))->label;
}

/* A worker's stack does not begin at the entry, so it gets a root for that. */
static uint32_t root_for(const struct flame *flame, const struct leaf *leaf)
{
    const struct frame *frame = query_frame(flame->model, leaf->frame);
    while (frame->caller != NONE)
        frame = query_frame(flame->model, frame->caller);
    return is_script(flame, frame->function) || entry_at(flame, frame->function) ? 0 : leaf->cell->key.entry;
}

static uint32_t intern_box(struct flame *flame, uint32_t entry, uint32_t path)
{
    uint32_t id = table_find(&flame->boxes, (uint32_t[]){entry, path});
    if (id != TABLE_NONE || (path == NONE && !entry))
        return id;
    uint32_t caller = path == NONE ? NONE : intern_box(flame, entry, query_path(flame->model, path)->caller);
    id = table_intern(&flame->boxes, (uint32_t[]){entry, path});
    ((struct box *)table_row(&flame->boxes, id))->caller = caller;
    return id;
}

static json_t *describe(const struct flame *flame, const struct profile *profile, const struct box *box)
{
    static const char *const kinds[CODE_KINDS] = {"own", "library", "host"};
    int caller =
        box->caller == NONE ? -1 : ((const struct box *)table_row(&flame->boxes, box->caller))->number;
    if (box->path == NONE) {
        const struct entry_row *entry = profile_entry(profile, box->entry);
        return json_pack("[iisoo]", caller, -1, "own", json_count(box->ns),
                         json_text(entry ? entry->label : "(no entry)"));
    }
    const struct path *path = query_path(flame->model, box->path);
    return json_pack("[iisoo]", caller, (int)path->function,
                     is_script(flame, path->function) ? "script" : kinds[path->kind], json_count(box->ns),
                     json_text(entry_at(flame, path->function)));
}

json_t *html_flame_boxes(struct model *model, const struct profile *profile)
{
    struct flame flame = {.model = model};
    table_init(&flame.boxes, offsetof(struct box, caller), sizeof(struct box));
    table_init(&flame.entry_functions, sizeof(uint64_t), sizeof(struct entry_function));
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count;
         row++) {
        uint64_t function = query_function_of_entry(model, &row->entry);
        ((struct entry_function *)table_intern_row(&flame.entry_functions, &function))->label = row->label;
    }
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        uint32_t id = intern_box(&flame, root_for(&flame, leaf), query_frame(model, leaf->frame)->path);
        ((struct box *)table_row(&flame.boxes, id))->ns += times_sum(leaf->times);
    }
    for (size_t id = flame.boxes.count; id-- > 0;) {
        const struct box *box = table_row(&flame.boxes, id);
        if (box->caller != NONE)
            ((struct box *)table_row(&flame.boxes, box->caller))->ns += box->ns;
    }
    json_t *list = json_array();
    for (size_t id = 0; id < flame.boxes.count; id++) {
        struct box *box = table_row(&flame.boxes, id);
        box->number = (int)json_array_size(list);
        if (box->ns > profile->selected_ns / THINNEST_BOX)
            json_array_append_new(list, describe(&flame, profile, box));
    }
    table_done(&flame.boxes);
    table_done(&flame.entry_functions);
    return list;
}
