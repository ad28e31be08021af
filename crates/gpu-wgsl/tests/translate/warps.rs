//! `__syncwarp` has to order memory, which `subgroupBarrier` alone does not.

use gpu_wgsl::{Capabilities, order_warp_barriers};
use naga::valid::{Capabilities as Features, ValidationFlags, Validator};

use crate::translate;

const THROUGH_SHARED: &str = "__global__ void k(int* y) {
    __shared__ int s[64];
    s[threadIdx.x] = threadIdx.x;
    __syncwarp();
    y[threadIdx.x] = s[threadIdx.x ^ 1];
}";
const THROUGH_A_BUFFER: &str = "__global__ void k(int* y) {
    y[threadIdx.x] = threadIdx.x;
    __syncwarp();
    y[64 + threadIdx.x] = y[threadIdx.x ^ 1];
}";
const VOLATILE: &str = "__global__ void k(int* y) {
    __shared__ volatile int s[64];
    s[threadIdx.x] = threadIdx.x;
    y[threadIdx.x] = s[threadIdx.x ^ 1];
}";

// Numbers of the SPIR-V specification.
const OP_CONSTANT: u32 = 43;
const OP_CONTROL_BARRIER: u32 = 224;
const SCOPE_SUBGROUP: u32 = 3;
const UNIFORM_MEMORY: u32 = 0x40;
const WORKGROUP_MEMORY: u32 = 0x100;

/// The execution scope of each barrier in the SPIR-V of `source`, and the memory that it orders.
fn barriers(source: &str) -> Vec<(u32, u32)> {
    let module = order_warp_barriers(&translate(source, &Capabilities::FULL).unwrap().text).unwrap();
    let info = Validator::new(ValidationFlags::all(), Features::all()).validate(&module).unwrap();
    let options = naga::back::spv::Options {
        lang_version: (1, 3),
        zero_initialize_workgroup_memory: naga::back::spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    let words = naga::back::spv::write_vec(&module, &info, &options, None).unwrap();
    let mut rest = &words[5..];
    let instructions: Vec<&[u32]> = std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16) as usize)).collect();
    let all = |opcode: u32| instructions.iter().filter(move |words| words[0] & 0xffff == opcode);
    let constant = |id: u32| all(OP_CONSTANT).find(|words| words[2] == id).unwrap()[3];
    let ordered = |words: &&[u32]| (constant(words[1]), constant(words[3]) & (UNIFORM_MEMORY | WORKGROUP_MEMORY));
    all(OP_CONTROL_BARRIER).map(ordered).collect()
}

#[test]
fn on_vulkan_it_orders_what_the_lanes_share() {
    assert_eq!(barriers(THROUGH_SHARED), [(SCOPE_SUBGROUP, WORKGROUP_MEMORY)]);
    assert_eq!(barriers(VOLATILE), [(SCOPE_SUBGROUP, WORKGROUP_MEMORY)]);
    assert_eq!(barriers(THROUGH_A_BUFFER), [(SCOPE_SUBGROUP, WORKGROUP_MEMORY | UNIFORM_MEMORY)]);
}

#[test]
fn volatile_loads_are_atomic() {
    assert!(translate(VOLATILE, &Capabilities::FULL).unwrap().text.contains("atomicLoad"));
}

#[test]
fn on_metal_an_exchange_through_a_buffer_takes_the_workgroup() {
    let mut metal = Capabilities::FULL;
    metal.warps_order_buffers = false;
    assert!(translate(THROUGH_SHARED, &metal).unwrap().text.contains("subgroupBarrier"));
    let text = translate(THROUGH_A_BUFFER, &metal).unwrap().text;
    assert!(text.contains("storageBarrier") && !text.contains("subgroupBarrier"), "{text}");
}

#[test]
fn a_barrier_that_orders_buffers_reaches_only_those_who_meet_at_it() {
    let source =
        "__global__ void k(int* p) { p[threadIdx.x] = 1; __syncthreads(); p[threadIdx.x] += p[threadIdx.x ^ 32]; }";
    let words = gpu_wgsl::spirv::compile(&translate(source, &Capabilities::FULL).unwrap().text, None).unwrap();
    let mut rest = &words[5..];
    let instructions = std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16) as usize));
    let barriers: Vec<_> = instructions.filter(|words| words[0] & 0xffff == OP_CONTROL_BARRIER).collect();
    assert!(barriers.len() == 2 && barriers.iter().all(|words| words[1] == words[2]), "{barriers:?}");
}

#[test]
fn wmma_becomes_products_of_cooperative_matrices() {
    const OP_COOPERATIVE_MATRIX_MUL_ADD: u32 = 4459;
    let source = "#include <mma.h>
        using namespace nvcuda::wmma;
        __global__ void k(const half* from, float* to) {
            __shared__ half square[256];
            square[threadIdx.x] = from[threadIdx.x];
            __syncthreads();
            fragment<matrix_a, 16, 16, 16, half, row_major> a;
            fragment<matrix_b, 16, 16, 16, half, col_major> b;
            fragment<accumulator, 16, 16, 16, float> c;
            fill_fragment(c, 1.f);
            load_matrix_sync(a, square, 16);
            load_matrix_sync(b, from, 16);
            mma_sync(c, a, b, c);
            store_matrix_sync(to, c, 16, mem_row_major);
        }";
    let text = translate(source, &Capabilities::FULL).unwrap().text;
    assert_eq!(text.matches("= subgroup_matrix_product(").count(), 2, "{text}");
    let words = gpu_wgsl::spirv::compile(&text, None).unwrap();
    assert!(words.contains(&(6 << 16 | OP_COOPERATIVE_MATRIX_MUL_ADD)));
}
