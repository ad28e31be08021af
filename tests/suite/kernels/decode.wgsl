// Copies each argument to `out` as a float, and counts its invocations.

alias calls_element = atomic<u32>;
/* alias out_element = u32; /* Comments nest. */ alias out_element = u32; */

@compute @workgroup_size(BLOCK_X, 2)
fn decode(@builtin(local_invocation_index) index: u32) {
    atomicAdd(&calls[0], 1u);
    let a = args();
    var values = array(
        f32(a.flag), f32(a.tiny), f32(a.count), a.scale, a.half_scale, f32(a.wide.y),
        bitcast<f32>(a.corner[2]), f32(a.out_length), f32(a.absent_length), f32(table[1]), f32(BLOCK_X),
    );
    if index < 11 {
        out[index] = values[index];
    }
}
