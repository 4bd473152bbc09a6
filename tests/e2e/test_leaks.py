"""These test that --heap finds leaks of things other than memory, and calls nothing a leak that is not one."""
import pytest
from building import build_mex, compile_fixture, marked_line, r_flags
from running import profile, profile_octave


def leaks_by_mark(report, source, marks):
    sites = {(site["file"], site["line"]): site for site in report["heap"]["sites"] if site["leaked_allocations"]}
    found = {mark: sites.pop((source, marked_line(f"../heap/{source}", mark))) for mark in marks}
    assert not sites
    return found


def findings(report):
    return "\n".join(finding["text"] for finding in report["findings"] if finding["id"] == "leak")


@pytest.mark.parametrize("option", ["--heap", "--check"])
def test_open_files_agree_with_the_kernels_count(folder, option):
    build_mex(folder, "../heap/holds.c")
    count = "numel(readdir('/proc/self/fd'))"
    report = profile_octave(folder, f"holds(0); n = {count}; for i = 2:100, holds(mod(i, 10) == 0); end;"
                            f"disp({count} - n)", option)
    sites = leaks_by_mark(report, "holds.c", ["stream", "descriptor", "folder", "pipe", "memory", "copy"])
    descriptors = {mark: site["leaked_allocations"] for mark, site in sites.items() if site["resource"] == "descriptor"}
    assert descriptors == {"stream": 10, "descriptor": 10, "folder": 10, "pipe": 20}
    assert report.numbers() == [sum(descriptors.values())]
    assert {site["leaking_calls"] for site in sites.values()} == {10}
    assert (sites["copy"]["bytes"], sites["copy"]["leaked_bytes"]) == (100 * 8008, 10 * 8000)
    for words in ["4.0 kB in 10 of 100 calls", "with free ", "with fclose ", "with close ", "with closedir ",
                  "with mxDestroyArray"]:
        assert words in findings(report)


def profile_r(folder, script):
    compile_fixture("heap/r_objects.c", folder / "r_objects.so", "-shared", "-fPIC", *r_flags())
    return profile(folder, ["Rscript", "-e", f'dyn.load("r_objects.so"); {script}'], "--heap", "--fail-on", "leak")


def test_objects_that_stay_preserved(folder):
    report = profile_r(folder, 'x <- 1:3; for (i in 1:20) .Call("preserve", if (i %% 4) runif(9) else x, i %% 2)')
    site = leaks_by_mark(report, "r_objects.c", ["preserve"])["preserve"]
    assert (report.status, site["resource"], site["leaked_allocations"]) == (124, "preserved", 10)
    assert "10 objects preserved in 10 of 20 calls" in findings(report) and "R_ReleaseObject" in findings(report)


@pytest.mark.parametrize("script", ['for (i in 1:9) m <- .Call("open_model", FALSE)',
                                    'for (i in 1:9) { m <- .Call("open_model", FALSE); if (i == 4) gc() }',
                                    'try(.Call("fail"))', 'for (i in 1:9) try(.Call("fail"))'])
def test_no_leak_for_what_r_has_yet_to_collect_or_is_set_up_once(folder, script):
    report = profile_r(folder, script)
    assert report.status == 0 and any(site["live_bytes"] for site in report["heap"]["sites"])


def test_what_a_finalizer_forgets_is_a_leak(folder):
    report = profile_r(folder, 'for (i in 1:9) m <- .Call("open_model", TRUE); x <- gc()')
    assert leaks_by_mark(report, "r_objects.c", ["part"])["part"]["leaked_bytes"] == 9 * 300
    assert "with R_Free " in findings(report)


@pytest.mark.parametrize("depth, flags", [(200, []), (1, ["-fno-asynchronous-unwind-tables", "-g0"])])
def test_a_stack_that_is_too_deep_or_cannot_be_walked(folder, depth, flags):
    library = compile_fixture("heap/deep_library.c", folder / "libdeep.so", "-shared", "-fPIC", "-g0", *flags)
    build_mex(folder, "../heap/calls_deep.c", library)
    report = profile_octave(folder, f"for i = 1:5, calls_deep({depth}); end", "--heap")
    site = report["heap"]["sites"][0]
    assert (site["entry"], site["file"], site["leaked_bytes"]) == ("calls_deep", "calls_deep.c", 5000)
    assert flags or site["line"] == marked_line("../heap/calls_deep.c", "call")
    assert flags or "from descend at calls_deep.c" in findings(report) and "as a cache" in findings(report)


def test_a_librarys_cache_is_no_leak_of_an_installed_package(folder):
    """Memcheck finds that nothing is lost here. ICU keeps the names of each time zone that it is asked about."""
    script = "for (zone in stringi::stri_timezone_list()) stringi::stri_timezone_info(zone)"
    report = profile(folder, ["Rscript", "-e", script], "--heap", "--fail-on", "leak")
    assert report.status == 0 and any(site["verdict"] == "grows" for site in report["heap"]["sites"])
