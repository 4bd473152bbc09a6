#include "ui/cli/replay.h"

#include "base/file.h"
#include "base/progress.h"
#include "recording/playback.h"
#include "ui/cli/complain.h"
#include "ui/cli/guardian.h"
#include "ui/report/diff_report.h"
#include "ui/tui/tui.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int give_up(const struct error *error)
{
    complain(error);
    return EXIT_MEXTOP_FAILED;
}

static struct playback *load(const struct options *options, const char *path, struct error *error)
{
    signal(SIGXFSZ, SIG_IGN); /* The write that would cause it fails instead. */
    return playback_open(path, &options->run.view, error);
}

/* Returns false once it is time to leave. */
static bool answer_signal(struct tui *tui, int signals)
{
    struct signalfd_siginfo received;
    if (read(signals, &received, sizeof received) <= 0)
        return true;
    if (received.ssi_signo == SIGTSTP)
        tui_suspend(tui);
    else if (received.ssi_signo == SIGWINCH)
        tui_resize(tui);
    return received.ssi_signo == SIGTSTP || received.ssi_signo == SIGWINCH;
}

static int be_view(struct host_fate *fate, void *model)
{
    (void)fate;
    static const int handled[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH, SIGTSTP};
    sigset_t wanted;
    sigemptyset(&wanted);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&wanted, handled[i]);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    AUTO_CLOSE int signals = signalfd(-1, &wanted, SFD_CLOEXEC);
    struct tui *tui = tui_new(model);
    if (!tui)
        return EXIT_MEXTOP_FAILED;
    tui_update(tui, false);
    for (bool stays = true; stays;) {
        struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), -1);
        stays = !(sources[0].revents & (POLLHUP | POLLERR | POLLNVAL)) &&
                (!sources[0].revents || tui_read_keys(tui) == TUI_STAY) &&
                (!sources[1].revents || answer_signal(tui, signals));
    }
    tui_free(tui);
    return 0;
}

int replay_view(const struct options *options)
{
    struct error error;
    CLEANUP(playback_close) struct playback *recording = load(options, *options->recordings, &error);
    if (!recording)
        return give_up(&error);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !tui_is_possible(&error)) {
        fail(&error,
             "the view needs a terminal that can move its cursor. For plain text, use mextop report %s",
             *options->recordings);
        return give_up(&error);
    }
    return guardian_run(&NO_CONSOLE, NULL, be_view, playback_model(recording));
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
    CLEANUP(playback_close) struct playback *recording = load(options, *options->recordings, &error);
    if (!recording)
        return give_up(&error);
    CLEANUP(report_done) struct report report;
    report_init(&report, playback_model(recording));
    if (!options->output_count && !options->quiet)
        report_write_text(&report, stdout);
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
    CLEANUP(playback_close) struct playback *before = load(options, options->recordings[0], &error);
    if (!before)
        return give_up(&error);
    CLEANUP(playback_close) struct playback *after = load(options, options->recordings[1], &error);
    if (!after)
        return give_up(&error);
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
