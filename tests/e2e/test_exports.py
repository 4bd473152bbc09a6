"""Each export is read by the program that it is meant for, where Debian has that program."""
import collections
import json
import os
import re
import shutil
import sqlite3
import subprocess

import pytest
from building import build_mex, marked_line
from running import IS_ROOT, OCTAVE, Attached, Octave, profile, profile_octave, run_mextop
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from sql import query

KINDS = ["mextop", "callgrind", "pb.gz", "folded", "speedscope.json", "trace.json", "html"]
OUTPUTS = [f"--output=run.{kind}" for kind in KINDS]
ODD_NAME = "a\"b';c</script><img src=x onerror=document.title='bad'>\n(1) d 2"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for source in "layers.cpp", "trivial.c", "recurses.c", "calls_back.c":
        build_mex(folder, source)
    report = profile_octave(folder, "for i = 1:4, layers(0.03); end; for i = 1:5000, trivial(i); end;"
                                    "calls_back('layers', 0.01); recurses(20);", *OUTPUTS)
    report.folder = folder
    return report


def by_name(report, field):
    sums = collections.Counter()
    for row in report["functions"]:
        sums[row["name"]] += row[field]
    return sums


def annotate(path, *options):
    text = subprocess.check_output(["callgrind_annotate", "--auto=no", "--threshold=100", "--show=CPU_ns",
                                    "--show-percs=no", *options, path], text=True, stderr=subprocess.STDOUT,
                                   cwd="/")
    assert "WARNING" not in text
    return text


def costs_in(text):
    """Returns the seconds for each pair of file and function."""
    return {(os.path.basename(file), name): int(ns.replace(",", "")) / 1e9
            for ns, file, name in re.findall(r"^ *([\d,]+) +([^:\n]+):(.*?)(?: \[[^\n]*\])?$", text, re.M)}


def test_callgrind_annotate_agrees(run):
    own, whole = (costs_in(annotate(run.folder / "run.callgrind", *more)) for more in [[], ["--inclusive=yes"]])
    for row in run["functions"]:
        if row["file"].startswith(("layers", "recurses")) and row["total_s"]:
            assert own.get((row["file"], row["name"]), 0) == pytest.approx(row["self_s"])
            assert whole[row["file"], row["name"]] == pytest.approx(row["total_s"])
    callers = annotate(run.folder / "run.callgrind", "--tree=caller")
    for entry in run["entries"]:
        block = re.search(rf"((?:.* < .*\n)+).*\* +\S*{entry['name']}\.c\w*:mexFunction", callers)[1]
        assert sum(int(count.replace(",", "")) for count in re.findall(r"\(([\d,]+)x\)", block)) == entry["calls"]


def pprof(path, *options):
    return subprocess.check_output(["go", "tool", "pprof", "-unit=ns", "-nodefraction=0", *options, path], text=True,
                                   env={**os.environ, "HOME": str(path.parent)})


def test_pprof_agrees(run):
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*?)(?: \((?:partial-)?inline\))?$",
                      pprof(run.folder / "run.pb.gz", "-top"), re.M)
    own = collections.Counter()
    for flat, _, name in rows:
        own[re.sub(r" \[\w+\.mex\]$", "", name)] += int(flat) / 1e9
    assert +own == pytest.approx(+by_name(run, "self_s"))
    assert {name: int(total) / 1e9 for _, total, name in rows if name.startswith("mexFunction")} == pytest.approx(
        {f"mexFunction [{row['module']}]": row["total_s"] for row in run["functions"]
         if row["name"] == "mexFunction" and row["total_s"]})
    assert [int(total) / 1e9 for _, total, name in rows if name == "middle(double)"] == [
        pytest.approx(run.function("middle(double)")["total_s"])]
    assert "layers" in pprof(run.folder / "run.pb.gz", "-tags")


