/* Moved instructions are run, and must give what the originals give. */
#include "unit.h"

#include "tracer/arch/relocate.h"

#include <string.h>
#include <sys/mman.h>

enum {
    SIZE = 1 << 16,
    MOVED = SIZE / 2
};

#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

static void expect_same_results(const uint8_t *code, size_t size)
{
    uint8_t *memory =
        mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long (*function)(long) = (long (*)(long))memory;
    for (size_t needed = 1; needed <= ARCH_JUMP_SIZE; needed += ARCH_JUMP_SIZE - 1) {
        memcpy(memory, code, size);
        long at_zero = function(0), at_seven = function(7);
        struct moved_code moved;
        struct error error;
        remote_address from = (remote_address)memory;
        assert_true(arch_move_code(memory, 32, from, needed, from + MOVED, &moved, &error));
        memcpy(memory + MOVED, moved.bytes, moved.size);
        memset(memory, ARCH_TRAP, moved.taken);
        long (*moved_function)(long) = (long (*)(long))(memory + MOVED);
        assert_int_equal(moved_function(0), at_zero);
        assert_int_equal(moved_function(7), at_seven);
    }
    munmap(memory, SIZE);
}

static void expect_refusal(const uint8_t *code, size_t size, const char *reason)
{
    struct moved_code moved;
    struct error error;
    assert_false(arch_move_code(code, size, 0x10000, ARCH_JUMP_SIZE, 0x20000, &moved, &error));
    assert_non_null(strstr(error.text, reason));
}

TEST(rip_relative_operands_keep_their_targets)
{
    /* This case moves a lea. */
    expect_same_results(CODE("\x48\x8d\x05\x10\0\0\0\xc3"));
    /* This case moves a cmpb $42, which a sete follows. */
    expect_same_results(CODE("\x31\xc0\x80\x3d\4\0\0\0\x2a\x0f\x94\xc0\xc3\x2a"));
    /* This case moves a movd, which has a prefix. */
    expect_same_results(CODE("\x66\x0f\x6e\x05\5\0\0\0\x66\x0f\x7e\xc0\xc3\1\2\3\4"));
}

TEST(branches_keep_their_targets)
{
    /* A test is followed by a short je. */
    expect_same_results(CODE("\x85\xff\x74\4\x8d\x47\1\xc3\xb8\x63\0\0\0\xc3"));
    /* A test is followed by a near jne. */
    expect_same_results(CODE("\x85\xff\x0f\x85\3\0\0\0\x31\xc0\xc3\xb8\x63\0\0\0\xc3"));
    expect_same_results(CODE("\xeb\3\x90\x90\x90\x8d\x47\2\xc3")); /* This jmp is short. */
    expect_same_results(CODE("\xe9\1\0\0\0\xcc\x8d\x47\2\xc3"));   /* This jmp is near. */
}

TEST(a_moved_call_pushes_the_original_return_address)
{
    /* The callee returns its own return address. */
    expect_same_results(CODE("\x50\xe8\2\0\0\0\x59\xc3\x48\x8b\x04\x24\xc3"));
    expect_same_results(CODE("\x48\x8d\x05\3\0\0\0\xff\xd0\xc3\x48\x8b\x04\x24\xc3"));
}

TEST(a_short_body_may_borrow_only_padding)
{
    expect_same_results(CODE("\x89\xf8\xc3\x0f\x1f\x44\0\0"));
    expect_refusal(CODE("\xc3\0\0\0\x48\x83\xec\x08"), "other code follows 1 byte");
    expect_refusal(CODE("\xc3\xf3\x0f\x1e\xfa\xc3"), "other code follows");
}

TEST(what_cannot_be_moved_is_refused)
{
    expect_refusal(CODE("\xff\xd7\x48\x31\xc0\xc3"), "a call returns into");
    expect_refusal(CODE("\x50\xff\x54\x04\x10\xc3"), "cannot be moved");
    expect_refusal(CODE("\xe3\x10\x48\x31\xc0\xc3"), "jrcxz");
    expect_refusal(CODE("\x31\xc0\x0f\x05\xc3"), "syscall");
    expect_refusal(CODE("\xcc\x48\x31\xc0\xc3"), "breakpoint");
    expect_refusal(CODE("\x48\x8d\x05\0\0\0\x80"), "reach");
}

