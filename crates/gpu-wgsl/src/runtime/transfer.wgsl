// Copies or fills a run of bytes that need not be whole words. Each invocation owns one word of `to`.

struct Job {
    // The bytes of `to` that change.
    start: u32,
    end: u32,
    // Where in `origin` the first of them comes from, unless they are filled.
    origin_start: u32,
    fills: u32,
    pattern: u32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read> origin: array<u32>;
@group(0) @binding(2) var<storage, read_write> to: array<u32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let index = job.start / 4 + id.x;
    if index * 4 >= job.end {
        return;
    }
    let is_whole = index * 4 >= job.start && index * 4 + 4 <= job.end;
    if is_whole && job.fills != 0 {
        to[index] = job.pattern;
        return;
    }
    if is_whole && job.start % 4 == job.origin_start % 4 {
        to[index] = origin[(index * 4 - job.start + job.origin_start) / 4];
        return;
    }
    var word = to[index];
    for (var at = max(index * 4, job.start); at < min(index * 4 + 4, job.end); at++) {
        var byte = extractBits(job.pattern, at % 4 * 8, 8);
        if job.fills == 0 {
            let source = at - job.start + job.origin_start;
            byte = extractBits(origin[source / 4], source % 4 * 8, 8);
        }
        word = insertBits(word, byte, at % 4 * 8, 8);
    }
    to[index] = word;
}
