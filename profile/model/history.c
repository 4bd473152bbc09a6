#include "profile/model/history.h"

#include "base/memory.h"

void history_add(struct history *history, struct change change)
{
    enum {
        SMALL = 4096
    };
    if (!history->is_kept || !change.amount)
        return;
    if (history->count >= history->prune_at) {
        size_t kept = 0;
        for (size_t i = 0; i < history->count; i++)
            if (history->changes[i].time + HISTORY_SPAN >= change.time)
                history->changes[kept++] = history->changes[i];
        history->count = kept;
        history->prune_at = kept + kept / 2 + SMALL;
    }
    *APPEND(history->changes, history->count) = change;
}
