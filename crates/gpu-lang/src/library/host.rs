//! The headers of C, C++, POSIX and CUDA that every host with nvcc has, and what they mean to the preprocessor.
//!
//! A kernel cannot use most of what they declare, so they can be left out. Their macros still decide conditionals.

/// Some headers that define the same macros. Each list is separated by spaces.
pub(crate) struct HostHeader {
    /// Their names. One that ends in `/` stands for a whole folder.
    names: &'static str,
    /// The library's headers that define their macros.
    supplied_by: &'static str,
    /// The prefixes of the macros that they have and the library may lack.
    omits: &'static str,
}

impl HostHeader {
    pub(crate) fn supplied_by(&self) -> impl Iterator<Item = &'static str> {
        self.supplied_by.split_whitespace()
    }

    /// Whether the real header may define the macro, given that the library does not.
    pub(crate) fn may_define(&self, name: &str) -> bool {
        self.omits.split_whitespace().any(|prefix| name.starts_with(prefix))
    }
}

pub(crate) fn host_header(name: &str) -> Option<&'static HostHeader> {
    HOST_HEADERS.iter().find(|header| header.names.split_whitespace().any(|listed| super::includes(listed, name)))
}

const HOST_HEADERS: &[HostHeader] = &[
    HostHeader {
        names: "any array algorithm bit compare concepts coroutine deque exception execution forward_list functional \
            initializer_list iterator limits list map new numbers numeric optional queue ranges scoped_allocator \
            set source_location span stack tuple type_traits typeindex typeinfo unordered_map unordered_set \
            utility valarray variant vector version ciso646",
        supplied_by: "gpu/version",
        omits: "",
    },
    HostHeader {
        names: "atomic barrier charconv chrono latch memory memory_resource ratio semaphore string_view",
        supplied_by: "gpu/version stdint.h",
        omits: "",
    },
    HostHeader {
        names: "bitset codecvt complex condition_variable filesystem fstream future iomanip ios iosfwd iostream \
            istream locale mutex ostream random regex shared_mutex sstream stdexcept stop_token streambuf string \
            syncstream system_error thread bits/stdc++.h",
        supplied_by: "gpu/version stdint.h gpu/errno.h",
        omits: "",
    },
    HostHeader {
        names: "alloca.h byteswap.h ctype.h cctype dirent.h endian.h features.h getopt.h grp.h iso646.h libgen.h \
            malloc.h memory.h omp.h pwd.h semaphore.h setjmp.h csetjmp stdalign.h stdarg.h cstdarg strings.h \
            sys/cdefs.h sys/select.h sys/sysinfo.h sys/time.h sys/timeb.h sys/times.h sys/uio.h sys/utsname.h \
            tgmath.h ctgmath uchar.h cuchar wctype.h cwctype",
        supplied_by: "",
        omits: "",
    },
    HostHeader {
        names: "emmintrin.h immintrin.h mmintrin.h nmmintrin.h pmmintrin.h smmintrin.h tmmintrin.h x86intrin.h \
            xmmintrin.h",
        supplied_by: "",
        omits: "_MM_",
    },
    HostHeader { names: "complex.h ccomplex", supplied_by: "", omits: "CMPLX _Complex_I" },
    HostHeader { names: "errno.h cerrno sys/errno.h", supplied_by: "gpu/errno.h", omits: "" },
    HostHeader { names: "fenv.h cfenv", supplied_by: "gpu/fenv.h", omits: "FE_" },
    HostHeader {
        names: "fcntl.h sys/fcntl.h sys/file.h sys/stat.h",
        supplied_by: "gpu/fcntl.h",
        omits: "AT_ F_ LOCK_ O_ POSIX_FADV_ S_I",
    },
    HostHeader {
        names: "signal.h csignal sys/signal.h sys/wait.h",
        supplied_by: "gpu/signal.h gpu/unistd.h",
        omits: "SA_ SIG_ SIGRT SIGSTKSZ",
    },
    HostHeader { names: "unistd.h sys/unistd.h", supplied_by: "gpu/unistd.h", omits: "_CS_ _PC_ _POSIX _SC_ _XOPEN_" },
    HostHeader { names: "sys/param.h", supplied_by: "gpu/param.h", omits: "_POSIX _SC_" },
    HostHeader { names: "time.h ctime", supplied_by: "", omits: "CLOCK_" },
    HostHeader { names: "wchar.h cwchar", supplied_by: "stdint.h", omits: "WEOF" },
    HostHeader { names: "locale.h clocale", supplied_by: "", omits: "LC_" },
    HostHeader { names: "dlfcn.h", supplied_by: "", omits: "RTLD_" },
    HostHeader { names: "pthread.h sched.h", supplied_by: "", omits: "CPU_SET CPU_ZERO PTHREAD_ SCHED_" },
    HostHeader { names: "sys/mman.h", supplied_by: "", omits: "MADV_ MAP_ MS_ PROT_" },
    HostHeader { names: "sys/resource.h", supplied_by: "", omits: "RLIM RUSAGE_" },
    HostHeader {
        names: "arpa/inet.h netdb.h netinet/in.h netinet/tcp.h poll.h sys/socket.h",
        supplied_by: "stdint.h",
        omits: "AF_ AI_ IP_ IPPROTO_ IPV6_ MSG_ POLL SO_ SOCK_ SOL_ TCP_",
    },
    HostHeader { names: "cuda.h", supplied_by: "gpu/cuda.h", omits: "CU_ CUDA_ARRAY" },
    HostHeader { names: "cuda_fp16.h mma.h", supplied_by: "gpu/cuda_fp16.h", omits: "" },
    HostHeader { names: "cuda_bf16.h", supplied_by: "gpu/cuda_bf16.h gpu/cuda_fp16.h", omits: "" },
    HostHeader {
        names: "cuda_fp4.h cuda_fp6.h cuda_fp8.h",
        supplied_by: "",
        omits: "__CUDA_FP4_ __CUDA_FP6_ __CUDA_FP8_",
    },
    HostHeader {
        names: "channel_descriptor.h cuda_gl_interop.h cuda_occupancy.h cuda_profiler_api.h cuda_surface_types.h \
            cuda_texture_types.h cudaProfiler.h device_types.h driver_functions.h driver_types.h library_types.h \
            nvrtc.h nvToolsExt.h nvtx3/nvToolsExt.h nvtx3/nvToolsExtCudaRt.h surface_types.h texture_types.h",
        supplied_by: "",
        omits: "NVTX_",
    },
    HostHeader {
        names: "cublas.h cublas_api.h cublas_v2.h cublasLt.h cufft.h cufftXt.h curand.h cusolverDn.h cusolverSp.h \
            cusparse.h nccl.h",
        supplied_by: "stdint.h",
        omits: "CUBLAS_ CUFFT_ CURAND_VER CUSOLVER_ CUSPARSE_ NCCL_",
    },
    HostHeader {
        names: "cub/ cuda/ thrust/",
        supplied_by: "stdint.h",
        omits: "CCCL_ CUB_ THRUST_ _CCCL_ _LIBCUDACXX_ __cccl_",
    },
];
