/* These read the sources and the machine code. */
#pragma once

#include "recording/reader.h"

row_reader read_source, read_code;
