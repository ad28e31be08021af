// The only code that uses OpenMP. It is never unloaded, since its workers outlive every call.
extern "C" __attribute__((visibility("default"))) void gpu_parallel(int threads, void (*work)(void*), void* context) {
#ifndef _OPENMP
#error "the compiler accepted -fopenmp and ignored it"
#endif
#pragma omp parallel num_threads(threads)
    work(context);
}
