// Each invocation says whether its subgroup is the WIDTH invocations of consecutive index around it.

@group(0) @binding(0) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(SHAPE.x, SHAPE.y, SHAPE.z)
fn main(@builtin(local_invocation_index) index: u32, @builtin(subgroup_size) width: u32) {
    // naga has the built-in for this only in workgroups of one dimension.
    let lane = subgroupExclusiveAdd(1u);
    let first = index - index % WIDTH;
    let members = min(WIDTH, SHAPE.x * SHAPE.y * SHAPE.z - first);
    let leader = subgroupShuffle(index, 0u);
    let present = subgroupBallot(true).x;
    words[index] = u32(width == WIDTH && lane == index - first && leader == first && present == 0xffffffffu >> (32 - members));
}