def test_folded_stacks_and_speedscope_add_up(run):
    lines = [line.rsplit(" ", 1) for line in (run.folder / "run.folded").read_text().splitlines()]
    on_cpu = sum(int(count) for stack, count in lines if not stack.endswith("[waiting]"))
    assert on_cpu == pytest.approx(sum(by_name(run, "self_s").values()) * 500, abs=5)
    assert any(stack.startswith("layers.mex;mexFunction;middle(double);void hottest<") for stack, _ in lines)

    scope = json.loads((run.folder / "run.speedscope.json").read_text())
    sums = collections.Counter()
    for thread in scope["profiles"]:
        assert sum(thread["weights"]) == thread["endValue"]
        for stack, weight in zip(thread["samples"], thread["weights"], strict=True):
            sums[scope["shared"]["frames"][stack[-1]]["name"]] += weight / 1e9
    assert sums.pop("[waiting]") > 0 and sums == pytest.approx(+by_name(run, "self_s"))


def test_the_timeline_nests_and_says_what_it_left_out(run):
    trace = json.loads((run.folder / "run.trace.json").read_text())
    slices = collections.defaultdict(list)
    for event in trace["traceEvents"]:
        if event["ph"] == "X":
            slices[event["name"]].append((event["ts"], event["ts"] + event["dur"]))
    (outer,), inner = slices["calls_back"], slices["layers"][-1]
    assert len(slices["layers"]) == 5 and 0 < outer[0] < inner[0] < inner[1] < outer[1] < run["wall_s"] * 1e6
    left_out = sum(entry["calls"] for entry in run["entries"]) - sum(map(len, slices.values()))
    assert left_out > 0 and trace["otherData"]["note"].startswith(f"{left_out} calls are left out")


def test_the_timeline_closes_an_open_call(folder):
    build_mex(folder, "busy.c")
    with Octave(folder) as octave, Attached(folder, octave.pid, "-o", "run.trace.json", "-o", "run.mextop") as mextop:
        octave.begin("busy(600);")
        while "busy " not in run_mextop("report", folder / "run.mextop").stdout:
            pass
        mextop.finish()
    events = json.loads((folder / "run.trace.json").read_text())["traceEvents"]
    assert [(event["name"], event["args"]["open"]) for event in events if event["ph"] == "X"] == [("busy", True)]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    for flag in ["headless", "disable-gpu", "no-first-run", "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "window-size=1400,1000", "host-resolver-rules=MAP * ~NOTFOUND",
                 f"user-data-dir={tmp_path_factory.mktemp('browser')}", *["no-sandbox"] * IS_ROOT]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def box(browser, start):
    return browser.find_element(By.XPATH, f"//div[@id='flame']/div[starts-with(., '{start}')]")


def test_the_page_in_chromium(run, browser):
    browser.get((run.folder / "run.html").as_uri())
    assert re.search(r"^trivial 5000 ", browser.find_element(By.ID, "entries").text, re.M)
    assert "BUSY_FOR(seconds)" in browser.find_element(By.CSS_SELECTOR, "#source .chosen").text
    whole = box(browser, "all").size["width"]
    assert box(browser, "in_libm").size["width"] < whole / 2
    box(browser, "in_libm").click()
    assert box(browser, "in_libm").size["width"] == whole
    box(browser, "all").click()
    browser.find_element(By.ID, "search").send_keys("MIDDLE")
    assert "found" in box(browser, "middle").get_attribute("class")
    browser.find_element(By.CSS_SELECTOR, "#functions tbody tr").click()
    chosen = browser.find_elements(By.CSS_SELECTOR, "#source .chosen td")
    assert chosen[4].text == str(marked_line("layers.cpp", "call"))
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_the_page_folds_libraries_and_names_its_entries(run, browser):
    browser.get((run.folder / "run.html").as_uri())
    entries = browser.find_elements(By.XPATH, "//div[@id='flame']/div[contains(@style, 'top: 40px')]")
    assert {entry.get_attribute("textContent").split()[0] for entry in entries} >= {"layers", "calls_back"}
    folded = browser.find_elements(By.CSS_SELECTOR, "#functions tbody tr")
    browser.find_element(By.ID, "unfold").click()
    assert len(browser.find_elements(By.CSS_SELECTOR, "#functions tbody tr")) > len(folded)


