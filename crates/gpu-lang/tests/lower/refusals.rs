use gpu_lang::Doubles;
use gpu_source::Error;

use crate::compile;

/// Each fault is on the second line.
#[rustfmt::skip]
const FAULTS: &[(&str, &str)] = &[
    ("__global__ void k(int* p) {\n*p = missing; }", "'missing' is not declared"),
    ("__global__ void k(int* p) {\n*p = 1 + ; }", "expected an expression before `;`"),
    ("__global__ void k(const int* p) {\n*p = 1; }", "`const int` cannot be changed"),
    ("__global__ void k(int* p) {\nfloat* q = p; }", "`int*` cannot be converted to `float*`"),
    ("__global__ void k(float2* p) {\np->z = 1; }", "`float2` has no member `z`"),
    ("__global__ void k(char* p) {\natomicAdd(p, 1); }", "no `atomicAdd` takes (`char*`, `int`)"),
    ("__global__ void k(int n) {\nint a[n]; }", "`n` is not a constant"),
    ("__global__ void k(int n) {\nint a[2] = {1, 2, 3}; }", "too many values for `int[2]`"),
    ("__global__ void k(int* p) {\n[] { *p = 1; }(); }", "is not captured"),
    ("__device__ int f(long); __device__ int f(float); __global__ void k() {\nf(1); }", "several overloads of `f`"),
    ("__device__ int f(); __global__ void k(int* p) {\n*p = f(); }", "`f` is declared but never defined"),
    ("template <int N> struct S {\nstatic_assert(N > 1, \"small\"); }; __global__ void k() { S<1> s; }", "assertion failed: small"),
    ("#include <cooperative_groups.h>\n__global__ void k() { namespace c = cooperative_groups; c::tiled_partition<3>(c::this_thread_block()); }", "power of two"),
    ("__global__ void k(int* p) {\nasm(\"tcgen05.fence;\"); }", "`tcgen05.fence`"),
    ("__global__ void k(int* p) {\n*p = *(int*)malloc(4); }", "no heap"),
    ("__global__ void k(int* p) {\n__int128 wide = *p; }", "`__int128` is not supported"),
    ("struct S { __device__ virtual int f() { return 1; } }; __global__ void k(S* s, int* p) {\n*p = s->f(); }", "virtual functions"),
    ("__global__ void k(int* p) {\nif (*p) goto in; for (;;) { in: return; } }", "`in` is not one"),
    ("__global__ void k(int* p) { switch (*p) { case 0: if (p[1]) {\ncase 1: *p = 2; } } }", "directly in its `switch`"),
    ("int host(); __global__ void k(int* p) {\n*p = host(); }", "`host` is a host function"),
    ("struct S { int x; S() : x(5) {} };\n__global__ void k(int* p) { *p = S{}.x; }", "constructor of `S` is a host function"),
    ("const int n = 4; namespace a { int n;\n__device__ int f() { return n; } } __global__ void k(int* p) { *p = a::f(); }", "`n` belongs to the host"),
    ("__device__ int f(double); int f(int);\n__global__ void k(int* p) { *p = f(1); }", "`f` is a host function"),
];

#[test]
fn a_fault_is_named_at_the_users_line() {
    for (text, cause) in FAULTS {
        let message = compile(text, Doubles::Native).expect_err(text).to_string();
        assert!(message.starts_with("test.cu:2: error: ") && message.contains(cause), "{text}\n{message}");
    }
}

#[test]
fn what_never_runs_is_not_refused() {
    let text = "__device__ int undefined(); __device__ void unused() { this is not C++ }
        template <bool Fast> __device__ void step(int* p) { if (Fast) asm(\"unheard.of;\"); else *p = sizeof undefined(); }
        __global__ void k(int* p) { step<false>(p); }";
    compile(text, Doubles::Native).unwrap();
}

#[test]
fn a_source_without_end_meets_a_limit() {
    let in_kernel = |body: String| format!("__global__ void k(int* p) {{ {body} }}");
    for text in [
        in_kernel(format!("*p = {}1;", "- ".repeat(50_000))),
        in_kernel(format!("*p = 1{};", " + *p".repeat(20_000))),
        in_kernel(format!("*p = {}1;", "*p ? 1 : ".repeat(10_000))),
        in_kernel(format!("{};", "if (*p) ".repeat(10_000))),
        in_kernel(format!("{};", "if (*p) ; else ".repeat(600))),
        in_kernel(format!("int a{};", "[1]".repeat(10_000))),
        in_kernel(format!("int {}q;", "*".repeat(10_000))),
        format!("template <class> struct A; __global__ void k({}int{}* p) {{}}", "A<".repeat(5000), ">".repeat(5000)),
        "template <int N> struct A : A<N + 1> {}; __global__ void k(A<0> a) {}".to_owned(),
        "template <class T> __device__ auto f(T x) { return f(&x); } __global__ void k() { f(1); }".to_owned(),
        "template <int N> __device__ void f() { f<N + 1>(); } __global__ void k() { f<0>(); }".to_owned(),
        "template <class... T> struct A : A<T..., T...> {}; __global__ void k(A<int> a) {}".to_owned(),
        "constexpr int f(int n) { return f(n + 1); } __global__ void k() { int a[f(0)]; }".to_owned(),
        "constexpr int f() { for (;;); } __global__ void k() { int a[f()]; }".to_owned(),
    ] {
        let result = compile(&text, Doubles::Native).map(drop);
        assert!(matches!(result, Err(Error::SourceLimit(_))), "{}: {result:?}", &text[..60]);
    }
}
