/* This warns of recordings that are unfinished or pooled. */
#pragma once

#include "profile/findings/rule.h"

note_rule warn_about_tasks;
