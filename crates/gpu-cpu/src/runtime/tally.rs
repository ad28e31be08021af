//! Lets each worker count into a copy of its own of a buffer that a kernel only counts into.

use std::cell::RefCell;
use std::ffi::c_void;

use super::abi;

/// A larger copy would not stay in the worker's cache.
const MAX_BYTES: usize = 1 << 20;

thread_local! {
    static COPY: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// The buffer of one launch.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    address: u64,
    pub(super) bytes: usize,
    code: abi::Tally,
}

impl Tally {
    /// The buffer that a variant counts into, if it is small and the kernel can reach it through no other argument.
    ///
    /// # Safety
    /// `args` and `lengths` are those of a launch of that variant.
    pub(super) unsafe fn of_launch(code: abi::Tally, args: *const *mut c_void, lengths: &[usize]) -> Option<Self> {
        code.merge?;
        let span = |argument: usize| {
            let bytes = *lengths.get(argument).filter(|&&bytes| bytes != usize::MAX)?;
            // SAFETY: an argument with a length is a buffer, whose cell holds its address.
            let address = unsafe { args.add(argument).read().cast::<u64>().read_unaligned() };
            Some(address..address + bytes as u64)
        };
        let own = span(code.argument as usize)?;
        let bytes = (own.end - own.start) as usize;
        let mut others = (0..u64::BITS as usize).filter(|argument| code.others >> argument & 1 == 1);
        let is_alone =
            others.all(|other| span(other).is_some_and(|other| other.end <= own.start || own.end <= other.start));
        (is_alone && bytes <= MAX_BYTES).then_some(Self { address: own.start, bytes, code })
    }

    /// Gives `work` a fresh copy to count into, and then adds that to the buffer.
    pub(super) fn with_copy<T>(self, work: impl FnOnce(*mut u8) -> T) -> T {
        // A thread that is ending has lost its copy, and makes a new one.
        let mut copy = COPY.try_with(RefCell::take).unwrap_or_default();
        copy.clear();
        copy.resize(self.bytes.div_ceil(size_of::<u64>()), self.code.identity);
        let result = work(copy.as_mut_ptr().cast());
        if let Some(merge) = self.code.merge {
            // SAFETY: the buffer and the copy both have that many bytes, and the launch keeps the code loaded.
            unsafe { merge(self.address, copy.as_ptr().cast(), self.bytes as u64) };
        }
        _ = COPY.try_with(|kept| kept.replace(copy));
        result
    }
}
