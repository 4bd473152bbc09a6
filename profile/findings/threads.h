/* These rules find threads that get in each other's way. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_fork_hang, find_oversubscription, find_tiny_regions, find_worker_spin, find_lock_contention;
