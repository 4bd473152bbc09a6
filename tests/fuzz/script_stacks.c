#include "symbols/hosts/hosts.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/made_up_hosts.h"

/* Each write has a word of the heap, and gives it a number or a pointer to another word. Those make cycles.
 */
static void damage(struct made_up_heap *heap, const uint8_t *data, size_t size)
{
    for (const uint8_t *end = data + size; end - data >= 11; data += 11) {
        uint64_t value;
        memcpy(&value, data + 3, sizeof value);
        uint64_t *word = &heap->words[(size_t)(data[0] | data[1] << 8) % heap->used];
        const uint64_t values[] = {value, value % 256, HEAP_START + value % heap->used * sizeof value,
                                   heap->words[value % heap->used]};
        *word = values[data[2] % COUNT_OF(values)];
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct script_stack stack;
    struct script_reader *(*const makers[])(struct made_up_heap *, struct string_pool *) = {
        make_up_octave, make_up_r, make_up_python};
    CLEANUP(string_pool_done) struct string_pool strings;
    string_pool_init(&strings);
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        AUTO_FREE struct made_up_heap *heap = memory_zeroed(sizeof *heap);
        AUTO_FREE struct script_reader *reader = makers[i](heap, &strings);
        /* The second reading meets what the first has remembered. */
        for (int half = 0; half < 2; half++) {
            damage(heap, data + half * (size / 2), size / 2);
            if (read_made_up_stack(reader, heap, &stack) && !is_sound_stack(&stack))
                abort();
        }
    }
    AUTO_FREE char *text = text_format("%.*s", (int)size, (const char *)data);
    for (const struct host *const *host = hosts; *host; host++) {
        CLEANUP(outline_done) struct outline outline = {0};
        if ((*host)->outline)
            (*host)->outline(text, &outline);
    }
    return 0;
}
