#include "ui/cli/options.h"

#include "base/clock.h"
#include "base/memory.h"
#include "ui/wording.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_RATE_HZ = 500,
    HIGHEST_RATE_HZ = 10000
};
enum {
    OPTION_ALL = 256,
    OPTION_FORMAT,
    OPTION_PROBES,
    OPTION_HEAP,
    OPTION_CHECK,
    OPTION_CALLERS,
    OPTION_GPU,
    OPTION_CUPTI,
    OPTION_SOURCE_DIR,
    OPTION_OWN,
    OPTION_LIBRARY,
    OPTION_UNFOLD,
    OPTION_FAIL_ON,
    OPTION_JOB
};

static const char usage_before_output[] =
    "Usage: mextop [options] -- COMMAND [ARG...]  start a host and profile it\n"
    "       mextop [options] -p PID               attach; leave it running afterwards\n"
    "       mextop view FILE...                   open recordings, or a job's folder\n"
    "       mextop report FILE... [-o OUT]...     print their report, or convert them\n"
    "       mextop diff BEFORE AFTER [-o OUT]     compare two recordings or folders\n"
    "       mextop explain DUMP                   find the lines of a MATLAB crash\n"
    "       mextop doctor [-p PID]                say what works here and what to fix\n"
    "       mextop allow -- COMMAND [ARG...]      run it so that -p is not forbidden\n"
    "\n"
    "Shows where a job's time goes: the lines of its script, and the native code\n"
    "beneath them. The host is MATLAB, Octave, R, Python or any other program.\n"
    "\n"
    "  -p, --pid PID           attach to a host that is already running\n"
    "  -b, --batch             no live view; print a report to stderr at the end\n";

static const char usage_after_output[] =
    "      --format NAME       the format of every -o, whatever its name\n"
    "      --job FOLDER        record one task of a cluster job there, quietly\n"
    "  -q, --quiet             no text report\n"
    "  -F, --rate HZ           samples a second for each running thread (500,\n"
    "                          then 100 once there are enough); 0 counts calls only\n"
    "  -d, --duration SECONDS  stop profiling after this time; the host runs on\n"
    "  -m, --module GLOB       watch only modules with this name or path; repeatable\n"
    "  -e, --entry SYMBOL      also count and time this function's calls; repeatable\n"
    "      --all               profile the host's own code too\n"
    "      --probes KIND       how calls are counted: auto, trap or off\n"
    "      --heap              track allocations, and look for leaks\n"
    "      --check             --heap, plus memory errors and misuse of the host API\n"
    "      --callers           record argument sizes, and in MATLAB script lines\n"
    "      --gpu auto|on|off   trace CUDA: auto when launching, on also with -p\n"
    "      --cupti PATH        the libcupti to trace it with\n"
    "      --source-dir DIR    where else to look for source; repeatable\n"
    "      --own GLOB          these sources or modules are yours; repeatable\n"
    "      --library GLOB      these are not yours; repeatable\n"
    "      --unfold            list the functions inside libraries too\n"
    "      --fail-on ID        exit 124 if that finding is made; repeatable\n"
    "  -h, --help              this text; `man mextop` has more\n"
    "  -V, --version           the version\n";

void options_print_usage(FILE *stream)
{
    enum {
        LABEL_WIDTH = 26,
        TEXT_WIDTH = 80 - LABEL_WIDTH
    };
    AUTO_FREE char *endings = formats_list(LIST_ENDINGS_WITH_REMARKS);
    AUTO_FREE char *text = text_format("repeatable; by its name: %s", endings);
    fputs(usage_before_output, stream);
    for (const char *rest = text, *label = "  -o, --output FILE"; *rest; label = "") {
        AUTO_FREE char *line = word_wrap(&rest, TEXT_WIDTH);
        fprintf(stream, "%-*s%s\n", LABEL_WIDTH, label, line);
    }
    fputs(usage_after_output, stream);
}

