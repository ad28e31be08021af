// Writes the report buffer, whose layout the `report` module describes.

// The index of `words` free words, or 0 if there are none.
fn report_reserve(words: u32) -> u32 {
    let room = arrayLength(&report) - 2u;
    // The count stops once it has passed the end, so it cannot wrap.
    if atomicLoad(&report[0]) > room {
        return 0u;
    }
    let used = atomicAdd(&report[0], words);
    if used + words <= room {
        return used + 2u;
    }
    if used < room {
        atomicStore(&report[used + 2u], 0u);
    }
    return 0u;
}

fn report_write(index: u32, word: u32) {
    atomicStore(&report[index], word);
}

fn report_failure(number: u32) {
    loop {
        let outcome = atomicCompareExchangeWeak(&report[1], 0u, number);
        if outcome.exchanged || outcome.old_value != 0u {
            break;
        }
    }
}
