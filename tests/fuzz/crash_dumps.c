#include "tests/fuzz/fuzz.h"
#include "ui/report/dump_report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    nowhere = nowhere ?: fopen("/dev/null", "w");
    CLEANUP(crash_dump_done) struct crash_dump dump;
    if (crash_dump_parse(&dump, (const char *)data, size, &(struct error){0}))
        dump_report_write(&dump, NULL, 0, nowhere);
    return 0;
}
