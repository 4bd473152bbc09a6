"""This reads the live view's key table from its source, so that the tests press any new key automatically."""
import ast
import re
import subprocess
from typing import NamedTuple

from building import ROOT

TERM = "xterm"  # Unlike tmux's own terminal type, xterm has a sequence for the keypad's Enter.
ESCAPE = "\x1b"
CODE = r"'(?:\\.[^']*|[^\\])'|\w+\b(?:\(\d+\))?"


class Binding(NamedTuple):
    label: str
    word: str
    keys: list


def sequence_for(code, terminfo):
    """Returns what the terminal sends for a code such as 'q', KEY_UP or KEY_F(1)."""
    if code.startswith("'"):
        return ast.literal_eval(code)
    if code == "KEY_ESCAPE":
        return ESCAPE
    found = re.search(rf"\t{re.sub('[()]', '', code).lower()}=(.*),", terminfo)
    assert found, f"{TERM} has no sequence for {code}"
    sequence = re.sub(r"\^(.)", lambda control: chr(ord(control[1]) ^ 64), found[1]).replace(r"\E", ESCAPE)
    return sequence.encode().decode("unicode_escape")


def read_bindings():
    (table,) = [found[1] for path in (ROOT / "ui").rglob("*.c")
                if (found := re.search(r"key_bindings\[\] = \{(.*?)\n\};", path.read_text(), re.S))]
    terminfo = subprocess.check_output(["infocmp", "-1", "-L", TERM], text=True)
    rows = re.findall(rf'\{{\{{((?:(?:{CODE}),?\s*)+)\}},\s*"(.*?)",\s*(?:"(.*?)"|NULL)', table)
    assert len(rows) == table.count("{{"), "a row of the key table was not understood"
    return [Binding(label, word, [sequence_for(code, terminfo) for code in re.findall(CODE, codes)])
            for codes, label, word in rows]
