"""scripts/check_layout.py must notice each kind of fault, so each test plants one in a small tree."""
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "scripts/check_layout.py"


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    result = subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)
    assert result.returncode == bool(result.stderr)
    return result.stderr


def include(header):
    return f'#include "{header}"\n'


def test_what_the_table_allows_passes(tmp_path):
    assert check(tmp_path, {
        "base/text.h": "",
        "wire/event.h": include("base/text.h"),
        "tracer/arch/registers.h": "int pc = values->rip;",
        "tracer/hosts/r.c": 'find("Rf_eval");',
        "tracer/loop.h": include("wire/event.h"),
        "tracer/loop.c": include("tracer/loop.h") + "/* A comment may give Rf_eval or rip as an example. */",
    }) == ""


@pytest.mark.parametrize("files, fault", [
    ({"profile/model/model.h": "", "tracer/loop.c": include("profile/model/model.h")},
     "tracer/ may not include profile/model/model.h"),
    ({"profile/model/model.h": "", "profile/query/rows.h": include("profile/model/model.h"),
      "ui/tui/list.c": include("profile/query/rows.h")}, "ui/tui/ may not reach profile/model/model.h"),
    ({"profile/update/update.h": "", "profile/query/rows.c": include("profile/update/update.h")},
     "profile/query/ may not include profile/update/update.h"),
    ({"symbols/hosts/r.h": "", "collect/heap.c": include("symbols/hosts/r.h")}, "only a hosts/ folder may include"),
    ({"base/a.h": "", "base/a.c": include("base/b.h"), "base/b.h": "", "base/b.c": include("base/c.h"),
      "base/c.h": include("base/a.h")}, "circle: base/a -> base/b -> base/c -> base/a"),
    ({"wire/event.h": "", "base/text.c": include("../wire/event.h")}, "named from the project's root"),
    ({"tracer/new/thing.c": ""}, "tracer/new/ has no row"),
    ({"tracer/loop.c": "/*\n*/ int sp = values.rsp;"}, "tracer/loop.c:2: rsp may be named only under arch/"),
    ({"collect/heap.c": 'find("/*", "mxMalloc", "*/");'}, "mxMalloc may be named only under hosts/"),
    ({"collect/heap.c": "bool is_r = host == &r_host;"}, "r_host may be named only under hosts/"),
    ({f"base/m{i}.c": "" for i in range(26)}, "base/ has 26 modules"),
])
def test_a_fault_is_named(tmp_path, files, fault):
    assert fault in check(tmp_path, files)
