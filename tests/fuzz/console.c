/* libvterm must survive whatever our filter lets through to it. */
#include "tests/fuzz/fuzz.h"
#include "ui/escapes.h"

#include <vterm.h>

/* Bytes are mapped onto those that matter to a terminal. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const pieces[] = {
        "\033[", "\033[?", "\033", "\033]",    "\033#",        ";",  ":",  "1", "2", "6",
        "69",    "999",    "1049", "\xcc\x81", "\xe4\xb8\xad", "\n", "\t", "'", " "};
    AUTO_FREE char *output = memory_zeroed(4 * size + 1);
    char *end = output;
    for (size_t i = 0; i < size; i++)
        end = stpcpy(end, data[i] < 128 ? (char[]){(char)data[i], 0} : pieces[data[i] % COUNT_OF(pieces)]);
    AUTO_FREE char *safe =
        escapes_filter(&(struct escapes){0}, escapes_for_pane, output, (size_t)(end - output), &size);
    VTerm *terminal = vterm_new(5, 10);
    vterm_set_utf8(terminal, true);
    vterm_screen_enable_altscreen(vterm_obtain_screen(terminal), true);
    vterm_screen_reset(vterm_obtain_screen(terminal), true);
    vterm_input_write(terminal, safe, size / 2);
    vterm_set_size(terminal, 4, 7);
    vterm_input_write(terminal, safe + size / 2, size - size / 2);
    vterm_free(terminal);
    return 0;
}
