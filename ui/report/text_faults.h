/* This writes the text report's sections on a crash and on the problems that --check has found. */
#pragma once

#include "ui/report/report.h"
#include "ui/report/text_page.h"

void text_write_faults(const struct text_page *page, const struct report *report);
