#include "base/memory.h"
#include "symbols/hosts/hosts.h"
#include "tests/unit/made_up_hosts.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

typedef struct script_reader *host_maker(struct made_up_heap *heap, struct string_pool *strings);

static struct script_stack stack;

static char *describe_stack(void)
{
    char *text = text_copy("");
    for (const struct script_frame *frame = stack.frames; frame < stack.frames + stack.count; frame++) {
        AUTO_FREE char *shorter = text;
        text = frame->function ? text_format("%s%s %s:%u;", shorter, frame->function, frame->file ?: frame->package ?: "", frame->line)
                               : text_copy(shorter);
    }
    return text;
}

static void expect_stack(host_maker *make, const char *expected)
{
    CLEANUP(string_pool_done) struct string_pool strings;
    string_pool_init(&strings);
    AUTO_FREE struct made_up_heap *heap = memory_zeroed(sizeof *heap);
    AUTO_FREE struct script_reader *reader = make(heap, &strings);
    for (int round = 0; round < 2; round++) {
        assert_true(read_made_up_stack(reader, heap, &stack));
        AUTO_FREE char *text = describe_stack();
        assert_string_equal(text, expected);
    }
}

TEST(the_made_up_hosts_are_read_whole)
{
    expect_stack(make_up_octave, "job /job.m:9;fit /job.m:3;sort Octave:0;");
    expect_stack(make_up_r, "(top level) :0;(top level) /job.R:9;optim stats:0;fit /job.R:3;");
    expect_stack(make_up_python,
                 "(top level) /job.py:9;import importlib:0;(top level) /model.py:5;fit /model.py:3;");
}

/* The host waits for every read, so a cycle must not make them countless. */
TEST(damaged_memory_ends_each_walk_soon)
{
    host_maker *const makers[] = {make_up_octave, make_up_r, make_up_python};
    CLEANUP(string_pool_done) struct string_pool strings;
    string_pool_init(&strings);
    for (int round = 0; round < 30000; round++) {
        AUTO_FREE struct made_up_heap *heap = memory_zeroed(sizeof *heap);
        AUTO_FREE struct script_reader *reader = makers[round % 3](heap, &strings);
        for (uint64_t left = next_random() % 60; left; left--) {
            uint64_t copied = heap->words[next_random() % heap->used];
            heap->words[next_random() % heap->used] = copied ?: next_random() >> next_random() % 64;
        }
        assert_true(!read_made_up_stack(reader, heap, &stack) || is_sound_stack(&stack));
        assert_in_range(heap->reads, 1, 20 * MOST_SCRIPT_CALLS);
    }
}

static void expect_loops(const char *host, const char *text, const char *expected)
{
    CLEANUP(outline_done) struct outline outline = {0};
    host_with_id(host)->outline(text, &outline);
    AUTO_FREE char *found = text_copy("");
    for (const struct block *block = outline.blocks; block < outline.blocks + outline.count; block++) {
        AUTO_FREE char *shorter = found;
        found = block->kind == BLOCK_LOOP ? text_format("%s%u-%u@%u/%u ", shorter, block->first_line,
                                                        block->last_line, block->test_line, block->depth)
                : block->name             ? text_format("%s%s ", shorter, block->name)
                                          : text_copy(shorter);
    }
    assert_string_equal(found, expected);
}

TEST(octave_loops_are_found_among_strings_comments_and_indices)
{
    expect_loops("octave",
                 "for i = 1:3\n x = y(end)'; s.end = 'end'; % end\n if x, z = \"\\\" end\"; end\nend\n",
                 "1-4@1/0 ");
    expect_loops("octave",
                 "while a\n %{\n end\n %}\n do\n  b = ['it''s end' ... end\n  ];\n until c\nendwhile\n",
                 "1-9@1/0 5-8@8/1 ");
    expect_loops(
        "octave",
        "function f()\n for (i = x) try, g; catch, end, end\nfunction g()\n format = done;\n while 1\n end\n",
        "2-2@2/0 5-6@5/0 ");
}

TEST(r_loops_end_with_their_expressions)
{
    expect_loops("r", "f <- function(x) {\n for (i in x)\n  if (i) {\n   repeat break\n  }\n x\n}\n",
                 "f 2-5@2/0 4-4@4/1 ");
    expect_loops("r",
                 "system.time(while (a) b +\n c, '\n')\nfor (i in x) lapply(i, \\(y) for (j in y) j) # {\n",
                 "1-2@1/0 4-4@4/0 4-4@4/0 ");
}

TEST(python_loops_end_with_their_indentation)
{
    expect_loops(
        "python",
        "for a in b:\n    x = '''\nfor c in d:\n'''\n\n# while\n    while (e\n or f): g\nformat(h)\n",
        "1-8@1/0 7-8@7/1 ");
    expect_loops("python", "while a:\n\tdef f():\n\t\tasync for b in \\\nc: ')'\n\tfor_each()\n",
                 "1-5@1/0 3-4@3/0 ");
}

RUN_TESTS(cmocka_unit_test(the_made_up_hosts_are_read_whole),
          cmocka_unit_test(damaged_memory_ends_each_walk_soon),
          cmocka_unit_test(octave_loops_are_found_among_strings_comments_and_indices),
          cmocka_unit_test(r_loops_end_with_their_expressions),
          cmocka_unit_test(python_loops_end_with_their_indentation))
