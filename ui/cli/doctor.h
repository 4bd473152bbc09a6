/* `mextop doctor`: what works on this machine, found by trying it. */
#pragma once

#include <sys/types.h>

#define DOCTOR_PATIENT "--as-patient"

/* `pid` may be 0. Returns the exit status. */
int doctor_run(pid_t pid);

/* The program that the doctor profiles. */
_Noreturn void doctor_be_patient(void);
