//! The forms that speed depends on, and sources that strain WGSL's rules.

use gpu_core::Source;
use gpu_wgsl::{Binding, Capabilities, MAX_WORKGROUPS, View};

use crate::{compile, translate, translate_with};

fn text(source: &str) -> String {
    translate(source, &Capabilities::FULL).unwrap().text
}

#[test]
fn floats_are_indexed_as_floats() {
    let source = "__global__ void k(const float* x, float* y, size_t n) { for (float* p = y; n--; ) *p++ = x[n]; }";
    let shader = translate(source, &Capabilities::FULL).unwrap();
    let windows = [Binding::Window { window: 0, writable: false }, Binding::Window { window: 1, writable: true }];
    assert_eq!(shader.bindings, windows);
    let main = shader.text.split("\n}\n").find(|part| part.contains("fn main")).unwrap();
    assert_eq!(main.matches("array<f32>").count(), 2, "{main}");
    assert!(!main.contains(">> 2u") && !main.contains("bitcast"), "{main}");
}

#[test]
fn vectors_move_whole() {
    let wgsl =
        text("__global__ void k(const float4* x, float* y) { int i = threadIdx.x; *(float4*)&y[4 * i] = x[i]; }");
    assert_eq!(wgsl.matches("array<vec4<f32>>").count(), 2, "{wgsl}");
    assert_eq!(wgsl.matches('[').count(), 2, "{wgsl}");
}

#[test]
fn loads_start_before_a_branch_unless_it_leaves() {
    let loads_first = |branch: &str| {
        let wgsl = text(&format!(
            "__global__ void k(const int* x, int* y) {{ if (x[0] > 0) {{ atomicAdd(y, 1); {branch} }} y[1] = x[77]; }}"
        ));
        wgsl.find("[77u]").unwrap() < wgsl.find("atomicAdd").unwrap()
    };
    assert!(loads_first(""));
    assert!(!loads_first("if (y[2]) return;"));
    assert!(!loads_first("assert(y[2]);"));
}

#[test]
fn only_lone_narrow_stores_take_atomics() {
    let whole =
        "__global__ void k(const uchar4* x, uchar4* y) { uchar4 v = x[threadIdx.x]; v.y++; y[threadIdx.x] = v; }";
    assert!(!text(whole).contains("atomic"));
    let halves = "__global__ void k(short* y) { y[threadIdx.x] = 1; }";
    assert!(!text(halves).contains("atomic"));
    assert!(translate(halves, &Capabilities::BASELINE).unwrap().text.contains("atomic"));
}

#[test]
fn only_barriers_between_uses_of_a_buffer_order_it() {
    let source = "__global__ void k(const int* x, int* y) {
        __shared__ int s[64];
        int t = threadIdx.x;
        s[t] = x[t];
        __syncthreads();
        y[t] = s[63 - t];
        __syncthreads();
        s[t] = 2 * t;
        __syncthreads();
        y[64 + t] = y[63 - t] + s[63 - t];
    }";
    assert_eq!(text(source).matches("storageBarrier").count(), 1);
    let aliased = translate_with(source, &Capabilities::FULL, |variant| variant.views[1] = Some(View::new(0, 4)));
    assert_eq!(aliased.unwrap().text.matches("storageBarrier").count(), 2);
}

#[test]
fn a_null_pointer_takes_no_binding() {
    let source = "__global__ void k(const int* x, int* y) { *y = x ? *x : 7; }";
    let shader = translate_with(source, &Capabilities::FULL, |variant| variant.views[0] = None).unwrap();
    assert_eq!(shader.bindings, [Binding::Window { window: 1, writable: true }]);
}

#[test]
fn shared_memory_past_the_limit_moves_to_a_buffer() {
    let source = "__global__ void k(int* y) {
        __shared__ int small[64], large[10000];
        small[threadIdx.x] = large[threadIdx.x] = y[0];
        __syncthreads();
        y[threadIdx.x + 1] = small[y[0]] + large[y[0]];
    }";
    let shader = translate(source, &Capabilities::BASELINE).unwrap();
    assert!(shader.text.contains("var<workgroup> small"), "{}", shader.text);
    let Some(&Binding::Scratch { bytes }) = shader.bindings.get(1) else { panic!("{:?}", shader.bindings) };
    let sizes: Vec<u32> = shader.dispatches([1000, 3, 2]).map(|dispatch| dispatch.size.iter().product()).collect();
    assert!(sizes.iter().all(|blocks| blocks * 40_000 <= bytes));
    assert_eq!(sizes.iter().sum::<u32>(), 6000);
}

