/* This puts a file of the project into the program, as a string. CMakeLists.txt must name each such file, so
 * that a change to it causes a rebuild. */
#pragma once

#define EMBED(name, path) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" PROJECT_FOLDER "/" path \
            "\"\n.byte 0\n.popsection"); \
    extern const char(name)[] __attribute__((visibility("hidden")))
