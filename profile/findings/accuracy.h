/* These notes come from holding the samples against the kernel's own clocks. */
#pragma once

#include "profile/findings/rule.h"

note_rule warn_about_missed_time, warn_about_late_samples, warn_about_kernel_bias, warn_about_overhead,
    warn_about_queueing;
