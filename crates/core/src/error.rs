/// Why a device or a kernel refused its work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix does not fit the operation.
    #[error("{what} has shape {found:?}, but {expected:?} is needed")]
    Shape {
        /// The matrix's role.
        what: String,
        /// Rows and columns needed.
        expected: [usize; 2],
        /// Rows and columns given.
        found: [usize; 2],
    },
    /// A setting or an argument makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// The device is missing, or failed.
    #[error("{0}")]
    Device(String),
    /// The device has too little memory.
    #[error("cannot allocate {bytes} bytes on the device; use a smaller batch or smaller sizes")]
    OutOfMemory {
        /// The size of the request.
        bytes: usize,
    },
}

/// The result of a device or kernel call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)).into());
        }
    };
}
