// Counts to a number that the compiler cannot know, by steps that it cannot merge.

@group(0) @binding(0) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(1)
fn main() {
    var noise = 1u;
    var count = 0u;
    for (; count < words[0] + 100000 && noise != 0; count++) {
        noise ^= noise << 13;
        noise ^= noise >> 17;
        noise ^= noise << 5;
    }
    words[0] = u32(count == 100000);
}
