//! The NVRTC library's C interface.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::Mutex;

use gpu_core::internal::lock;
use gpu_core::{Error, Result};

use super::locate;
use crate::Target;
use crate::target::{Format, Version};

type Handle = *mut c_void;
type Strings = *const *const c_char;
type Output = (unsafe extern "C" fn(Handle, *mut usize) -> c_int, unsafe extern "C" fn(Handle, *mut u8) -> c_int);

const COMPILATION_FAILED: c_int = 6;

/// A loaded NVRTC, which is never unloaded.
pub(super) struct Library {
    pub(super) version: Version,
    /// The compute capabilities that it can target, in rising order.
    pub(super) capabilities: Vec<u32>,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    add_name: unsafe extern "C" fn(Handle, *const c_char) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    lowered_name: unsafe extern "C" fn(Handle, *const c_char, *mut *const c_char) -> c_int,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
    log: Output,
    cubin: Output,
    ptx: Output,
}

pub(super) struct Request<'r> {
    pub(super) name: &'r str,
    pub(super) text: &'r str,
    pub(super) headers: &'r BTreeMap<&'r str, String>,
    pub(super) options: &'r [String],
    /// C++ expressions whose mangled names are wanted.
    pub(super) names: &'r [String],
    pub(super) target: Target,
}

pub(super) enum Outcome {
    Compiled { ptx: Vec<u8>, cubin: Option<Vec<u8>>, lowered: Vec<String> },
    Rejected { log: String },
}

impl Library {
    pub(super) fn load(path: &Path) -> Result<&'static Self, String> {
        static LOADED: Mutex<BTreeMap<PathBuf, &'static Library>> = Mutex::new(BTreeMap::new());
        let mut loaded = lock(&LOADED);
        if let Some(library) = loaded.get(path) {
            return Ok(library);
        }
        // SAFETY: NVIDIA's library is trusted, as the driver is.
        let library = unsafe { Self::open(path) }.map_err(|cause| {
            let detail = std::error::Error::source(&cause).map_or_else(|| cause.to_string(), ToString::to_string);
            format!("cannot load {}: {detail}", path.display())
        })?;
        Ok(*loaded.entry(path.to_owned()).or_insert(Box::leak(Box::new(library))))
    }

    /// # Safety
    /// A library at `path` that has NVRTC's symbols is NVRTC.
    unsafe fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: each symbol is given the type that nvrtc.h declares, and the library is leaked.
        unsafe {
            let library: &'static _ = Box::leak(Box::new(libloading::Library::new(path)?));
            macro_rules! get {
                ($name:literal) => {
                    *library.get($name)?
                };
            }
            let version: unsafe extern "C" fn(*mut u32, *mut u32) -> c_int = get!("nvrtcVersion");
            let count_archs: unsafe extern "C" fn(*mut u32) -> c_int = get!("nvrtcGetNumSupportedArchs");
            let list_archs: unsafe extern "C" fn(*mut u32) -> c_int = get!("nvrtcGetSupportedArchs");
            let mut major = 0;
            let mut minor = 0;
            let mut count = 0;
            version(&mut major, &mut minor);
            count_archs(&mut count);
            let mut capabilities = vec![0; count as usize];
            list_archs(capabilities.as_mut_ptr());

            // NVRTC opens this companion by name, and pip does not put it where that would find it.
            let companion = if cfg!(windows) {
                format!("nvrtc-builtins64_{major}{minor}")
            } else {
                format!("libnvrtc-builtins.so.{major}.{minor}")
            };
            if let Some(companion) = path.parent().and_then(|folder| locate::children(folder, &companion).pop()) {
                std::mem::forget(libloading::Library::new(&companion)?);
            }
            Ok(Self {
                version: (major, minor),
                capabilities,
                create: get!("nvrtcCreateProgram"),
                destroy: get!("nvrtcDestroyProgram"),
                add_name: get!("nvrtcAddNameExpression"),
                compile: get!("nvrtcCompileProgram"),
                lowered_name: get!("nvrtcGetLoweredName"),
                error_string: get!("nvrtcGetErrorString"),
                log: (get!("nvrtcGetProgramLogSize"), get!("nvrtcGetProgramLog")),
                cubin: (get!("nvrtcGetCUBINSize"), get!("nvrtcGetCUBIN")),
                ptx: (get!("nvrtcGetPTXSize"), get!("nvrtcGetPTX")),
            })
        }
    }

    pub(super) fn run(&self, request: &Request<'_>) -> Result<Outcome> {
        let name = c_string(request.name)?;
        let text = c_string(request.text)?;
        let header_names = CStrings::new(request.headers.keys())?;
        let header_texts = CStrings::new(request.headers.values())?;
        let options = CStrings::new(request.options)?;
        let names = CStrings::new(request.names)?;
        let mut program = Program { library: self, handle: ptr::null_mut() };
        // SAFETY: every string outlives the program, and each array is as long as its count says.
        unsafe {
            let texts = header_texts.pointers.as_ptr();
            let includes = header_names.pointers.as_ptr();
            self.check((self.create)(
                &mut program.handle,
                text.as_ptr(),
                name.as_ptr(),
                header_names.count(),
                texts,
                includes,
            ))?;
            for &name in &names.pointers {
                self.check((self.add_name)(program.handle, name))?;
            }
            let status = (self.compile)(program.handle, options.count(), options.pointers.as_ptr());
            if status != 0 {
                let log = String::from_utf8_lossy(&program.output(self.log)?).trim_end_matches('\0').to_owned();
                return if status == COMPILATION_FAILED || log.contains("ptxas") {
                    Ok(Outcome::Rejected { log })
                } else {
                    Err(self.failure(status, &log))
                };
            }
            let lower = |&name| {
                let mut lowered = ptr::null();
                self.check((self.lowered_name)(program.handle, name, &mut lowered))?;
                Ok(CStr::from_ptr(lowered).to_string_lossy().into_owned())
            };
            Ok(Outcome::Compiled {
                ptx: program.output(self.ptx)?,
                cubin: (request.target.format == Format::Cubin).then(|| program.output(self.cubin)).transpose()?,
                lowered: names.pointers.iter().map(lower).collect::<Result<_>>()?,
            })
        }
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.failure(status, "")) }
    }

    fn failure(&self, status: c_int, log: &str) -> Error {
        // SAFETY: NVRTC returns a static string for every status, known or not.
        let name = unsafe { CStr::from_ptr((self.error_string)(status)) }.to_string_lossy();
        Error::System(format!("NVRTC failed with {name} {log}").trim().to_owned())
    }
}

struct Program<'l> {
    library: &'l Library,
    handle: Handle,
}

impl Program<'_> {
    fn output(&self, (measure, copy): Output) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the buffer has the size that NVRTC asked for.
        unsafe {
            self.library.check(measure(self.handle, &mut size))?;
            let mut bytes = vec![0; size];
            self.library.check(copy(self.handle, bytes.as_mut_ptr())).map(|()| bytes)
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle is live, and not used again.
            unsafe { (self.library.destroy)(&mut self.handle) };
        }
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::InvalidInput("a source, header or option holds a NUL byte".to_owned()))
}

struct CStrings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let strings: Vec<_> = texts.into_iter().map(|text| c_string(text.as_ref())).collect::<Result<_>>()?;
        Ok(Self { pointers: strings.iter().map(|string| string.as_ptr()).collect(), _strings: strings })
    }

    fn count(&self) -> c_int {
        self.pointers.len() as c_int
    }
}
