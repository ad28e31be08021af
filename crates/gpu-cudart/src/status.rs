//! CUDA's error codes, and the last one of each thread.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};

use gpu::Error;

/// A `cudaError_t`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(c_int);

macro_rules! statuses {
    ($($constant:ident = $code:literal, $name:literal, $text:literal;)*) => {
        impl Status {
            $(pub(crate) const $constant: Self = Self($code);)*
        }
        const DESCRIPTIONS: &[(Status, &CStr, &CStr)] = &[$((Status::$constant, $name, $text)),*];
    };
}

statuses! {
    SUCCESS = 0, c"cudaSuccess", c"no error";
    INVALID_VALUE = 1, c"cudaErrorInvalidValue", c"invalid argument";
    OUT_OF_MEMORY = 2, c"cudaErrorMemoryAllocation", c"out of memory";
    UNLOADING = 4, c"cudaErrorCudartUnloading", c"driver shutting down";
    INVALID_CONFIGURATION = 9, c"cudaErrorInvalidConfiguration", c"invalid configuration argument";
    INVALID_PITCH = 12, c"cudaErrorInvalidPitchValue", c"invalid pitch argument";
    INVALID_SYMBOL = 13, c"cudaErrorInvalidSymbol", c"invalid device symbol";
    INVALID_CHANNELS = 20, c"cudaErrorInvalidChannelDescriptor", c"invalid channel descriptor";
    INVALID_DIRECTION = 21, c"cudaErrorInvalidMemcpyDirection", c"invalid copy direction for memcpy";
    MISSING_CONFIGURATION = 52, c"cudaErrorMissingConfiguration", c"__global__ function call is not configured";
    INVALID_FUNCTION = 98, c"cudaErrorInvalidDeviceFunction", c"invalid device function";
    NO_DEVICE = 100, c"cudaErrorNoDevice", c"no CUDA-capable device is detected";
    INVALID_DEVICE = 101, c"cudaErrorInvalidDevice", c"invalid device ordinal";
    INVALID_IMAGE = 200, c"cudaErrorInvalidKernelImage", c"device kernel image is invalid";
    NO_KERNEL_IMAGE = 209, c"cudaErrorNoKernelImageForDevice", c"no kernel image is available for execution on the device";
    NO_PEER_ACCESS = 217, c"cudaErrorPeerAccessUnsupported", c"peer access is not supported between these two devices";
    INVALID_HANDLE = 400, c"cudaErrorInvalidResourceHandle", c"invalid resource handle";
    ILLEGAL_STATE = 401, c"cudaErrorIllegalState", c"the operation cannot be performed in the present state";
    NOT_FOUND = 500, c"cudaErrorSymbolNotFound", c"named symbol not found";
    NOT_READY = 600, c"cudaErrorNotReady", c"device not ready";
    ILLEGAL_ADDRESS = 700, c"cudaErrorIllegalAddress", c"an illegal memory access was encountered";
    ASSERT = 710, c"cudaErrorAssert", c"device-side assert triggered";
    ALREADY_REGISTERED = 712, c"cudaErrorHostMemoryAlreadyRegistered", c"part or all of the requested memory range is already mapped";
    NOT_REGISTERED = 713, c"cudaErrorHostMemoryNotRegistered", c"pointer does not correspond to a registered memory region";
    LAUNCH_FAILURE = 719, c"cudaErrorLaunchFailure", c"unspecified launch failure";
    NOT_SUPPORTED = 801, c"cudaErrorNotSupported", c"operation not supported";
    CAPTURE_UNSUPPORTED = 900, c"cudaErrorStreamCaptureUnsupported", c"operation not permitted when stream is capturing";
    CAPTURE_IMPLICIT = 906, c"cudaErrorStreamCaptureImplicit", c"operation would make the legacy stream depend on a capturing blocking stream";
    UNKNOWN = 999, c"cudaErrorUnknown", c"unknown error";
}

/// Why a call failed.
pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) cause: Cause,
}

pub(crate) enum Cause {
    /// The status says all.
    Plain,
    /// A mistake that CUDA reports only by the status. The checker also prints it.
    Mistake(String),
    /// What the backend could not do, which is always printed.
    Backend(String),
    /// The same, after which every call fails.
    Fault(String),
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Status {
    pub(crate) fn mistake(self, what: String) -> Failure {
        Failure { status: self, cause: Cause::Mistake(what) }
    }

    pub(crate) fn because(self, why: impl ToString) -> Failure {
        Failure { status: self, cause: Cause::Backend(why.to_string()) }
    }

    /// Fails with this status unless the condition holds.
    pub(crate) fn unless(self, condition: bool) -> Outcome {
        if condition { Ok(()) } else { Err(self.into()) }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self { status, cause: Cause::Plain }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let fault = |status, message: String| Self { status, cause: Cause::Fault(message) };
        match error {
            Error::OutOfMemory { .. } | Error::SizeOverflow { .. } => Status::OUT_OF_MEMORY.into(),
            Error::BufferTooLarge { .. } => Status::OUT_OF_MEMORY.because(error),
            Error::Fault { message, .. } if message.to_lowercase().contains("assert") => fault(Status::ASSERT, message),
            Error::Fault { message, .. } if message.contains("address") => fault(Status::ILLEGAL_ADDRESS, message),
            Error::Fault { message, .. } | Error::DeviceLost(message) => fault(Status::LAUNCH_FAILURE, message),
            Error::Compile { .. } | Error::SourceLimit(_) | Error::UnknownEntry { .. } | Error::Unavailable { .. } => {
                Status::NO_KERNEL_IMAGE.because(error)
            }
            Error::InvalidLaunch { .. } => Status::INVALID_CONFIGURATION.because(error),
            Error::InvalidInput(_) | Error::InvalidView(_) | Error::Argument { .. } | Error::ReadOnly => {
                Status::INVALID_VALUE.because(error)
            }
            _ => Status::UNKNOWN.because(error),
        }
    }
}

thread_local! {
    pub(crate) static LAST: Cell<Status> = const { Cell::new(Status::SUCCESS) };
}

fn describe(status: Status) -> [&'static CStr; 2] {
    let known = DESCRIPTIONS.iter().find(|(own, ..)| *own == status);
    known.map_or([c"unrecognized error code"; 2], |&(_, name, text)| [name, text])
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(status: Status) -> *const c_char {
    describe(status)[0].as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(status: Status) -> *const c_char {
    describe(status)[1].as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> Status {
    crate::runtime::sticky().unwrap_or(LAST.get())
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> Status {
    crate::runtime::sticky().unwrap_or(LAST.replace(Status::SUCCESS))
}
