//! The host's memory for a session's outputs, which comes back when they are dropped.
//!
//! Fresh memory costs a fault for each page, and on CUDA a second copy since it is not pinned. That can take as long as
//! the model does.

use std::sync::{Arc, Mutex, Weak};

use gpu_core::HostBuffer;
use gpu_core::internal::lock;

#[derive(Default)]
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a browser's outputs come in fresh memory"))]
pub(crate) struct Shelf(Arc<Mutex<Stock>>);

#[derive(Default)]
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a browser's outputs come in fresh memory"))]
struct Stock {
    /// The latest is last.
    idle: Vec<HostBuffer<u64>>,
    /// Those of all its buffers, idle or not.
    words: usize,
}

/// A tensor's elements, aligned for any type. There may be more than it needs.
pub(crate) struct Words {
    pub(crate) buffer: HostBuffer<u64>,
    home: Weak<Mutex<Stock>>,
}

impl Shelf {
    /// Room for `bytes`, which holds anything. It gives none for a small output, or if callers keep many outputs.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn lend(&self, gpu: &gpu_core::Gpu, bytes: usize) -> Option<Words> {
        const LEAST_WORDS: usize = (128 << 10) / 8;
        const MOST_WORDS: usize = (256 << 20) / 8;
        let wanted = Some(bytes.div_ceil(8)).filter(|words| (LEAST_WORDS..=MOST_WORDS).contains(words))?;
        // Outputs of about one size can then share a buffer.
        let len = wanted.next_multiple_of(wanted.next_power_of_two() / 8);
        let home = Arc::downgrade(&self.0);
        let mut stock = lock(&self.0);
        if let Some(index) = stock.idle.iter().rposition(|buffer| (wanted..=2 * len).contains(&buffer.len())) {
            return Some(Words { buffer: stock.idle.remove(index), home });
        }
        while stock.words + len > MOST_WORDS {
            stock.idle.first()?;
            stock.words -= stock.idle.remove(0).len();
        }
        let buffer = gpu.host_buffer(len).ok()?;
        stock.words += len;
        Some(Words { buffer, home })
    }
}

impl From<Vec<u64>> for Words {
    fn from(words: Vec<u64>) -> Self {
        Self { buffer: words.into(), home: Weak::new() }
    }
}

impl Clone for Words {
    fn clone(&self) -> Self {
        self.buffer.to_vec().into()
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        if let Some(stock) = self.home.upgrade() {
            lock(&stock).idle.push(std::mem::replace(&mut self.buffer, Vec::new().into()));
        }
    }
}
