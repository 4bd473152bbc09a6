/* Puts a file of the project into the program, as a string. CMakeLists.txt names each, so that a change
 * rebuilds. */
#pragma once

#define EMBED(name, path) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" PROJECT_FOLDER "/" path \
            "\"\n.byte 0\n.popsection"); \
    extern const char(name)[] __attribute__((visibility("hidden")))
