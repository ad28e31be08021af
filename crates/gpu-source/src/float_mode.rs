//! Keeps the host's floating-point settings away from kernels and compilers.
//!
//! Audio libraries, and any library that was linked with `-ffast-math`, make a thread flush subnormals to zero.
//! Others change its rounding or unmask its exceptions. A thread also passes its settings on to those it starts.

use std::marker::PhantomData;

/// While this lives, its thread rounds to nearest, keeps subnormals and traps on no floating-point exception.
/// Dropping it gives the thread its own settings back.
#[must_use]
pub struct DefaultFloatMode {
    /// The thread's own settings, if they are not the default.
    saved: Option<arch::Mode>,
    /// The settings belong to one thread.
    _not_send: PhantomData<*const ()>,
}

impl DefaultFloatMode {
    /// Switches this thread to the default settings. If it has them already, this only reads them.
    #[inline]
    pub fn enter() -> Self {
        let current = arch::Mode::current();
        let saved = if current.is_default() { None } else { Some(current) };
        if saved.is_some() {
            arch::Mode::DEFAULT.set();
        }
        Self { saved, _not_send: PhantomData }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(saved) = self.saved {
            saved.set();
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::asm;

    /// The bits of MXCSR that record past exceptions, and change no result.
    const STATUS_FLAGS: u32 = 0x3f;

    #[derive(Clone, Copy)]
    pub(super) struct Mode {
        mxcsr: u32,
        /// The C library's `printf` rounds as this says.
        x87_control: u16,
    }

    impl Mode {
        pub(super) const DEFAULT: Self = Self { mxcsr: 0x1f80, x87_control: if cfg!(windows) { 0x27f } else { 0x37f } };

        #[inline]
        pub(super) fn current() -> Self {
            let mut mode = Self::DEFAULT;
            // SAFETY: each instruction only stores a register to a field of that register's size.
            unsafe {
                asm!(
                    "stmxcsr [{}]",
                    "fnstcw [{}]",
                    in(reg) &raw mut mode.mxcsr,
                    in(reg) &raw mut mode.x87_control,
                    options(nostack, preserves_flags),
                );
            }
            mode
        }

        #[inline]
        pub(super) fn is_default(self) -> bool {
            self.mxcsr & !STATUS_FLAGS == Self::DEFAULT.mxcsr && self.x87_control == Self::DEFAULT.x87_control
        }

        pub(super) fn set(self) {
            // SAFETY: the settings are the ones that Rust assumes, or the ones that this thread came with.
            // The x87 flags are cleared first, since unmasking an exception whose flag is set raises it.
            unsafe {
                asm!(
                    "ldmxcsr [{}]",
                    "fnclex",
                    "fldcw [{}]",
                    in(reg) &raw const self.mxcsr,
                    in(reg) &raw const self.x87_control,
                    options(nostack),
                );
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::arch::asm;

    /// The value of FPCR.
    #[derive(Clone, Copy)]
    pub(super) struct Mode(u64);

    impl Mode {
        pub(super) const DEFAULT: Self = Self(0);

        #[inline]
        pub(super) fn current() -> Self {
            let fpcr;
            // SAFETY: reading the register has no effect.
            unsafe { asm!("mrs {}, fpcr", out(reg) fpcr, options(nomem, nostack, preserves_flags)) };
            Self(fpcr)
        }

        #[inline]
        pub(super) fn is_default(self) -> bool {
            self.0 == Self::DEFAULT.0
        }

        pub(super) fn set(self) {
            // SAFETY: the settings are the ones that Rust assumes, or the ones that this thread came with.
            unsafe { asm!("msr fpcr, {}", in(reg) self.0, options(nostack, preserves_flags)) };
        }
    }
}

/// WebAssembly has no settings, and no other processor has a CPU backend.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod arch {
    #[derive(Clone, Copy)]
    pub(super) struct Mode;

    impl Mode {
        pub(super) const DEFAULT: Self = Self;

        pub(super) fn current() -> Self {
            Self
        }

        pub(super) fn is_default(self) -> bool {
            true
        }

        pub(super) fn set(self) {}
    }
}
