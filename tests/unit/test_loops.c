/* Loops are found in real machine code, and described as their source would suggest. */
#include "tests/unit/unit.h"

#include "base/memory.h"
#include "symbols/loops.h"

#include <string.h>

/* Assembles a function at build time, between two labels. */
#define CODE(name, text) \
    extern const uint8_t name[], name##_end[]; \
    __asm__(".pushsection .rodata\n" #name ":\n" text "\n" #name "_end:\n.popsection")

CODE(axpy,
     "1: movsd (%rdi,%rax), %xmm1; mulsd %xmm0, %xmm1; addsd (%rsi,%rax), %xmm1; movsd %xmm1, (%rsi,%rax);"
     "add $8, %rax; cmp %rax, %rdx; jne 1b; ret");
CODE(dot,
     "1: movsd (%rdi,%rax), %xmm1; mulsd (%rsi,%rax), %xmm1; addsd %xmm1, %xmm0; movsd %xmm0, (%rcx,%rax);"
     "add $8, %rax; cmp %rax, %rdx; jne 1b; ret");
CODE(into_one_place,
     "1: movsd (%rdi,%rax), %xmm1; mulsd %xmm0, %xmm1; addsd (%rsi), %xmm1; movsd %xmm1, (%rsi);"
     "add $8, %rax; cmp %rax, %rdx; jne 1b; ret");
CODE(
    scatter,
    "1: movslq (%rcx,%rax,4), %r8; movsd (%rdi,%rax,8), %xmm1; mulsd %xmm0, %xmm1; addsd (%rsi,%r8,8), %xmm1;"
    "movsd %xmm1, (%rsi,%r8,8); inc %rax; cmp %rax, %rdx; jne 1b; ret");
CODE(packed, "1: mulpd %xmm1, %xmm0; divpd %xmm2, %xmm0; call *%rbx; dec %eax; jne 1b; ret");
CODE(wide, "1: vfmadd231pd (%rdi), %ymm1, %ymm0; vaddpd %ymm1, %ymm2, %ymm2; dec %eax; jne 1b; ret");
CODE(widest, "1: vfmadd231pd (%rdi), %zmm17, %zmm0; vdivps %zmm1, %zmm20, %zmm2{%k1}; dec %eax; jne 1b; ret");
CODE(nested, "1: idiv %ecx; 2: pause; dec %ebx; jne 2b; lock incl (%rdi); dec %eax; jne 1b; ret");
CODE(cold_return, "test %eax, %eax; je 2f; 1: addsd %xmm1, %xmm0; ret; 2: mulsd %xmm1, %xmm0; jmp 1b");

static struct loop loop_in(const uint8_t *start, const uint8_t *end, uint64_t offset)
{
    size_t size = (size_t)(end - start);
    struct machine_code code = {.range = {0x1000, 0x1000 + size},
                                .bytes = memcpy(memory_zeroed(size), start, size)};
    const struct loop *found = loops_around(&code, 0x1000 + offset);
    struct loop loop = found ? *found : (struct loop){0};
    machine_code_done(&code);
    return loop;
}

#define LOOP(name, offset) loop_in(name, name##_end, offset)

TEST(only_steps_that_need_nothing_from_the_last_are_independent)
{
    assert_true(LOOP(axpy, 0).has_independent_steps);
    assert_false(LOOP(dot, 0).has_independent_steps);
    assert_false(LOOP(into_one_place, 0).has_independent_steps);
    assert_false(LOOP(scatter, 0).has_independent_steps);
}

TEST(operations_are_counted_with_their_width)
{
    struct loop loop = LOOP(axpy, 0);
    assert_true(loop.instructions == 7 && loop.scalars == 2 && !loop.vectors && loop.uses_old_encoding);
    loop = LOOP(packed, 0);
    assert_true(loop.vectors == 2 && loop.vector_bits == 128 && loop.divisions == 1 && loop.calls == 1);
    loop = LOOP(wide, 0);
    assert_true(loop.vectors == 2 && loop.vector_bits == 256 && !loop.uses_old_encoding);
    loop = LOOP(widest, 0);
    assert_true(loop.instructions == 4 && loop.vectors == 2 && loop.vector_bits == 512 &&
                loop.divisions == 1);
}

TEST(the_innermost_loop_is_taken)
{
    assert_true(LOOP(nested, 2).instructions == 3 && LOOP(nested, 2).spins && !LOOP(nested, 2).atomics);
    assert_true(LOOP(nested, 0).divisions == 1 && LOOP(nested, 0).atomics == 1);
}

TEST(a_jump_back_from_code_that_was_moved_away_is_no_loop)
{
    assert_int_equal(LOOP(cold_return, 4).instructions, 0);
}

RUN_TESTS(cmocka_unit_test(only_steps_that_need_nothing_from_the_last_are_independent),
          cmocka_unit_test(operations_are_counted_with_their_width),
          cmocka_unit_test(the_innermost_loop_is_taken),
          cmocka_unit_test(a_jump_back_from_code_that_was_moved_away_is_no_loop))
