#include "collect/gpu_files.h"

#include "base/file.h"
#include "base/text.h"
#include "wire/gpu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OLDEST_CUDA = 11,
    NEWEST_CUDA = 13,
    LONGEST_LIST = 6000
};

/* The driver says nothing if it cannot load the agent, as from a folder that is mounted noexec. */
static bool is_usable(const char *path)
{
    size_t size, wanted = (size_t)(gpu_agent_image_end - gpu_agent_image);
    AUTO_FREE char *content = file_read_whole(path, &size);
    void *library = content && size == wanted && memcmp(content, gpu_agent_image, size) == 0
                        ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
                        : NULL;
    return library && dlsym(library, "InitializeInjection");
}

static char *copy_into(const char *parent)
{
    size_t size = (size_t)(gpu_agent_image_end - gpu_agent_image);
    AUTO_FREE char *folder = text_format("%s/mextop-%u", parent, geteuid());
    struct stat status;
    mkdir(folder, 0700);
    if (*parent != '/' || lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid() || status.st_mode & 022)
        return NULL;
    AUTO_FREE char *path =
        text_format("%s/gpu-%016" PRIx64 ".so", folder, table_hash(gpu_agent_image, size, 0));
    if (!is_usable(path)) {
        AUTO_FREE char *draft = text_format("%s/draft-XXXXXX", folder);
        AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
        if (fd < 0 || !file_write(fd, gpu_agent_image, size) || rename(draft, path) != 0)
            unlink(draft);
    }
    return is_usable(path) ? text_copy(path) : NULL;
}

char *gpu_files_find_agent(void)
{
    static const char *const beside_program[] = {"mextop-gpu.so", "../lib/mextop/mextop-gpu.so"};
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *folder = text_folder(program ?: "/");
    for (size_t i = 0; i < COUNT_OF(beside_program); i++) {
        AUTO_FREE char *path = text_format("%s/%s", folder, beside_program[i]);
        if (is_usable(path))
            return realpath(path, NULL);
    }
    AUTO_FREE char *cache = text_format("%s/.cache", getenv("HOME") ?: ".");
    const char *parents[] = {getenv("TMPDIR") ?: "/tmp", cache, "/var/tmp"};
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(parents) && !found; i++)
        found = copy_into(parents[i]);
    return found;
}

bool gpu_files_has_driver(void)
{
    return access("/proc/driver/nvidia/version", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0 ||
           access("/dev/dxg", F_OK) == 0;
}

/* CUPTI 13 has dropped Volta and older, though their last driver has not. */
static bool has_old_gpu(void)
{
    glob_t files;
    bool found = false;
    glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        AUTO_FREE char *text = file_read_whole(files.gl_pathv[i], NULL);
        found |= text && fnmatch("*@(V100|P100|GTX @([79]|10)|TITAN [VX]|Quadro [KMP]|Tesla [KMP])*",
                                 strsep(&(char *){text}, "\n"), FNM_EXTMATCH) == 0;
    }
    globfree(&files);
    return found;
}

static int newest_cuda_that_fits(void)
{
    AUTO_FREE char *text = file_read_whole("/proc/driver/nvidia/version", NULL);
    long driver = 0;
    for (char *at = text, *end; at && !driver && (at = strchr(at, ' ')); at++) {
        long number = strtol(at, &end, 10);
        driver = *end == '.' && number >= 300 ? number : 0;
    }
    return driver && driver < 525 ? 11 : (driver && driver < 580) || has_old_gpu() ? 12 : NEWEST_CUDA;
}

static void add_line(char **list, const char *line)
{
    AUTO_FREE char *shorter = *list;
    *list = strlen(shorter) + strlen(line) < LONGEST_LIST ? text_format("%s%s\n", shorter, line)
                                                          : text_copy(shorter);
}

static void add_matches(char **list, const char *folder, const char *below, int cuda)
{
    if (!folder || *folder != '/')
        return;
    AUTO_FREE char *pattern = text_format("%s%s/libcupti.so.%d*", folder, below, cuda);
    glob_t files;
    glob(pattern, GLOB_BRACE, NULL, &files);
    for (size_t i = files.gl_pathc; i-- > 0;) /* The newest comes first. */
        add_line(list, files.gl_pathv[i]);
    globfree(&files);
}

/* Lists whole paths, since a host such as MATLAB rewrites LD_LIBRARY_PATH. The bare name comes last, for the
 * loader's cache. */
static void add_version(char **list, int cuda)
{
    static const char in_toolkit[] = "/{extras/CUPTI/lib64,lib64,lib,targets/*/lib}";
    static const char in_python[] = "/{lib,lib/python3*/site-packages/nvidia/{cuda_cupti,cu13}/lib}";
    AUTO_FREE char *loader_path = text_copy(getenv("LD_LIBRARY_PATH") ?: "");
    char *rest = loader_path;
    for (const char *folder; (folder = strsep(&rest, ":"));)
        add_matches(list, folder, "{,/../extras/CUPTI/lib64}", cuda);
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CUDA_ROOT"),
                              "/usr/local/cuda*", "/opt/cuda*"};
    for (size_t i = 0; i < COUNT_OF(toolkits); i++)
        add_matches(list, toolkits[i], in_toolkit, cuda);
    AUTO_FREE char *users = text_format("%s/.local", getenv("HOME") ?: ".");
    const char *pythons[] = {getenv("CONDA_PREFIX"), getenv("VIRTUAL_ENV"), users};
    for (size_t i = 0; i < COUNT_OF(pythons); i++)
        add_matches(list, pythons[i], in_python, cuda);
    add_matches(list, "/usr/lib/x86_64-linux-gnu", "", cuda);
    AUTO_FREE char *name = text_format("libcupti.so.%d", cuda);
    add_line(list, name);
}

char *gpu_files_list_cuptis(const char *forced)
{
    if (forced)
        return text_format("%c%s\n", GPU_FORCED_MARK, forced);
    char *list = text_copy("");
    for (int cuda = newest_cuda_that_fits(); cuda >= OLDEST_CUDA; cuda--)
        add_version(&list, cuda);
    return list;
}
