/* These read the rows of the tables for the GPU, the heap and the callers. */
#pragma once

#include "recording/reader.h"

row_reader read_gpu, read_gpu_sum, read_gpu_work, read_heap, read_heap_sum, read_crash, read_problem,
    read_coverage, read_caller, read_described_call, read_size;
