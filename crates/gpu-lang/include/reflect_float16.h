// The rest of reflect.h, which has to come after the source has included these types.
#ifdef __CUDA_FP16_TYPES_EXIST__
template <> struct __gpu_reflect::__kind<__half, false> : __gpu_reflect::__half_kind {};
#endif
#ifdef __CUDA_BF16_TYPES_EXIST__
template <> struct __gpu_reflect::__kind<__nv_bfloat16, false> : __gpu_reflect::__bfloat_kind {};
#endif
