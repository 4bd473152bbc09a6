/* `mextop doctor` finds out what works on this machine by trying it. */
#pragma once

#include <sys/types.h>

#define DOCTOR_TEST_PROGRAM "--as-test-program"

/* `pid` may be 0. Returns the exit status. */
int doctor_run(pid_t pid);

/* Runs the test program that the doctor profiles. */
_Noreturn void doctor_be_test_program(void);
