// Sets the sizes of a graph's indirect dispatches from a scalar. It runs as one workgroup.

const GATE = 0u;
const RESIZE_FOLDED = 2u;
const NOWHERE = 0xffffffffu;
const INVOCATIONS = 64u;

struct Job {
    // The grid that a resized dispatch was recorded for.
    largest: vec3u,
    // The gate that has to be open for this job's slot to run.
    parent: u32,
    // The first block of a folded dispatch.
    first: vec3u,
    slot: u32,
    // Where the kernel's parameters hold its grid.
    words: vec3u,
    // The slots that a gate controls, or the words that a grid is read from.
    count: u32,
    source: u32,
    kind: u32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> state: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> sizes: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> parameters: array<u32>;

fn resized() -> vec3u {
    var grid = job.largest;
    for (var axis = 0u; axis < 3; axis++) {
        if axis < job.count {
            grid[axis] = min(grid[axis], source[job.source + axis]);
        }
        if job.words[axis] != NOWHERE {
            parameters[job.words[axis]] = grid[axis];
        }
    }
    if any(grid <= job.first) {
        return vec3u();
    }
    if job.kind != RESIZE_FOLDED {
        return grid;
    }
    // Rows keep the width that the kernel's parameters give them.
    let full = state[job.slot].xyz;
    let left = grid - job.first;
    return min(full, vec3u(left.x, left.y, (left.x - 1) / full.x + 1));
}

@compute @workgroup_size(INVOCATIONS)
fn main(@builtin(local_invocation_index) invocation: u32) {
    let is_reached = state[job.parent].x != 0;
    // A loop is the parent of its own next round.
    storageBarrier();
    if job.kind == GATE {
        let is_open = u32(is_reached && source[job.source] != 0);
        for (var index = invocation; index < job.count; index += INVOCATIONS) {
            sizes[job.slot + 1 + index] = state[job.slot + 1 + index] * is_open;
        }
        if invocation == 0 {
            state[job.slot].x = is_open;
        }
    } else if invocation == 0 {
        sizes[job.slot] = vec4u(resized() * u32(is_reached), 0);
    }
}