static const struct option long_options[] = {
    {"pid", required_argument, NULL, 'p'},
    {"batch", no_argument, NULL, 'b'},
    {"output", required_argument, NULL, 'o'},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"job", required_argument, NULL, OPTION_JOB},
    {"quiet", no_argument, NULL, 'q'},
    {"rate", required_argument, NULL, 'F'},
    {"duration", required_argument, NULL, 'd'},
    {"module", required_argument, NULL, 'm'},
    {"entry", required_argument, NULL, 'e'},
    {"all", no_argument, NULL, OPTION_ALL},
    {"probes", required_argument, NULL, OPTION_PROBES},
    {"heap", no_argument, NULL, OPTION_HEAP},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"callers", no_argument, NULL, OPTION_CALLERS},
    {"gpu", required_argument, NULL, OPTION_GPU},
    {"cupti", required_argument, NULL, OPTION_CUPTI},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
    {"own", required_argument, NULL, OPTION_OWN},
    {"library", required_argument, NULL, OPTION_LIBRARY},
    {"unfold", no_argument, NULL, OPTION_UNFOLD},
    {"fail-on", required_argument, NULL, OPTION_FAIL_ON},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static bool parse_whole_number(const char *text, long lowest, long highest, long *number)
{
    char *end;
    errno = 0;
    *number = strtol(text, &end, 10);
    return end != text && !*end && !errno && *number >= lowest && *number <= highest;
}

static bool parse_duration(const char *text, uint64_t *ns, struct error *error)
{
    AUTO_FREE char *with_point = text_copy(text);
    char *comma = strchr(with_point, ','), *end;
    /* "1,500" could be either of two numbers. */
    if (comma && strlen(comma + 1) != 3)
        *comma = '.';
    double seconds = strtod(with_point, &end);
    if (end == with_point || *end || !(seconds >= 1e-3 && seconds <= 1e9))
        return fail(error, "--duration takes a positive number of seconds, such as 10 or 2.5, not '%s'",
                    text);
    *ns = (uint64_t)(seconds * (double)SECOND);
    return true;
}

static bool parse_probes(const char *text, enum probe_kind *probes, struct error *error)
{
    if (strcmp(text, "auto") == 0)
        *probes = PROBE_JUMP;
    else if (strcmp(text, "trap") == 0)
        *probes = PROBE_TRAP;
    else if (strcmp(text, "off") == 0)
        *probes = PROBE_NONE;
    else
        return fail(error, "--probes takes auto, trap or off, not '%s'", text);
    return true;
}

static bool parse_gpu(const char *text, enum gpu_mode *mode, struct error *error)
{
    *mode = strcmp(text, "on") == 0 ? GPU_MODE_ON : strcmp(text, "off") == 0 ? GPU_MODE_OFF : GPU_MODE_AUTO;
    return *mode || strcmp(text, "auto") == 0 || fail(error, "--gpu takes auto, on or off, not '%s'", text);
}

/* A missing file is reported only if CUDA starts, like any other reason for no GPU data. */
static bool parse_cupti(const char *text, char **path, struct error *error)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    free(*path);
    *path = *text == '/' ? text_copy(text) : text_format("%s/%s", here ?: "", text);
    return (*text && !strchr(*path, '\n') && strlen(*path) < PATH_MAX) ||
           fail(error, "--cupti takes the path of a libcupti.so");
}

/* The shell completes a folder's name as "./external/", but the paths that are matched have neither end. */
static bool add_owner_pattern(struct view_settings *view, char *glob, bool is_own, struct error *error)
{
    for (size_t length = strlen(glob); length > 1 && glob[length - 1] == '/';)
        glob[--length] = '\0';
    while (text_starts_with(glob, "./") || text_starts_with(glob, "../"))
        glob = strchr(glob, '/') + 1;
    *APPEND(view->owner_patterns, view->owner_pattern_count) = (struct owner_pattern){glob, is_own};
    return *glob || fail(error, "--%s takes a pattern for source files or modules, such as 'src/*'",
                         is_own ? "own" : "library");
}

