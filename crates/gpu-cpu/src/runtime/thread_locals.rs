//! Keeps a loaded module's thread-local variables usable under glibc 2.34 to 2.38 on AArch64.
//!
//! There a library that takes the number of an unloaded one may find no memory for those variables, in a thread that
//! started between the two (glibc's bug 29039). Asking for the memory by the library's number brings the thread up to date.

/// The loader's number for a module's thread-local variables, or 0 where nothing has to be done.
#[derive(Clone, Copy, Default)]
pub(crate) struct ThreadLocals(#[allow(dead_code, reason = "only some hosts need it")] usize);

impl ThreadLocals {
    /// Those of the loaded library that has the function at `code`.
    #[cfg(all(feature = "jit", target_arch = "aarch64", target_env = "gnu"))]
    pub(crate) fn of(code: *const ()) -> Self {
        const RTLD_DL_LINKMAP: libc::c_int = 2;
        let mut library = std::ptr::null_mut();
        let mut number = 0usize;
        // SAFETY: the out-pointers have the types that these two requests fill, and a link map is a library's handle.
        unsafe {
            if libc::dladdr1(code.cast(), &mut std::mem::zeroed(), &mut library, RTLD_DL_LINKMAP) != 0 {
                libc::dlinfo(library, libc::RTLD_DI_TLS_MODID, (&raw mut number).cast());
            }
        }
        Self(number)
    }

    #[cfg(all(feature = "jit", not(all(target_arch = "aarch64", target_env = "gnu"))))]
    pub(crate) fn of(_code: *const ()) -> Self {
        Self(0)
    }

    /// # Safety
    /// The module is loaded.
    #[inline]
    pub(super) unsafe fn make_ready(self) {
        #[cfg(all(target_arch = "aarch64", target_env = "gnu"))]
        if self.0 != 0 {
            unsafe extern "C" {
                fn __tls_get_addr(module_and_offset: *const [usize; 2]) -> *mut u8;
            }
            // SAFETY: the number is that of a loaded library with thread-local variables.
            unsafe { __tls_get_addr(&[self.0, 0]) };
        }
    }
}
