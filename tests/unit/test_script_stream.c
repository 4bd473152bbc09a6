#include "tests/unit/unit.h"
#include "tracer/sample/script_stream.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    SCRIPT_SIZE = 20000,
};

static bool read_own_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    memcpy(bytes, (const void *)address, size);
    return true;
}

static bool names_any_script(const char *argument, const char *path)
{
    return argument && path;
}

static uint32_t position_of(const struct thread *thread)
{
    struct script_frame frame = {0};
    script_stream_locate(thread, (struct host_reader){read_own_memory, NULL}, &frame);
    return frame.bytes_read;
}

TEST(a_sample_during_a_refill_does_not_misplace_the_last_statement)
{
    FILE *script = tmpfile();
    assert_non_null(script);
    for (int i = 0; i < SCRIPT_SIZE / 10; i++)
        dprintf(fileno(script), "%9d\n", i);
    lseek(fileno(script), 0, SEEK_SET);

    struct host host = {.names_script = names_any_script};
    struct layout layout = {.host = &host};
    struct address_space space = {.layout = &layout};
    struct process process = {.space = &space};
    struct thread thread = {.tid = getpid(), .process = &process};
    space.script.stream = (struct script_stream){
        .was_sought = true, .stream = (remote_address)script, .descriptor = fileno(script), .path = "job.R"};

    do
        fgetc(script);
    while (script->_IO_read_ptr < script->_IO_read_end);
    assert_int_equal(position_of(&thread), script->_IO_read_end - script->_IO_read_base);

    /* glibc leaves the buffer like this while it waits for `read`. */
    script->_IO_read_ptr = script->_IO_read_end = script->_IO_read_base;
    position_of(&thread);

    while (fgetc(script) != EOF)
        continue;
    assert_int_equal(position_of(&thread), SCRIPT_SIZE);
    fclose(script);
}

RUN_TESTS(cmocka_unit_test(a_sample_during_a_refill_does_not_misplace_the_last_statement))
