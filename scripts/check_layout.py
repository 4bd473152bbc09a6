"""Checks the source against the layout in docs/architecture.md. Usage: check_layout.py [ROOT]"""
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each folder may include its own files, those of base/, and what its row names. A folder's name stands for the files
# directly in it. What follows a "-" must not be reached, even through other headers.
SYMBOLS = "wire wire/hosts symbols symbols/arch symbols/hosts"
TARGET = f"{SYMBOLS} tracer/options tracer/os tracer/arch tracer/send tracer/target"
QUERIES = "wire symbols symbols/arch symbols/hosts profile/query profile/ranks profile/findings -profile/model/model"
MAY_INCLUDE = {
    "base": "",
    "wire/hosts": "",
    "wire": "wire/hosts",
    "inject/arch": "wire",
    "inject/calls": "wire inject/arch",
    "inject/heap": "wire inject/arch inject/calls",
    "inject/check": "wire inject/arch inject/calls inject/heap",
    "inject/callers": "wire inject/arch inject/calls",
    "inject/hosts": "wire inject/arch inject/calls inject/heap inject/check inject/callers",
    "inject/gpu": "wire",
    "inject": "wire inject/arch inject/calls inject/heap inject/check inject/callers",
    "symbols/arch": "symbols/image symbols/exports",
    "symbols": "wire symbols/arch symbols/hosts/hosts",
    "symbols/hosts": "wire wire/hosts symbols symbols/arch",
    "tracer/os": "wire symbols",
    "tracer/arch": "wire symbols symbols/arch tracer/os",
    "tracer/send": "wire",
    "tracer/discover": f"{SYMBOLS} tracer/os",
    "tracer/target": TARGET,
    "tracer/sample": TARGET,
    "tracer/hosts": f"{TARGET} tracer/sample",
    "tracer/probe": f"{TARGET} tracer/hosts",
    "tracer/faults": f"{TARGET} tracer/sample tracer/probe",
    "tracer": f"{TARGET} tracer/discover tracer/sample tracer/hosts tracer/probe tracer/faults",
    "profile/model": SYMBOLS,
    "profile/update": f"{SYMBOLS} profile/model",
    "profile/merge": f"{SYMBOLS} profile/model profile/update",
    "profile/ranks": f"{SYMBOLS} profile/model profile/query",
    "profile/query": f"{SYMBOLS} profile/model profile/ranks",
    "profile/findings": f"{SYMBOLS} profile/model profile/query profile/ranks",
    "collect": f"{SYMBOLS} profile/model profile/update tracer/options tracer/tracer",
    "recording": f"{SYMBOLS} profile/model profile/update profile/merge profile/query",
    "ui": QUERIES,
    "ui/report": f"{QUERIES} ui",
    "ui/export": f"{QUERIES} ui ui/report recording/recorder",
    "ui/tui": f"{QUERIES} ui ui/export/output ui/tui/views/table",
    "ui/tui/views": f"{QUERIES} ui ui/tui",
    "ui/cli": f"{QUERIES} ui ui/report ui/export ui/tui/tui recording/recorder recording/playback collect/collector "
              "collect/options collect/gpu_files tracer/options tracer/discover",
}

# These words belong only in the folders of that name.
CONFINED = {
    "arch": r"\b(orig_rax|r[abcd]x|r[sd]i|r[sbi]p|r[89]|r1[0-5]|eflags|[fg]s_base|xmm\d+|\w*X86_(64|REG)_R[A-Z]{2})\b",
    "hosts": r"\b(mx[A-Z]\w+|mex[A-Z]\w+|mexfunction_|_mexapi\w+|Rf_\w+|R_[a-zA-Z][a-z]\w+|liboct\w+"
             r"|lib(mex|mx|R)\.so|Rcpp\w*|_?Py[A-Z_]\w+|__pyx\w+|(matlab|octave|python|r)_host)\b",
}
MOST_MODULES = 25


def module_of(path: str) -> str:
    return path.rpartition(".")[0]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def read_sources(root: Path) -> dict[str, str]:
    """Gives each source file's text, with its comments blanked out."""
    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0][0] != "/" else "\n" * match[0].count("\n")

    rooms = [room for room in root.iterdir() if not re.match(r"build|tests$|examples$|\.", room.name)]
    token = re.compile(r'''"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|/\*.*?\*/''', re.DOTALL)
    return {str(path.relative_to(root)): token.sub(blank, path.read_text())
            for path in sorted(path for room in rooms for path in room.rglob("*.[chS]"))}


def reached_from(path: str, includes: dict[str, list[str]]) -> set[str]:
    reached = [path]
    for header in reached:
        reached += set(includes.get(header, [])) - set(reached)
    return set(reached)


def check_includes(path: str, includes: dict[str, list[str]]) -> Iterator[str]:
    folder = folder_of(path)
    if folder not in MAY_INCLUDE:
        yield f"{path}: {folder}/ has no row in the table of allowed includes"
        return
    allowed = {"base", folder, *MAY_INCLUDE[folder].split()}
    for header in includes[path]:
        if header not in includes:
            yield f"{path}: {header} must be a source file, named from the project's root"
        elif not allowed & {folder_of(header), module_of(header)}:
            yield f"{path}: {folder}/ may not include {header}"
        elif re.search(r"/hosts/(?!hosts?\.h)", header) and not folder.endswith("/hosts"):
            yield f"{path}: only a hosts/ folder may include {header}; ask the table in hosts.h instead"
    for header in sorted(reached_from(path, includes)):
        if f"-{module_of(header)}" in allowed:
            yield f"{path}: {folder}/ may not reach {header}"


def check_words(path: str, text: str) -> Iterator[str]:
    for folder, words in CONFINED.items():
        for number, line in enumerate(text.split("\n"), 1):
            found = re.search(words, line)
            if found and f"/{folder}/" not in path:
                yield f"{path}:{number}: {found[0]} may be named only under {folder}/"


def check_modules(includes: dict[str, list[str]]) -> Iterator[str]:
    """Reports circles of includes between modules. A module is a source file and the header of the same name."""
    uses: dict[str, set[str]] = {}
    for path, headers in includes.items():
        uses.setdefault(module_of(path), set()).update({module_of(header) for header in headers} - {module_of(path)})
    try:
        graphlib.TopologicalSorter({module: sorted(used) for module, used in uses.items()}).prepare()
    except graphlib.CycleError as error:
        yield "modules include each other in a circle: " + " -> ".join(reversed(error.args[1]))
    for folder in MAY_INCLUDE:
        count = sum(folder_of(module) == folder for module in uses)
        if count > MOST_MODULES:
            yield f"{folder}/ has {count} modules, and a folder may have {MOST_MODULES}"


def check(root: Path) -> Iterator[str]:
    sources = read_sources(root)
    includes = {path: re.findall(r'^\s*#\s*include\s*"(.*)"', text, re.MULTILINE) for path, text in sources.items()}
    for path, text in sources.items():
        yield from check_includes(path, includes)
        yield from check_words(path, text)
    yield from check_modules(includes)


if __name__ == "__main__":
    faults = list(check(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent))
    sys.exit("\n".join(faults) or None)