def test_the_page_clips_no_column_and_colours_script_frames(run, browser):
    (run.folder / "a_script_function_with_a_rather_long_name.m").write_text(
        "function a_script_function_with_a_rather_long_name()\n  layers(0.03);\nend\n")
    profile_octave(run.folder, "a_script_function_with_a_rather_long_name()", "--callers", "--unfold", "-o", "s.html")
    browser.set_window_size(1300, 1000)
    browser.get((run.folder / "s.html").as_uri())
    assert browser.execute_script("""return [...document.querySelectorAll("html, .scrolls, td, th")]
        .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.outerHTML.slice(0, 80))""") == []
    colours = {box(browser, start).value_of_css_property("background-color") for start in ("a_script", "layers", "all")}
    assert len(colours) == 3 and "script" in box(browser, "a_script").get_attribute("class")


def test_the_page_leads_from_a_script_line_to_its_source(run, browser):
    (run.folder / "job.m").write_text("layers(0.01);\npause(0.5); % <b>\n")
    profile(run.folder, [*OCTAVE, "job.m"], "-o", "job.html")
    browser.get((run.folder / "job.html").as_uri())
    first = browser.find_element(By.CSS_SELECTOR, "#script-lines tbody tr")
    assert re.fullmatch(r"[\d.]+% \d+ ms .*job.m:2 job pause\(0.5\); % <b>", first.text)
    assert box(browser, "pause").size["width"] > box(browser, "all").size["width"] / 2
    first.click()
    assert browser.find_element(By.CSS_SELECTOR, "#source .chosen").text.endswith("2 pause(0.5); % <b>")
    assert browser.get_log("browser") == []


def test_every_export_takes_a_merged_job(run, folder, browser):
    for rank in range(2):
        run_mextop("--job", folder / "prof", "--", *OCTAVE, "--eval", f"layers({0.02 + 0.1 * rank})", cwd=run.folder,
                   env={**os.environ, "PMI_RANK": str(rank)})
    assert run_mextop("report", "prof", *OUTPUTS, cwd=folder).returncode == 0
    assert "hottest" in pprof(folder / "run.pb.gz", "-top") and "hottest" in annotate(folder / "run.callgrind")
    events = json.loads((folder / "run.trace.json").read_text())["traceEvents"]
    assert sorted(event["args"]["name"][:6] for event in events if event["name"] == "process_name") == [
        "rank 0", "rank 1"]
    assert "of rank 1)" in (folder / "run.speedscope.json").read_text()
    browser.get((folder / "run.html").as_uri())
    assert len(re.findall(r" exited 0$", browser.find_element(By.ID, "ranks").text, re.M)) == 2
    assert all("Least Mean Most" in browser.find_element(By.ID, table).text for table in ("entries", "functions"))
    assert browser.get_log("browser") == []


def test_odd_names_stay_text_in_every_format(run, folder, browser):
    with sqlite3.connect(shutil.copy(run.folder / "run.mextop", folder / "odd.mextop")) as database:
        name = ODD_NAME.encode() + b"\xe9 3"
        database.execute("UPDATE functions SET name = CAST(? AS TEXT) WHERE name LIKE '%hottest<%'", [name])
        for table, column in ("entries", "name"), ("threads", "name"), ("modules", "path"), ("sources", "text"):
            database.execute(f"UPDATE {table} SET {column} = CAST(? AS TEXT) || {column}", [name])
    assert run_mextop("report", "odd.mextop", *OUTPUTS, cwd=folder).returncode == 0
    shown = ODD_NAME + "é 3"
    assert ("layers.cpp", shown.replace("\n", " ")) in costs_in(annotate(folder / "run.callgrind"))
    assert shown in pprof(folder / "run.pb.gz", "-top")
    folded = (folder / "run.folded").read_text().splitlines()
    assert all(re.fullmatch(r".*\S \d+", line) and not re.search(r" \d+ \d+$", line) for line in folded)
    assert any(line.rsplit(" ", 1)[0].split(";")[-1].startswith("a\"b':c</script>") for line in folded)
    frames = json.loads((folder / "run.speedscope.json").read_text())["shared"]["frames"]
    assert shown in [frame["name"] for frame in frames]
    events = json.loads((folder / "run.trace.json").read_text())["traceEvents"]
    assert shown + "layers" in [event["name"] for event in events]
    assert (shown,) in query(folder / "run.mextop", "SELECT name FROM functions")
    browser.get((folder / "run.html").as_uri())
    assert browser.title.startswith("mextop") and not browser.find_elements(By.TAG_NAME, "img")
    assert "</script><img" in browser.find_element(By.ID, "entries").text and browser.get_log("browser") == []
