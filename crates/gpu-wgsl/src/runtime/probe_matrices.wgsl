// Each lane says whether its four sums of a product are those that `mma.sync` would give it. The elements are small
// whole numbers with no pattern, so the sums are exact, and any other order of them shows.

@group(0) @binding(0) var<storage, read_write> verdicts: array<u32>;

const A = 1u;
const B = 2u;
const C = 3u;

fn element(matrix: u32, line: u32, level: u32) -> f32 {
    let place = matrix * 256u + line * 16u + level;
    return f32((place * place * 0x9e3779b9u) >> 27u);
}

fn pair(matrix: u32, line: u32, level: u32) -> u32 {
    return pack2x16float(vec2(element(matrix, line, level), element(matrix, line, level + 1u)));
}

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) lane: u32) {
    let line = lane / 4u;
    let first = lane % 4u * 2u;
    let a = vec4(pair(A, line, first), pair(A, line + 8u, first), pair(A, line, first + 8u), pair(A, line + 8u, first + 8u));
    let b = vec2(pair(B, line, first), pair(B, line, first + 8u));
    var c: vec4<f32>;
    var wanted: vec4<f32>;
    for (var sum = 0u; sum < 4u; sum++) {
        let row = line + sum / 2u * 8u;
        let column = first + sum % 2u;
        c[sum] = element(C, row, column);
        wanted[sum] = c[sum];
        for (var level = 0u; level < 16u; level++) {
            wanted[sum] += element(A, row, level) * element(B, column, level);
        }
    }
    verdicts[lane] = u32(all(subgroup_matrix_product(a, b, c) == wanted));
}