static bool take_job_folder(struct options *options, const char *path, struct error *error)
{
    options->job_folder = path;
    options->batch = options->quiet = true;
    return *path || fail(error, "--job takes the path of a folder");
}

static bool apply_option(struct options *options, int option, char *value, struct error *error)
{
    long number;
    switch (option) {
    case 'p':
        if (options->tracer.pid || !parse_whole_number(value, 1, INT_MAX, &number))
            return fail(error, "-p takes one process id, not '%s'. `pgrep -a octave` lists some", value);
        options->tracer.pid = (pid_t)number;
        break;
    case 'F':
        if (!parse_whole_number(value, 0, HIGHEST_RATE_HZ, &number))
            return fail(error, "--rate takes a whole number from 0 to %d, not '%s'", HIGHEST_RATE_HZ, value);
        options->run.rate_hz = (unsigned)number;
        options->tracer.is_rate_adaptive = false;
        break;
    case 'd':
        return parse_duration(value, &options->tracer.duration_ns, error);
    case OPTION_PROBES:
        return parse_probes(value, &options->tracer.probes, error);
    case OPTION_GPU:
        return parse_gpu(value, &options->gpu, error);
    case OPTION_CUPTI:
        return parse_cupti(value, &options->cupti, error);
    case OPTION_FAIL_ON:
        *APPEND(options->fail_on, options->fail_on_count) = value;
        return notes_is_finding_id(value) ||
               fail(error, "--fail-on does not know the finding '%s'. `man mextop` lists them", value);
    case 'o':
        APPEND(options->outputs, options->output_count)->path = value;
        break;
    case 'm':
        *APPEND(options->run.module_patterns, options->run.module_pattern_count) = value;
        break;
    case 'e':
        *APPEND(options->run.entry_names, options->run.entry_name_count) = value;
        return *value || fail(error, "--entry takes the name of a function");
    case OPTION_SOURCE_DIR:
        *APPEND(options->run.view.source_folders, options->run.view.source_folder_count) = value;
        break;
    case OPTION_OWN:
    case OPTION_LIBRARY:
        return add_owner_pattern(&options->run.view, value, option == OPTION_OWN, error);
    case OPTION_UNFOLD:
        options->run.view.unfold = true;
        break;
    case OPTION_JOB:
        return take_job_folder(options, value, error);
    case 'b':
        options->batch = true;
        break;
    case 'q':
        options->quiet = true;
        break;
    case OPTION_ALL:
        options->run.all = true;
        break;
    case OPTION_CHECK:
        options->run.check = options->run.heap = true;
        break;
    case OPTION_HEAP:
    case OPTION_CALLERS:
        *(option == OPTION_HEAP ? &options->run.heap : &options->run.callers) = true;
        break;
    default:
        options->action = option == 'V' ? ACTION_VERSION : ACTION_HELP;
    }
    return true;
}

static bool reject_option(int verdict, const char *word, struct error *error)
{
    char letter[] = {'-', (char)optopt, '\0'};
    const char *name =
        text_starts_with(word, "--") && (!optopt || verdict == ':' || strchr(word, '=')) ? word : letter;
    if (verdict == ':')
        return fail(error, "%s needs a value. See mextop --help", name);
    return fail(error, "unknown option %s. See mextop --help; the host's own options go after -- COMMAND",
                name);
}

static bool take_target(struct options *options, char **rest, struct error *error)
{
    if (*rest && strcmp(rest[-1], "--") != 0 && text_ends_with(*rest, ".mextop"))
        return fail(error, "to open a recording, use mextop view %s", *rest);
    if (*rest && strcmp(rest[-1], "--") != 0)
        return fail(error, "unexpected '%s'. To start a host, put -- before its command: mextop -- %s ...",
                    *rest, *rest);
    if (*rest && options->tracer.pid)
        return fail(error, "give either -p PID or a command, not both");
    if (!*rest && !options->tracer.pid)
        return fail(error, "nothing to profile. Use mextop -- COMMAND, or mextop -p PID; see mextop --help");
    options->tracer.command = options->run.command = *rest ? rest : NULL;
    return true;
}

