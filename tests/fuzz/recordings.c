#include "recording/recording.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = "recording-XXXXXX";
    AUTO_CLOSE int fd = mkstemp(path);
    file_write(fd, data, size);
    CLEANUP(recording_done) struct recording recording;
    bool opens = recording_init(&recording, path, &(struct view_settings){0}, &(struct error){0});
    unlink(path);
    if (opens)
        write_all_formats(&recording.model);
    return 0;
}
