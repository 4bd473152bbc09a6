/* These are the functions of the MEX API that the full agent calls. */
#pragma once

/* clang-format off */
#define MEX_FUNCTIONS(X) \
    X(mxIsCell) X(mxIsStruct) X(mxGetCell) X(mxGetNumberOfFields) X(mxGetFieldByNumber) X(mxGetFieldNumber) \
    X(mxGetNumberOfElements) X(mxGetElementSize) X(mxGetClassName) X(mxIsComplex) X(mxIsSparse) \
    X(mxGetNzmax) X(mxGetN) X(mxGetNumberOfDimensions) X(mxGetDimensions) X(mxGetField) X(mxGetString) \
    X(mxGetData) X(mxCreateString) X(mxDestroyArray) X(mexCallMATLABWithTrap) \
    X(mxCreateDoubleMatrix)
/* clang-format on */
