/* The full agent finds an .oct function's matrices with these symbols of Octave's. The first is the class's
 * table of virtual functions. */
#pragma once

/* clang-format off */
#define OCT_FUNCTIONS(X) \
    X(_ZTV13octave_matrix) X(_ZNK18octave_base_matrixI7NDArrayE12mex_get_dataEv) \
    X(_ZNK18octave_base_matrixI7NDArrayE9byte_sizeEv)
/* clang-format on */
