//! Hands out the blocks of a launch.
//!
//! Each worker has a stretch of the grid that it starts on, so that from one launch to the next a block returns to the
//! core whose cache holds its data. One that has finished its own helps with the others'.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Workers beyond this many share stretches.
const MAX_STRETCHES: usize = 64;
/// The last shares of a stretch shrink to this fraction of a whole one, so that workers finish together.
const LEAST_FRACTION: u64 = 8;

/// How many groups of a stretch have been claimed. Each has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Stretch(AtomicU64);

pub(super) struct Shares<'a> {
    stretches: &'a [Stretch],
    blocks: u64,
    /// The blocks that are best run together, and the most groups of them that are claimed at once.
    group: u64,
    share: u64,
    /// The groups of the grid, and of a stretch.
    groups: u64,
    length: u64,
}

impl<'a> Shares<'a> {
    /// Calls `run` with `blocks` dealt out into a stretch for each of the `workers`. With one, they start in index order.
    pub(super) fn deal<T>(blocks: u64, workers: usize, group: u64, share: u64, run: impl FnOnce(Shares<'_>) -> T) -> T {
        // Groups are not worth an idle core.
        let group = if blocks / group >= workers as u64 { group } else { 1 };
        let share = share.div_ceil(group).max(1);
        let count = workers.min(MAX_STRETCHES);
        let groups = blocks.div_ceil(group);
        let length = groups.div_ceil(count as u64);
        if count == 1 {
            return run(Shares { stretches: &[Stretch::default()], blocks, group, share, groups, length });
        }
        let stretches: [Stretch; MAX_STRETCHES] = std::array::from_fn(|_| Stretch::default());
        run(Shares { stretches: &stretches[..count], blocks, group, share, groups, length })
    }

    /// The first group of a stretch.
    fn start(&self, stretch: usize) -> u64 {
        (self.length * stretch as u64).min(self.groups)
    }

    /// The ranges of blocks that a worker gets, for as long as it asks and any are left.
    pub(super) fn claims(&'a self, worker: usize) -> impl Iterator<Item = (u64, u64)> + 'a {
        let count = self.stretches.len();
        (0..count).flat_map(move |turn| std::iter::from_fn(move || self.claim((worker + turn) % count)))
    }

    pub(super) fn are_all_claimed(&self) -> bool {
        let mut stretches = self.stretches.iter().enumerate();
        stretches.all(|(index, taken)| self.start(index) + taken.0.load(Relaxed) == self.start(index + 1))
    }

    fn claim(&self, stretch: usize) -> Option<(u64, u64)> {
        let start = self.start(stretch);
        let length = self.start(stretch + 1) - start;
        let share = |taken: u64| {
            let left = length - taken;
            (left / 2).clamp(self.share.div_ceil(LEAST_FRACTION), self.share).min(left)
        };
        let advance = |taken: u64| (taken < length).then(|| taken + share(taken));
        let taken = self.stretches[stretch].0.fetch_update(Relaxed, Relaxed, advance).ok()?;
        let first = (start + taken) * self.group;
        Some((first, (first + share(taken) * self.group).min(self.blocks)))
    }
}

#[cfg(test)]
mod tests {
    use super::Shares;

    #[test]
    fn every_block_is_handed_out_once_and_each_worker_starts_on_its_own() {
        for (blocks, workers, group, share) in
            [(1000, 4, 1, 16), (1003, 3, 8, 20), (5, 70, 8, 1), (77, 1, 16, u64::MAX)]
        {
            Shares::deal(blocks, workers, group, share, |shares| {
                let mut claims = Vec::from_iter(shares.claims(workers / 2).take(1));
                if blocks == 1000 {
                    assert_eq!(claims, [(500, 516)]);
                }
                claims.extend(shares.claims(0));
                claims.sort_unstable();
                let listed = claims.iter().flat_map(|&(first, last)| first..last);
                assert!(listed.eq(0..blocks), "{claims:?}");
            });
        }
    }
}
