//! Reads the cells of a launch.

use std::ffi::c_void;

use gpu_core::{Error, Result, Signature};

use super::context::Context;
use super::memory::Range;

pub(super) struct Arguments<'a> {
    kernel: &'a str,
    signature: &'a Signature,
    cells: *const *mut c_void,
    lengths: &'a [usize],
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// `cells` points at a readable cell for each parameter, for as long as `'a`.
    pub(super) unsafe fn new(
        kernel: &'a str,
        signature: &'a Signature,
        cells: *const *mut c_void,
        lengths: &'a [usize],
    ) -> Self {
        Self { kernel, signature, cells, lengths }
    }

    pub(super) fn cell(&self, param: usize) -> &'a [u8] {
        let size = self.signature.params()[param].ty.size;
        // SAFETY: the parameter exists, and `new` was promised a cell of its size.
        unsafe { std::slice::from_raw_parts(self.cells.add(param).read().cast(), size) }
    }

    /// The pointer at `offset` in a cell.
    pub(super) fn address(&self, param: usize, offset: usize) -> u64 {
        self.cell(param)[offset..].first_chunk().copied().map_or(0, u64::from_le_bytes)
    }

    /// The view that the pointer at `offset` in a cell starts, or `None` if it is null. Where its
    /// length is not known it runs to the end of its buffer.
    pub(super) fn view(&self, context: &Context, param: usize, offset: usize) -> Result<Option<Range>> {
        let address = self.address(param, offset);
        if address == 0 {
            return Ok(None);
        }
        let stray = || self.error(param, format!("the address {address:#x} is not inside a buffer of this device"));
        let rest = context.rest_at(address).ok_or_else(stray)?;
        let known = self.lengths.get(param).filter(|&&length| length != usize::MAX);
        Ok(Some(rest.part(0, known.map_or(rest.bytes, |&length| rest.bytes.min(length as u64)))))
    }

    pub(super) fn error(&self, param: usize, problem: String) -> Error {
        Error::Argument { kernel: self.kernel.to_owned(), param: self.signature.params()[param].name.clone(), problem }
    }

    pub(super) fn invalid(&self, problem: String) -> Error {
        Error::InvalidLaunch { kernel: self.kernel.to_owned(), problem }
    }

    pub(super) fn check_bindable(&self, param: usize, bytes: u64, limit: u64) -> Result<()> {
        let problem = || format!("{bytes} bytes are over the device's limit of {limit} for one binding; pass a slice");
        if bytes <= limit { Ok(()) } else { Err(self.error(param, problem())) }
    }
}
