// Each kernel exists only for the targets that have its features.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ void hopper(int* out) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    *out = 90;
}
#endif

#if __CUDA_ARCH_FAMILY_SPECIFIC__ == 1000 && !defined(__CUDA_ARCH_SPECIFIC__)
__global__ void family() {}
#endif

__global__ void unguarded() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

#ifdef WITH_HOST_CODE
int main() { return 0; }
#endif
