"""This counts the calls of Python's built-in functions and methods without any help from mextop.

Python's profiling hook sees only the calls that Python code makes. Extensions call each other too, so each function's
table also gets a pointer to two instructions that count, and then jump to the function.
"""
import collections
import ctypes
import importlib.machinery
import mmap
import struct
import sys
import threading
import types
from typing import Any, TextIO

# The instructions are `lock inc qword [rip + 8]` and `jmp [rip + 10]`. The count and the function's address follow.
STUB = struct.Struct("<16sQQ")
INSTRUCTIONS = bytes.fromhex("f048ff0508000000 ff250a000000")
# These are the offsets of m_ml and d_method, which point to a PyMethodDef.
DEFINITION_OFFSETS = {types.BuiltinFunctionType: 16, types.MethodDescriptorType: 40,
                      types.ClassMethodDescriptorType: 40}

stubs = mmap.mmap(-1, 1 << 22, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
stub_offsets: dict[int, int] = {}
seen_by_hook: collections.Counter[int] = collections.Counter()


def word_at(address: int) -> ctypes.c_size_t:
    return ctypes.c_size_t.from_address(address)


def definition_of(function: Any) -> int:
    offset = DEFINITION_OFFSETS.get(type(function), DEFINITION_OFFSETS[types.BuiltinFunctionType])
    return word_at(id(function) + offset).value


def hook(frame: types.FrameType, event: str, function: Any) -> None:
    if event == "c_call":
        seen_by_hook[definition_of(function)] += 1


def add_stubs(module: types.ModuleType) -> None:
    members = list(vars(module).values())
    classes = {each if isinstance(each, type) else type(each) for each in members}
    members += [member for each in classes if each.__module__ != "builtins" for member in vars(each).values()]
    for member in (member for member in members if type(member) in DEFINITION_OFFSETS):
        definition = definition_of(member)
        # Python knows __new__ by the address of its code, and mextop knows pybind11's functions that way.
        is_of_pybind11 = type(getattr(member, "__self__", None)).__name__ == "PyCapsule"
        if definition not in stub_offsets and member.__name__ != "__new__" and not is_of_pybind11:
            offset = stub_offsets[definition] = STUB.size * len(stub_offsets)
            STUB.pack_into(stubs, offset, INSTRUCTIONS, 0, word_at(definition + 8).value)
            word_at(definition + 8).value = ctypes.addressof(ctypes.c_char.from_buffer(stubs, offset))


def start() -> None:
    loader = importlib.machinery.ExtensionFileLoader
    run_module = loader.exec_module

    def run_and_count(self: Any, module: types.ModuleType) -> None:
        run_module(self, module)
        add_stubs(module)

    setattr(loader, "exec_module", run_and_count)
    threading.setprofile(hook)
    sys.setprofile(hook)


def finish(file: TextIO) -> None:
    sys.setprofile(None)
    with open("/proc/self/maps") as maps:
        files = [(range(*(int(address, 16) for address in words[0].split("-"))), words[-1])
                 for words in (line.rstrip().split(maxsplit=5) for line in maps)]
    for definition in {*seen_by_hook, *stub_offsets}:
        counted, code = 0, word_at(definition + 8).value
        if definition in stub_offsets:
            _, counted, code = STUB.unpack_from(stubs, stub_offsets[definition])
        calls = max(counted, seen_by_hook[definition])
        # A function's __module__ need not be the file that holds its code.
        for path in (path for addresses, path in files if calls and code in addresses):
            print(path, ctypes.string_at(word_at(definition).value).decode(), calls, sep="\t", file=file)
