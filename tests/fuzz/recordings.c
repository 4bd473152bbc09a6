#include "recording/job_merge.h"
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
    if (opens)
        write_all_formats(&recording.model);

    /* A merge checks less of a file, and two copies of it make its sums overflow. */
    char copy[] = "recording-XXXXXX";
    AUTO_CLOSE int copy_fd = mkstemp(copy);
    file_write(copy_fd, data, size);
    CLEANUP(job_files_done) struct job_files job;
    job_files_init(&job, (char *[]){path, copy}, 2, &(struct error){0});
    const struct view_settings view = {0};
    CLEANUP(job_merge_free)
    struct merger *merger = job_merge(
        &job, (struct merge_request){&view, size && data[size - 1] % 2 ? 0 : SIZE_MAX, &NO_PROGRESS, NULL},
        &(struct error){0});
    unlink(path);
    unlink(copy);
    if (merger)
        write_all_formats(&merger->model);
    return 0;
}
