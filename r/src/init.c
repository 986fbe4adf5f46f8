/* Registers the functions of r/rust, which savvy names savvy_NAME__ffi. */

#include <stdint.h>

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

/* Rust frames must not be jumped over, so savvy returns a failure as a pointer with its lowest bit set: to a message,
   or to an R error or interrupt that was caught on its way out. */
static SEXP unwrap(SEXP result) {
    if (((uintptr_t)result & 1) == 0) return result;
    SEXP failure = (SEXP)((uintptr_t)result - 1);
    if (TYPEOF(failure) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(failure));
    R_ContinueUnwind(failure);
}

#define PARAMETERS_1 SEXP a
#define PARAMETERS_2 SEXP a, SEXP b
#define PARAMETERS_4 SEXP a, SEXP b, SEXP c, SEXP d
#define PARAMETERS_6 SEXP a, SEXP b, SEXP c, SEXP d, SEXP e, SEXP f
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_4 a, b, c, d
#define ARGUMENTS_6 a, b, c, d, e, f

#define FUNCTIONS(EACH)      \
    EACH(advance, 4)         \
    EACH(given, 1)           \
    EACH(mentioned_names, 1) \
    EACH(monitored, 2)       \
    EACH(overview, 1)        \
    EACH(read_file, 1)       \
    EACH(restore, 1)         \
    EACH(sample, 6)          \
    EACH(snapshot, 1)        \
    EACH(start, 6)           \
    EACH(state, 1)

#define DEFINE(name, count)                       \
    SEXP savvy_##name##__ffi(PARAMETERS_##count); \
    static SEXP call_##name(PARAMETERS_##count) { return unwrap(savvy_##name##__ffi(ARGUMENTS_##count)); }
#define REGISTER(name, count) {#name, (DL_FUNC)&call_##name, count},

FUNCTIONS(DEFINE)

/* A pointer is null once it has been saved and read back. */
static SEXP call_is_null(SEXP pointer) { return Rf_ScalarLogical(R_ExternalPtrAddr(pointer) == NULL); }

static const R_CallMethodDef functions[] = {FUNCTIONS(REGISTER) REGISTER(is_null, 1){NULL, NULL, 0}};

void R_init_polya(DllInfo *library) {
    R_registerRoutines(library, NULL, functions, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
