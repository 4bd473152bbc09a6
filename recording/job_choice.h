/* This decides which recordings belong in a merge, and says what is odd about the choice. */
#pragma once

#include "recording/job_files.h"

/* Sorts the files by their start, and leaves out a folder's older jobs and what would count twice. */
void job_choose_files(struct job_files *job);

/* Adds the notes on the files that are left: which are damaged, mixed or missing. */
void job_describe_choice(struct job_files *job);
