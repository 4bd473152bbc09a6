#include "ui/cli/doctor.h"

#include "base/clock.h"
#include "base/file.h"
#include "collect/gpu_files.h"
#include "symbols/hosts/hosts.h"
#include "symbols/libraries.h"
#include "symbols/symbolizer.h"
#include "tracer/discover/inspect.h"
#include "tracer/options.h"
#include "ui/report/json.h"
#include "ui/report/text_page.h"
#include "ui/tui/tui.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TEST_CALLS = 10
};

#define WORKS "ok    "
#define LIMITED "note  "
#define BROKEN "FAIL  "

__attribute__((format(printf, 2, 3))) static void say(const char *verdict, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const struct text_page page = text_page_for(stdout);
    text_page_prose(&page, verdict, "      ", text);
    fflush(stdout);
}

/* This is exported, so that --entry finds it in a stripped mextop. */
void mextop_test_function(void);

void mextop_test_function(void)
{
    void *volatile block = malloc(1);
    for (uint64_t end = clock_now() + 10 * MILLISECOND; clock_now() < end;) {
    }
    free(block);
}

void doctor_be_test_program(void)
{
    void (*volatile call)(void) = mextop_test_function;
    for (int i = 0; i < TEST_CALLS; i++)
        call();
    _exit(0);
}

/* Returns the JSON report of the test program, or NULL with mextop's complaint in `error`. */
static json_t *profile_test_program(const char *option, struct error *error)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    AUTO_CLOSE int output = file_create_in_memory("report"), complaints = file_create_in_memory("errors");
    pid_t child = program ? fork() : -1;
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        dup2(complaints, STDERR_FILENO);
        execl(program, program, "-bq", option, "-emextop_test_function", "--format=json", "-o-", "--",
              program, "doctor", DOCTOR_TEST_PROGRAM, NULL);
        _exit(EXIT_CANNOT_RUN);
    }
    int status = -1;
    if (child > 0)
        waitpid(child, &status, 0);
    char said[sizeof error->text] = "";
    if (pread(complaints, said, sizeof said - 1, 0) <= 0)
        snprintf(said, sizeof said, "%s",
                 program ? "a test program failed under mextop" : "/proc is not mounted");
    const char *cause = said + (text_starts_with(said, "mextop: ") ? strlen("mextop: ") : 0);
    fail(error, "%.*s", (int)strcspn(cause, "\n"), cause);
    return status == 0 && lseek(output, 0, SEEK_SET) == 0 ? json_loadfd(output, 0, NULL) : NULL;
}

static json_t *first_of(json_t *report, const char *list)
{
    return json_array_get(json_object_get(report, list), 0);
}

static const char *why_not_counted(json_t *report)
{
    json_t *entry = first_of(report, "entries");
    if (json_integer_value(json_object_get(entry, "calls")) == TEST_CALLS)
        return NULL;
    return json_string_value(json_object_get(entry, "reason") ?: first_of(report, "warnings"))
               ?: "the count was wrong";
}

static bool check_launching(void)
{
    struct error error;
    json_auto_t *report = profile_test_program("--gpu=off", &error);
    if (!report) {
        say(BROKEN, "Starting a host: %s", error.text);
        return false;
    }
    bool samples = json_integer_value(json_object_get(json_object_get(report, "samples"), "in_scope"));
    say(samples ? WORKS : BROKEN,
        samples ? "Starting a host and sampling it." : "A busy test program gave no samples.");
    const char *reason = why_not_counted(report);
    say(reason ? BROKEN : WORKS, reason ? "Counting calls: %s." : "Counting calls.", reason);
    json_auto_t *with_heap = reason ? NULL : profile_test_program("--heap", &error);
    reason = reason ? "they need counted calls" : with_heap ? why_not_counted(with_heap) : error.text;
    say(reason ? LIMITED : WORKS, reason ? "No --heap or --callers: %s." : "--heap and --callers.", reason);
    return samples;
}