static const struct {
    const char *name;
    int action, fewest_files, most_files;
    const char *files, *usage;
} commands[] = {
    {"view", ACTION_VIEW, 1, INT_MAX, "one recording, several, or a folder of them", "FILE..."},
    {"report", ACTION_REPORT, 1, INT_MAX, "one recording, several, or a folder of them",
     "FILE... [-o OUT]..."},
    {"diff", ACTION_DIFF, 2, 2, "two recordings, or two folders of them", "BEFORE AFTER [-o OUT]"},
    {"explain", ACTION_EXPLAIN, 1, 1, "one crash dump, or - for standard input", "DUMP"},
    {"doctor", ACTION_DOCTOR, 0, 0, "no file", "[-p PID]"}};

static bool applies(int option, int action)
{
    bool writes = option == 'o' || option == OPTION_FORMAT;
    if (action == ACTION_DOCTOR)
        return option == 'p' || option == 'h' || option == 'V';
    if (action == ACTION_EXPLAIN)
        return option == OPTION_SOURCE_DIR || option == 'h' || option == 'V';
    return action == ACTION_PROFILE || option == 'h' || option == 'V' || option == OPTION_OWN ||
           option == OPTION_LIBRARY || option == OPTION_UNFOLD ||
           (option == OPTION_SOURCE_DIR && action != ACTION_DIFF) || (writes && action != ACTION_VIEW) ||
           ((option == OPTION_FAIL_ON || option == 'q') && action == ACTION_REPORT);
}

