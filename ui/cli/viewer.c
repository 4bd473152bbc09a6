#include "ui/cli/viewer.h"

#include "base/file.h"
#include "profile/query/run.h"
#include "profile/ranks/job.h"
#include "recording/playback.h"
#include "ui/cli/complain.h"
#include "ui/cli/guardian.h"
#include "ui/tui/tui.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    LOOK_INTERVAL_MS = 200
};

struct viewer {
    const struct options *options;
    struct playback *job;
    struct playback *task; /* This is the rank's own recording that was opened last, or NULL. */
    bool shows_task;
    uint64_t next_tick;
};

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

static struct model *open_task(void *context, const char *path, struct error *error)
{
    struct viewer *viewer = context;
    playback_close(&viewer->task);
    viewer->task = playback_open_task(path, &viewer->options->run.view, error);
    viewer->shows_task = viewer->task;
    return viewer->task ? playback_model(viewer->task) : NULL;
}

/* The view still has rows of the task's model, which therefore stays. */
static struct model *model_of_job(void *context)
{
    struct viewer *viewer = context;
    viewer->shows_task = false;
    return playback_model(viewer->job);
}

static void show_model(void *tui, struct model *model)
{
    tui_show_model(tui, model);
}

/* While a task is unfinished, its data gets older even with no news. */
static void follow(struct viewer *viewer, struct tui *tui)
{
    struct playback *shown = viewer->shows_task ? viewer->task : viewer->job;
    if (tui_holds_still(tui))
        return;
    bool has_news = playback_has_news(shown);
    uint64_t began = clock_now();
    struct job_facts job = query_job(playback_model(shown));
    if (has_news)
        playback_take_news(shown, show_model, tui);
    else if (began < viewer->next_tick || !(job.in_state[TASK_RUNNING] + job.in_state[TASK_SILENT]))
        return;
    tui_update(tui, false);
    viewer->next_tick = clock_now() + MAX(SECOND, 10 * (clock_now() - began));
}

static int be_view(struct host_fate *fate, void *context)
{
    (void)fate;
    struct viewer *viewer = context;
    static const int handled[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH, SIGTSTP};
    sigset_t wanted;
    sigemptyset(&wanted);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&wanted, handled[i]);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    AUTO_CLOSE int signals = signalfd(-1, &wanted, SFD_CLOEXEC);
    struct tui *tui = tui_new(playback_model(viewer->job));
    if (!tui)
        return EXIT_MEXTOP_FAILED;
    tui_allow_opening_tasks(tui, (struct job_hooks){viewer, open_task, model_of_job});
    tui_update(tui, false);
    bool follows = query_run(playback_model(viewer->job)).is_merged;
    for (bool stays = true; stays;) {
        struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), follows ? LOOK_INTERVAL_MS : -1);
        stays = !(sources[0].revents & (POLLHUP | POLLERR | POLLNVAL)) &&
                (!sources[0].revents || tui_read_keys(tui) == TUI_STAY) &&
                (!sources[1].revents || answer_signal(tui, signals));
        if (stays && follows)
            follow(viewer, tui);
    }
    tui_free(tui);
    playback_close(&viewer->task);
    playback_close(&viewer->job);
    return 0;
}

/* A job may still be in the queue. */
static void wait_for_first_recording(const char *folder)
{
    if (!playback_is_empty_folder(folder))
        return;
    struct error note;
    fail(&note, "waiting for the first recording in %s%s. Ctrl-C gives up", folder,
         access(folder, F_OK) == 0 ? "" : ", which does not exist yet");
    complain(&note);
    while (playback_is_empty_folder(folder))
        sleep(1);
}

int viewer_run(const struct options *options)
{
    struct error error;
    bool has_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && tui_is_possible(&error);
    if (has_terminal && options->recording_count == 1)
        wait_for_first_recording(*options->recordings);
    struct viewer viewer = {
        .options = options,
        .job = playback_open(options->recordings, options->recording_count, &options->run.view, &error)};
    if (!viewer.job)
        return give_up(&error);
    fail(&error, "the view needs a terminal that can move its cursor. For plain text, use mextop report %s",
         *options->recordings);
    int status = has_terminal ? guardian_run(&NO_CONSOLE, NULL, be_view, &viewer) : give_up(&error);
    playback_close(&viewer.job);
    return status;
}
