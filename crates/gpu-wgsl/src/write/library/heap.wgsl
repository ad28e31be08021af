// The directory is a hash table of buffers: each entry is a tag and that buffer's place, and tag 0 ends a search.
// A place is the buffer's offset in its window, which is a multiple of 256, plus the window's number.

// Gives 255, which is no window's number, for a tag that is not there.
fn heap_place(tag: u32) -> u32 {
    let mask = arrayLength(&directory) - 1u;
    var slot = (tag >> 1u) & mask;
    while (directory[slot].x != tag) & (directory[slot].x != 0u) {
        slot = (slot + 1u) & mask;
    }
    return directory[slot].y;
}
