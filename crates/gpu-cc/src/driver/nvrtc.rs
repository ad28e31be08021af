//! What `nvrtc.h` calls to make an image while a program runs.

use std::ffi::{CStr, c_char, c_int, c_void};

use gpu_core::{Error, Result, Source};
use gpu_cudart::images::{find_errors, image_of};

use super::device::{add_plain_kernels, unit_of};
use super::options::Options;

/// Some of `nvrtcResult`.
const SUCCESS: c_int = 0;
const INVALID_OPTION: c_int = 5;
const COMPILATION: c_int = 6;

/// A list of strings, as `nvrtc.h` passes one.
#[repr(C)]
struct Strings {
    first: *const *const c_char,
    count: usize,
}

impl Strings {
    /// # Safety
    /// It has that many strings.
    unsafe fn read(&self) -> Vec<String> {
        // SAFETY: the caller vouches for each.
        let text = |index| unsafe { CStr::from_ptr(self.first.add(index).read()) };
        (0..self.count).map(|index| text(index).to_string_lossy().into_owned()).collect()
    }
}

/// `files` has a name and then a text for the source, and the same for each header.
fn compile(options: &Options, files: &[String], expressions: Vec<String>) -> Result<Vec<u8>> {
    let ([[name, text], headers @ ..], []) = files.as_chunks() else {
        return Err(Error::InvalidInput("there is no source".to_owned()));
    };
    let source = headers.iter().fold(Source::new(text).named(name), |source, [name, text]| source.header(name, text));
    let mut unit = unit_of(options, source, name.clone())?;
    add_plain_kernels(&mut unit)?;
    for expression in expressions {
        let entry = expression.trim_start_matches(['&', ' ']).to_owned();
        unit.entries.insert(expression, entry);
    }
    find_errors(&unit)?;
    Ok(image_of(&unit))
}

/// Hands `keep` the image, or else the log.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_compile(
    files: Strings,
    options: Strings,
    expressions: Strings,
    keep: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    keeper: *mut c_void,
) -> c_int {
    // SAFETY: the header makes these lists of live strings.
    let (files, options, expressions) = unsafe { (files.read(), options.read(), expressions.read()) };
    let (status, bytes) = match Options::for_nvrtc(&options).map(|options| compile(&options, &files, expressions)) {
        Ok(Ok(image)) => (SUCCESS, image),
        Ok(Err(error)) => (COMPILATION, format!("{error}\n").into_bytes()),
        Err(error) => (INVALID_OPTION, format!("{error}\n").into_bytes()),
    };
    // SAFETY: it is the header's own function, which copies the bytes.
    unsafe { keep(keeper, bytes.as_ptr(), bytes.len()) };
    status
}
