// Where BLAS and LAPACK come from. The library links blas_linked.cpp; the Python extension
// defines the same three functions over SciPy's copy.
#pragma once

namespace lusi::blas {

// Fortran routines with 32-bit integers, each in double (d) and single (s) precision.
#define LUSI_BLAS_ROUTINES(X) X(gemm) X(gemv) X(syrk) X(trsm) X(trsv) X(trmm)
#define LUSI_LAPACK_ROUTINES(X) X(potrf) X(getrf) X(trtri) X(syevd) X(gesdd)

struct Routine {
  void* in_double;
  void* in_float;
};

struct Routines {
#define LUSI_DECLARE(name) Routine name;
  LUSI_BLAS_ROUTINES(LUSI_DECLARE)
  LUSI_LAPACK_ROUTINES(LUSI_DECLARE)
#undef LUSI_DECLARE
};

const Routines& routines();

// Between retain() and its release() the routines run on one thread. The thread count belongs to
// the process, so uses are counted and the last release restores it.
void retain();
void release();

}  // namespace lusi::blas
