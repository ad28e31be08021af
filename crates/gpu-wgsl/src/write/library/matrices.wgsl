// `mma.sync.m16n8k16` on halves. WGSL cannot reach the elements of a cooperative matrix, so `spirv/matrices.rs` finds
// this by name, and gives it a body that uses the matrix units.

fn subgroup_matrix_product(a: vec4<u32>, b: vec2<u32>, c: vec4<f32>) -> vec4<f32> {
    let lane = subgroupExclusiveAdd(1u);
    var sums = c;
    for (var turn = 0u; turn < 8u; turn++) {
        let side = turn / 4u;
        let of_row = lane / 4u * 4u + turn % 4u;
        let of_column = lane % 4u * 8u + turn % 4u;
        let upper = unpack2x16float(subgroupShuffle(a[2u * side], of_row));
        let lower = unpack2x16float(subgroupShuffle(a[2u * side + 1u], of_row));
        let left = unpack2x16float(subgroupShuffle(b[side], of_column));
        let right = unpack2x16float(subgroupShuffle(b[side], of_column + 4u));
        sums += vec4(dot(upper, left), dot(upper, right), dot(lower, left), dot(lower, right));
    }
    return sums;
}