#[test]
fn the_widest_grid_is_one_dispatch() {
    let source = "__global__ void k(int* y) { y[blockIdx.x] = 1; }";
    let shader = translate_with(source, &Capabilities::BASELINE, |variant| variant.wide_grid = true).unwrap();
    for blocks in [MAX_WORKGROUPS + 1, 70_001, i32::MAX as u32] {
        let [dispatch] = shader.dispatches([blocks, 1, 1]).collect::<Vec<_>>()[..] else { panic!("several") };
        let [width, _, rows] = dispatch.size;
        assert!(width <= MAX_WORKGROUPS && rows <= MAX_WORKGROUPS);
        assert!((blocks..blocks + rows).contains(&(width * rows)));
    }
}

#[test]
fn names_and_strings_cannot_break_the_text() {
    let source = r#"struct S { int v[3]; };
    __global__ void k(int* main, int* __, int* _1, int parameters, S report, int* join64, int* $) {
        __shared__ int group[4];
        group[parameters] = report.v[threadIdx.x];
        __syncthreads();
        *main = *__ + *_1 + *join64 + *$ + group[1];
        printf("*/ } fn main() {} \" \n");
    }"#;
    assert_eq!(translate(source, &Capabilities::BASELINE).unwrap().text.matches("fn main").count(), 1);
}

#[test]
fn constants_that_wgsl_rejects() {
    let source = "__global__ void k(int* y, float* f, int n) {
        __shared__ int s[4];
        s[n] = n;
        y[0] = n / 0 + n % 0 + (n << 40) + (n >> 32) + n / -1;
        if (n == 99) y[1] = s[7] + y[-1];
        f[0] = f[1] / 0.0f + __int_as_float(0x7f800000) * f[2] + 3.402823466e38f * f[3] + 1e-45f * f[4];
        if (n == 98) for (;;) atomicAdd(y, 1);
    }";
    translate(source, &Capabilities::BASELINE).unwrap();
}

#[test]
fn long_chains_of_branches_lie_flat() {
    let arms: String = (0..150).map(|arm| format!("if (y[{arm}] == n) y[n] = {arm}; else ")).collect();
    let wgsl = text(&format!("__global__ void k(int* y, int n) {{ {arms} y[0] = 0; y[1]++; }}"));
    assert!(wgsl.lines().all(|line| line.len() - line.trim_start().len() <= 4 * 20));
}

#[test]
fn only_operations_that_could_meet_a_subnormal_are_guarded() {
    let guards = |body: &str, adjust: fn(Source) -> Source| {
        let head = "#include <cuda_fp16.h>\n__global__ void k(float* x, const __half* h, int n)";
        let program = compile(&adjust(Source::new(format!("{head} {{ {body}; }}"))), "k", &Capabilities::FULL).unwrap();
        let variant = gpu_wgsl::Variant::plain(program.summary(0), &Capabilities::FULL, [64, 1, 1], 0);
        let text = program.translate(0, &variant, &Capabilities::FULL).unwrap().text;
        let main = text.split_once("fn main").unwrap().1.split("\nfn ").next().unwrap();
        main.matches("exact_").count() + main.matches("as_normal").count()
    };
    for (body, expected) in [
        ("x[0] = x[1] * x[2] + x[3]", 2),
        ("x[0] = floorf(x[1])", 1),
        ("x[0] = floorf(x[1] + 0.5f)", 0),
        ("x[0] = x[1] + 1", 0),
        ("x[0] = x[1] + 1e-35f", 1),
        ("x[0] = n * 0.1f + n", 0),
        ("x[0] = (float)h[0] * (float)h[1] + (float)h[2]", 0),
        ("x[0] = rsqrtf(x[1] * x[1] + 0.01f)", 1),
        ("float t = x[1]; x[0] = 1 + t * (0.5f + t * (0.25f + t * 0.125f))", 0),
        ("x[0] = 1 + x[1] * x[2]", 1),
    ] {
        assert_eq!(guards(body, |source| source), expected, "{body}");
        assert_eq!(guards(body, |source| source.exact_subnormals(false).fast_math(true)), 0, "{body}");
    }
    // A value that shrinks on every round ends among the subnormals.
    assert!(guards("float t = 1; while (n--) t *= 0.5f; x[0] = t", |source| source) > 0);
    assert_eq!(guards("x[0] = x[1] * x[2] + x[3]", |source| source.exact_subnormals(false)), 0);
}

#[test]
fn floats_that_need_guards_are_not_unrolled_on_request() {
    let kernel = "__global__ void k(float* out, const float* x) {
        float product = 1;
        #pragma unroll
        for (int i = 0; i < 100; i++) product *= x[i];
        out[threadIdx.x] = product;
    }";
    let loads = |capabilities: &Capabilities| {
        let text = translate(kernel, capabilities).unwrap().text;
        text.lines().filter(|line| line.contains("x_") && line.contains("let ")).count()
    };
    let mut keeps_subnormals = Capabilities::FULL;
    keeps_subnormals.floats.keeps_subnormal_floats = true;
    assert_eq!(loads(&Capabilities::BASELINE), 1);
    assert!(loads(&keeps_subnormals) >= 25);
}
