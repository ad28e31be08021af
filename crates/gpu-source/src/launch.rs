//! The shape of a launch.

use std::fmt;

/// An extent along x, y and z. It converts from a number, a pair, a triple or an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The extent that varies fastest.
    pub x: u32,
    /// The second extent.
    pub y: u32,
    /// The third extent.
    pub z: u32,
}

impl Dim3 {
    /// The product of its extents.
    pub fn volume(self) -> u128 {
        u128::from(self.x) * u128::from(self.y) * u128::from(self.z)
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}

impl<const N: usize> From<[u32; N]> for Dim3 {
    fn from(extents: [u32; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a launch has one to three dimensions") };
        let along = |axis| extents.get(axis).copied().unwrap_or(1);
        Self { x: along(0), y: along(1), z: along(2) }
    }
}

impl From<Dim3> for [u32; 3] {
    fn from(Dim3 { x, y, z }: Dim3) -> Self {
        [x, y, z]
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.x, self.y, self.z)
    }
}

/// A grid of blocks of threads, and each block's dynamic shared memory.
///
/// ```
/// # use gpu_source::Launch;
/// assert_eq!(Launch::linear(1000, 256), Launch::new(4, 256));
/// assert_eq!(Launch::covering([1920, 1080], [16, 16]).grid, (120, 68).into());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Launch {
    /// Blocks in the grid. An empty grid is valid and runs nothing.
    pub grid: Dim3,
    /// Threads in a block.
    pub block: Dim3,
    /// Bytes of `extern __shared__` memory.
    pub shared_bytes: u32,
}

impl Launch {
    /// What `<<<grid, block>>>` says.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { grid: grid.into(), block: block.into(), shared_bytes: 0 }
    }

    /// The fewest blocks of `block` threads that give each of `len` elements a thread.
    pub fn linear(len: usize, block: u32) -> Self {
        Self::covering([len], [block])
    }

    /// The smallest grid that gives each point of `extent` a thread, in one to three dimensions.
    pub fn covering<const N: usize>(extent: [usize; N], block: [u32; N]) -> Self {
        // A count that saturates, like a block of zero, is refused at the launch.
        let blocks =
            |axis: usize| u32::try_from(extent[axis].div_ceil(block[axis].max(1) as usize)).unwrap_or(u32::MAX);
        Self::new(std::array::from_fn::<u32, N, _>(blocks), block)
    }

    /// Gives each block `bytes` of dynamic shared memory.
    #[must_use]
    pub fn shared(mut self, bytes: u32) -> Self {
        self.shared_bytes = bytes;
        self
    }
}
