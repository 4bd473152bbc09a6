/* These read the tasks, and the part that each process or thread has in the sums. */
#pragma once

#include "recording/reader.h"

row_reader read_task, read_entry_share, read_cell_shares;