/* A host's own options must not be taken for ours, while a recording's name may come first. */
static bool take_options(struct options *options, int count, char **arguments, const char **format,
                         struct error *error)
{
    int action = options->action;
    const char *letters = "+:p:bo:qF:d:m:e:hV";
    for (int option; (option = getopt_long(count, arguments, letters + (action != ACTION_PROFILE),
                                           long_options, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return reject_option(option, arguments[optind - 1], error);
        const struct option *known = long_options;
        while (known->val != option)
            known++;
        if (!applies(option, action))
            return fail(error, "--%s does not apply to `mextop %s`. See mextop --help", known->name,
                        arguments[0]);
        if (option == OPTION_FORMAT)
            *format = optarg;
        else if (!apply_option(options, option, optarg, error))
            return false;
    }
    return true;
}

static bool prepare_outputs(struct options *options, const char *format, struct error *error)
{
    bool profiles = options->action == ACTION_PROFILE;
    if (format && !options->output_count && profiles)
        return fail(error, "--format needs -o FILE; `-o -` is standard output");
    if (format && !options->output_count)
        APPEND(options->outputs, options->output_count)->path = "-";
    for (struct output *output = options->outputs; output < options->outputs + options->output_count;
         output++) {
        if (!output_prepare(output,
                            format
                                ?: !profiles && strcmp(output->path, "-") == 0 ? "text"
                                                                               : NULL,
                            error) &&
            (!output->format || options->action != ACTION_REPORT))
            return false; /* A report writes the other outputs first, and then complains. */
        if (options->action == ACTION_DIFF && output->format->write != report_write_text &&
            output->format->write != report_write_json)
            return fail(error, "a diff is text or JSON, so %s should end in .txt or .json", output->path);
        for (const struct output *earlier = options->outputs; earlier < output; earlier++)
            if (strcmp(earlier->path, output->path) == 0 && !output_is_a_stream(output))
                return fail(error, "%s is given twice. Give each -o a file of its own", output->path);
    }
    return true;
}

static bool take_profiling(struct options *options, char **rest, struct error *error)
{
    if (!take_target(options, rest, error))
        return false;
    if (!options->run.rate_hz && options->tracer.probes == PROBE_NONE)
        return fail(error, "-F 0 with --probes off would measure nothing. Leave one of them out");
    if (options->gpu == GPU_MODE_ON && options->tracer.pid && options->tracer.probes != PROBE_JUMP)
        return fail(error, "--gpu on with -p loads its agent through the default probes. Leave --probes out");
    if ((options->run.heap || options->run.callers) && options->tracer.probes != PROBE_JUMP)
        return fail(error, "%s needs the call agent. Leave --probes out",
                    options->run.check  ? "--check"
                    : options->run.heap ? "--heap"
                                        : "--callers");
    for (size_t i = 0; i < options->fail_on_count; i++) {
        const char *id = options->fail_on[i];
        if (notes_need_of_finding(id) == NEEDS_HEAP && !options->run.heap)
            return fail(error, "--fail-on %s could never fail without --heap. Add that", id);
        if (notes_need_of_finding(id) == NEEDS_CHECK && !options->run.check)
            return fail(error, "--fail-on %s could never fail without --check. Add that", id);
        if (notes_need_true_times(notes_need_of_finding(id)) && options->run.check)
            return fail(error, "--fail-on %s could never fail with --check, which gives no advice on speed",
                        id);
        if ((notes_need_of_finding(id) == NEEDS_SAMPLES || notes_need_of_finding(id) == NEEDS_TRUE_SHARES) &&
            !options->run.rate_hz)
            return fail(error, "--fail-on %s could never fail without samples. Leave -F 0 out", id);
    }
    options->tracer.rate_hz = options->run.rate_hz;
    options->tracer.entry_names = options->run.entry_names;
    options->tracer.entry_name_count = options->run.entry_name_count;
    options->tracer.heap = options->run.heap;
    options->tracer.check = options->run.check;
    options->tracer.callers = options->run.callers;
    options->tracer.whole_stacks = options->run.all;
    options->tracer.module_patterns = options->run.module_patterns;
    options->tracer.module_pattern_count = options->run.module_pattern_count;
    return true;
}

bool options_parse(struct options *options, int count, char **arguments, struct error *error)
{
    *options = (struct options){.run.rate_hz = DEFAULT_RATE_HZ,
                                .tracer = {.probes = PROBE_JUMP, .is_rate_adaptive = true}};
    if (count > 1 && strcmp(arguments[1], "allow") == 0) {
        options->action = ACTION_HELP;
        if (count > 2 && text_matches(arguments[2], "@(-h|--help)"))
            return true;
        options->action = ACTION_ALLOW;
        options->run.command = arguments + 3;
        return (count > 3 && strcmp(arguments[2], "--") == 0) ||
               fail(error, "allow takes a command and no options: mextop allow -- COMMAND [ARG...]");
    }
    size_t command = 0;
    while (command < COUNT_OF(commands) && (count < 2 || strcmp(arguments[1], commands[command].name) != 0))
        command++;
    if (command < COUNT_OF(commands)) {
        options->action = commands[command].action;
        arguments++, count--;
    }
    const char *format = NULL;
    if (!take_options(options, count, arguments, &format, error))
        return false;
    if (options->action == ACTION_HELP || options->action == ACTION_VERSION)
        return true;
    options->recordings = arguments + optind;
    options->recording_count = (size_t)(count - optind);
    if (command < COUNT_OF(commands) &&
        (count - optind < commands[command].fewest_files || count - optind > commands[command].most_files))
        return fail(error, "%s takes %s: mextop %s %s", *arguments, commands[command].files, *arguments,
                    commands[command].usage);
    return (command < COUNT_OF(commands) || take_profiling(options, arguments + optind, error)) &&
           prepare_outputs(options, format, error);
}

void options_done(struct options *options)
{
    for (size_t i = 0; i < options->output_count; i++)
        output_done(&options->outputs[i]);
    free(options->outputs);
    free(options->fail_on);
    free(options->cupti);
    free(options->run.module_patterns);
    free(options->run.entry_names);
    free(options->run.view.source_folders);
    free(options->run.view.owner_patterns);
}