static void check_hosts(void)
{
    AUTO_FREE char *programs = hosts_list_programs();
    bool any = false;
    for (const struct host *const *host = hosts; *host; host++) {
        AUTO_FREE char *folders = text_copy(getenv("PATH") ?: "");
        char *rest = folders;
        for (const char *folder; (folder = strsep(&rest, ":"));) {
            AUTO_FREE char *path = text_format("%s/%s", folder, (*host)->program);
            if (access(path, X_OK) == 0) {
                say(WORKS, "Found %s.", path);
                any = true;
                break;
            }
        }
    }
    if (!any)
        say(LIMITED, "No %s is on PATH. Load its module, or give its whole path after --.", programs);
}

static void check_gpu(void)
{
    AUTO_FREE char *agent = gpu_files_find_agent(), *cuptis = gpu_files_list_cuptis(NULL);
    const char *cupti = strchr(cuptis, '/');
    if (!gpu_files_has_driver())
        say(LIMITED, "No GPU tracing: this machine has no NVIDIA driver.");
    else if (!agent)
        say(LIMITED, "No GPU tracing: set TMPDIR to a folder that code may be loaded from.");
    else if (!cupti)
        say(LIMITED, "No CUPTI was found for GPU tracing. It comes with the CUDA toolkit, or with `conda "
                     "install cuda-cupti`; name it with --cupti.");
    else
        say(WORKS, "GPU tracing would use %.*s.", (int)strcspn(cupti, "\n"), cupti);
}

struct inventory {
    const struct host *host;
    size_t extensions, installed; /* Python has hundreds of the second kind, which nobody rebuilds. */
};

static void check_module(const char *path, struct image *image, const struct module_role *role, void *context)
{
    struct inventory *inventory = context;
    inventory->host = host_preferred(inventory->host, role->host);
    if (role->is_part_of_host ||
        (!role->entry_count && !role->is_extension && !hosts_recognise(NAME_OF_PACKAGE_LIBRARY, path)))
        return;
    inventory->extensions++;
    if (library_path_among_packages(path)) {
        inventory->installed++;
        return;
    }
    CLEANUP(string_pool_done) struct string_pool strings;
    string_pool_init(&strings);
    struct symbolizer *symbolizer = symbolizer_open(fcntl(image->fd, F_DUPFD_CLOEXEC, 0), "", path, &strings);
    bool has_lines = symbolizer_unit_source(symbolizer, 0);
    say(has_lines ? WORKS : LIMITED,
        has_lines ? "%s has source lines." : "%s has no source lines. Rebuild it with -g, and load it again.",
        path);
    symbolizer_close(symbolizer);
}

static bool check_process(pid_t pid)
{
    struct error error;
    if (!inspect_can_attach_to(pid, &error)) {
        say(BROKEN, "Attaching: %s.", error.text);
        return false;
    }
    say(WORKS, "Attaching to process %d.", pid);
    struct inventory inventory = {0};
    inspect_visit_modules(pid, check_module, &inventory);
    if (inventory.installed)
        say(WORKS, "%zu of its extensions %s from installed packages.", inventory.installed,
            inventory.installed == 1 ? "comes" : "come");
    AUTO_FREE char *titles = hosts_list_titles();
    if (!inventory.host)
        say(LIMITED, "It is not %s. mextop looks for those among its children, or else profiles it whole.",
            titles);
    else
        say(inventory.extensions ? WORKS : LIMITED, "It is %s%s.", inventory.host->title,
            inventory.extensions ? "" : ", and has loaded no extension yet");
    return true;
}

int doctor_run(pid_t pid)
{
    struct error error;
    signal(SIGCHLD, SIG_DFL);
    bool works = check_launching();
    if (pid)
        works = check_process(pid);
    else if (inspect_can_attach(&error))
        say(WORKS, "Attaching with -p.");
    else
        say(LIMITED, "No attaching with -p: %s.", error.text);
    if (!isatty(STDOUT_FILENO))
        say(LIMITED, "This is no terminal, so mextop would print a report instead of the live view.");
    else if (tui_is_possible(&error))
        say(WORKS, "The live view.");
    else
        say(LIMITED, "No live view: %s.", error.text);
    check_hosts();
    check_gpu();
    return works ? 0 : EXIT_MEXTOP_FAILED;
}
