// Programs include this beside cuBLAS's header. None of its own functions are here, so a call fails to compile.
#include <cublas_v2.h>
