/* These are the functions of R's API that the full agent calls. The last two are variables. */
#pragma once

/* clang-format off */
#define R_FUNCTIONS(X) \
    X(Rf_eval) X(Rf_install) X(Rf_lang1) X(Rf_lang3) X(Rf_mkString) X(Rf_protect) X(Rf_unprotect) \
    X(R_PreserveObject) X(R_FindNamespace) X(Rf_getAttrib) X(Rf_findVarInFrame) X(Rf_xlength) \
    X(Rf_type2char) X(TYPEOF) X(CAR) X(CDR) X(PRINTNAME) X(R_CHAR) X(STRING_ELT) X(R_GetCurrentSrcref) \
    X(INTEGER_ELT) X(R_interrupts_suspended) X(R_GlobalContext)
/* clang-format on */
