#include "ui/cli/replay.h"

#include "base/progress.h"
#include "recording/playback.h"
#include "ui/cli/complain.h"
#include "ui/report/diff_report.h"

#include <errno.h>
#include <string.h>

static void tell_notes(const struct playback *playback)
{
    struct error note;
    for (size_t i = 0; playback_note(playback, i); i++) {
        fail(&note, "%s", playback_note(playback, i));
        complain(&note);
    }
}

static int finish_standard_output(void)
{
    struct error error;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    fail(&error, "cannot write to standard output: %s", strerror(errno));
    return give_up(&error);
}

int replay_report(const struct options *options)
{
    struct error error;
    CLEANUP(playback_close)
    struct playback *recording =
        playback_open(options->recordings, options->recording_count, &options->run.view, &error);
    if (!recording)
        return give_up(&error);
    CLEANUP(report_done) struct report report;
    report_init(&report, playback_model(recording));
    if (!options->output_count && !options->quiet)
        report_write_text(&report, stdout);
    else
        tell_notes(recording);
    int status = finish_standard_output();
    for (struct output *output = options->outputs; output < options->outputs + options->output_count;
         output++) {
        struct progress progress = progress_begin("writing", output->path);
        if (report_is_large(&report) && !output_is_a_stream(output))
            progress_show_now(&progress);
        bool is_written = output_write(output, &report, &error);
        progress_done(&progress);
        complain_if_diverted(output);
        status = is_written ? status : give_up(&error);
    }
    for (size_t i = 0; i < options->fail_on_count; i++)
        status = status ?: notes_have_finding(&report.notes, options->fail_on[i]) ? EXIT_FINDING : 0;
    return status;
}

static bool write_comparison(struct output *output, const struct comparison *comparison, struct error *error)
{
    AUTO_FREE char *content = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&content, &size);
    if (stream)
        (output->format->write == report_write_json ? comparison_write_json
                                                    : comparison_write_text)(comparison, stream);
    if (!stream || fclose(stream) != 0)
        return fail(error, "cannot write %s: %s", output->path, strerror(errno));
    bool is_written = output_replace(output, content, size, error);
    complain_if_diverted(output);
    return is_written;
}

int replay_diff(const struct options *options)
{
    struct error error;
    CLEANUP(playback_close)
    struct playback *before = playback_open(options->recordings, 1, &options->run.view, &error);
    if (!before)
        return give_up(&error);
    CLEANUP(playback_close)
    struct playback *after = playback_open(options->recordings + 1, 1, &options->run.view, &error);
    if (!after)
        return give_up(&error);
    tell_notes(before);
    tell_notes(after);
    CLEANUP(report_done) struct report earlier;
    CLEANUP(report_done) struct report later;
    report_init(&earlier, playback_model(before));
    report_init(&later, playback_model(after));
    const struct comparison comparison = {{options->recordings[0], options->recordings[1]},
                                          {&earlier, &later}};
    if (!options->output_count)
        comparison_write_text(&comparison, stdout);
    int status = finish_standard_output();
    for (size_t i = 0; i < options->output_count; i++)
        status = write_comparison(&options->outputs[i], &comparison, &error) ? status : give_up(&error);
    return status;
}
