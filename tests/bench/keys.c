/* This measures how long the live view takes to answer each key, with 20,000 functions and 200,000 distinct
 * stacks. It runs the real view on a pseudo-terminal of 250x70; the profile is made up. */
#include "ui/tui/keys.h"
#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/update/update.h"
#include "ui/tui/screen.h"
#include "ui/tui/tui.h"

#include <curses.h>
#include <locale.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FUNCTIONS = 20000,
    LINES_IN_FUNCTION = 3,
    STACKS = 200000,
    SHARED_DEPTH = 16,
    OWN_DEPTH = 4, /* This brings the tree near its limit of a million nodes. */
    ROUNDS = 7,
    GOAL_MS = 50
};

static void apply(struct model *model, struct event head, const void *tail, size_t size)
{
    AUTO_FREE struct event *event = memory_zeroed(sizeof head + size);
    *event = head;
    event->time = clock_now();
    event->tail_size = (uint32_t)size;
    memcpy(event + 1, tail, size);
    model_apply(model, event, -1);
}

static void name_locations(struct model *model)
{
    for (uint64_t address = 0; address < FUNCTIONS * LINES_IN_FUNCTION; address++) {
        uint64_t function = address / LINES_IN_FUNCTION;
        AUTO_FREE char *name = text_format(
            "void solver::stage_%lu<std::vector<double, std::allocator<double> > >(int)", function);
        AUTO_FREE char *file = text_format("/nowhere/part_%lu.cpp", function / 100);
        struct source_frame frame = {.function = string_pool_add(&model->strings, name),
                                     .file = string_pool_add(&model->strings, file),
                                     .line = address % 300 + 1};
        struct event_frame key = {address, 1, FRAME_NATIVE};
        stacks_name(&model->stacks, table_intern_row(&model->stacks.locations, &key), &frame, 1);
    }
}

static void fill(struct model *model)
{
    apply(model, (struct event){.type = EVENT_STARTED, .pid = 1}, "", 0);
    apply(model, (struct event){.type = EVENT_PROCESS, .pid = 1}, "octave\0octave", 14);
    apply(model, (struct event){.type = EVENT_MODULE, .module = {.id = 1, .watched = true}}, "/big.mex\0",
          10);
    apply(model, (struct event){.type = EVENT_ENTRY, .entry = {1, 1, PROBE_JUMP}}, "big\0mexFunction\0", 17);
    apply(model, (struct event){.type = EVENT_TOTALS, .pid = 1, .totals = {.entry = 1, .calls = 1}}, "", 0);
    name_locations(model);
    struct event_frame frames[OWN_DEPTH + SHARED_DEPTH];
    for (int i = 0; i < STACKS; i++) {
        uint64_t trunk = (uint64_t)random() % 4096;
        for (uint64_t depth = 0; depth < COUNT_OF(frames); depth++) {
            uint64_t shared = depth * 977 + (trunk >> (depth < 12 ? 12 - depth : 0));
            frames[COUNT_OF(frames) - 1 - depth] = (struct event_frame){
                (depth < SHARED_DEPTH ? shared : (uint64_t)random()) % (FUNCTIONS * LINES_IN_FUNCTION), 1,
                FRAME_NATIVE};
        }
        apply(model,
              (struct event){
                  .type = EVENT_SAMPLE,
                  .pid = 1,
                  .tid = 1 + i % 4,
                  .sample = {1, SAMPLE_FROM_HOST, 0, MILLISECOND + (uint64_t)random() % MILLISECOND}},
              frames, sizeof frames);
    }
}

static void move_to_a_pty(void)
{
    int master, slave;
    char ignored[1 << 16];
    if (openpty(&master, &slave, NULL, NULL, &(struct winsize){.ws_row = 70, .ws_col = 250}) != 0)
        exit(1);
    if (fork() == 0) {
        close(slave);
        while (read(master, ignored, sizeof ignored) > 0) {
        }
        _exit(0);
    }
    dup2(slave, STDIN_FILENO);
    dup2(slave, STDOUT_FILENO);
    setenv("TERM", "xterm", true);
}

static const struct {
    int code; /* The code 0 stands for the refresh, which a key may have to wait for. */
    const char *what;
} steps[] = {
    {0, "a refresh"},
    {KEY_DOWN, "Down"},
    {KEY_END, "End"},
    {KEY_HOME, "Home"},
    {KEY_UP, "Up"},
    {'\n', "open an entry"},
    {'s', "sort"},
    {'/', "start a filter"},
    {'7', "type a letter of it"},
    {KEY_ESCAPE, "clear it"},
    {'\n', "open source"},
    {'a', "assembly"},
    {'3', "lines"},
    {'5', "callers"},
    {'6', "tree"},
    {KEY_LEFT, "fold"},
    {'b', "bottom-up"},
    {KEY_RIGHT, "unfold"},
    {'7', "flame graph"},
    {KEY_DOWN, "move in it"},
    {'\n', "zoom"},
    {'8', "latency"},
    {'1', "overview"},
    {'t', "threads"},
    {'\n', "pick a thread"},
    {KEY_ESCAPE, "all threads"},
    {KEY_DOWN, "Down"},
};

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    struct model model;
    model_init(&model, &(struct run_settings){.rate_hz = 500});
    fill(&model);
    FILE *results = fdopen(dup(STDOUT_FILENO), "w");
    move_to_a_pty();
    struct tui *tui = tui_new(&model);
    tui_update(tui, false);
    fprintf(results, "%zu functions, %zu stacks, %zu frames; ms over %d rounds\n%-22s %7s %7s\n",
            tui->profile.function_count, tui->profile.leaf_count, tui->profile.frame_count, ROUNDS, "key",
            "median", "worst");

    uint64_t times[COUNT_OF(steps)][ROUNDS], slowest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            uint64_t start = clock_now();
            if (steps[i].code) {
                key_press(tui, steps[i].code);
                screen_draw(tui);
            } else {
                tui_update(tui, false);
            }
            times[i][round] = clock_now() - start;
        }
    }
    tui_free(tui);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        memory_sort_numbers(times[i], ROUNDS);
        fprintf(results, "%-22s %7.1f %7.1f\n", steps[i].what, 1e3 * clock_seconds(times[i][ROUNDS / 2]),
                1e3 * clock_seconds(times[i][ROUNDS - 1]));
        slowest = MAX(slowest, times[i][ROUNDS / 2]);
    }
    fprintf(results, "At most %d ms: %s\n", GOAL_MS, slowest <= GOAL_MS * MILLISECOND ? "met" : "MISSED");
    model_done(&model);
    return 0;
}