TEST(jumps_back_are_found)
{
    assert_true(arch_jumps_into(CODE("\x31\xc0\xff\xc0\xff\xcf\x7f\xfa\xc3"), 100, 101, 105));
    assert_false(arch_jumps_into(CODE("\x31\xc0\xff\xc0\xff\xcf\x7f\xfa\xc3"), 100, 103, 105));
}

TEST(random_bytes_never_overrun_the_slot)
{
    for (int round = 0; round < 20000; round++) {
        uint64_t code[3] = {next_random(), next_random(), next_random()};
        struct moved_code moved;
        struct error error;
        if (arch_move_code((uint8_t *)code, sizeof code, 1 << 20, ARCH_JUMP_SIZE, 1 << 21, &moved, &error)) {
            assert_in_range(moved.size, 1, sizeof moved.bytes);
            assert_in_range(moved.taken, 1, ARCH_JUMP_SIZE - 1 + ARCH_LONGEST_INSTRUCTION);
        }
    }
}

/* With fewer than seven bytes left, only Capstone decodes. */
TEST(the_quick_decoding_of_prologues_agrees_with_capstone)
{
    static const uint8_t starts[][3] = {
        {0x53},       {0x55},       {0x41},       {0x48, 0x83, 0xec}, {0x48, 0x89},
        {0x4d, 0x89}, {0x48, 0x8b}, {0x4f, 0x8b}, {0x66, 0x0f, 0xef}};
    for (size_t round = 0; round < 256 * sizeof starts / sizeof *starts; round++) {
        uint8_t code[16] = {0};
        memcpy(code, starts[round / 256], sizeof *starts);
        code[strlen((char *)code)] = (uint8_t)round;
        struct moved_code quick, slow;
        if (!arch_move_code(code, 6, 1 << 20, 1, 1 << 21, &slow, &(struct error){0}))
            continue;
        assert_true(arch_move_code(code, sizeof code, 1 << 20, 1, 1 << 21, &quick, &(struct error){0}));
        assert_int_equal(quick.taken, slow.taken);
        assert_memory_equal(quick.bytes, slow.bytes, slow.size);
    }
}

TEST(a_long_prologue_deepens_the_frame_past_the_jump_and_before_any_branch)
{
    /* These are three pushes; a push, a move and a sub; and a push, an xor, a load and a push. */
    assert_true(arch_starts_with_long_prologue(CODE("\x41\x57\x41\x56\x55\x31\xc0\xc3")));
    assert_true(arch_starts_with_long_prologue(CODE("\x55\x48\x89\xe5\x48\x83\xec\x10\xc3")));
    assert_true(arch_starts_with_long_prologue(CODE("\x55\x31\xc0\x48\x8b\x07\x53\x31\xc0\xc3")));
    /* These are a push and two moves; and a test, a branch and a push. */
    assert_false(arch_starts_with_long_prologue(CODE("\x53\x48\x89\xfb\x48\x89\xdf\x5b\x90\xc3")));
    assert_false(arch_starts_with_long_prologue(CODE("\x85\xff\x74\4\x41\x54\x41\x5c\xc3")));
}

RUN_TESTS(cmocka_unit_test(the_quick_decoding_of_prologues_agrees_with_capstone),
          cmocka_unit_test(a_long_prologue_deepens_the_frame_past_the_jump_and_before_any_branch),
          cmocka_unit_test(rip_relative_operands_keep_their_targets),
          cmocka_unit_test(branches_keep_their_targets),
          cmocka_unit_test(a_moved_call_pushes_the_original_return_address),
          cmocka_unit_test(a_short_body_may_borrow_only_padding),
          cmocka_unit_test(what_cannot_be_moved_is_refused), cmocka_unit_test(jumps_back_are_found),
          cmocka_unit_test(random_bytes_never_overrun_the_slot))
