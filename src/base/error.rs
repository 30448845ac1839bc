//! Errors: one of OpenCL's kinds, and a reason with the offending numbers.

/// What kind of thing went wrong. The values are OpenCL's error codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "OpenCL's own names")]
pub enum ErrorKind {
    DeviceNotFound = -1,
    DeviceNotAvailable = -2,
    MemObjectAllocationFailure = -4,
    OutOfResources = -5,
    OutOfHostMemory = -6,
    ProfilingInfoNotAvailable = -7,
    MemCopyOverlap = -8,
    ImageFormatMismatch = -9,
    ImageFormatNotSupported = -10,
    BuildProgramFailure = -11,
    MisalignedSubBufferOffset = -13,
    ExecStatusErrorForEventsInWaitList = -14,
    CompileProgramFailure = -15,
    LinkProgramFailure = -17,
    KernelArgInfoNotAvailable = -19,
    InvalidValue = -30,
    InvalidDeviceType = -31,
    InvalidPlatform = -32,
    InvalidDevice = -33,
    InvalidContext = -34,
    InvalidQueueProperties = -35,
    InvalidCommandQueue = -36,
    InvalidHostPtr = -37,
    InvalidMemObject = -38,
    InvalidImageFormatDescriptor = -39,
    InvalidImageSize = -40,
    InvalidSampler = -41,
    InvalidBinary = -42,
    InvalidBuildOptions = -43,
    InvalidProgram = -44,
    InvalidProgramExecutable = -45,
    InvalidKernelName = -46,
    InvalidKernelDefinition = -47,
    InvalidKernel = -48,
    InvalidArgIndex = -49,
    InvalidArgValue = -50,
    InvalidArgSize = -51,
    InvalidKernelArgs = -52,
    InvalidWorkDimension = -53,
    InvalidWorkGroupSize = -54,
    InvalidWorkItemSize = -55,
    InvalidGlobalOffset = -56,
    InvalidEventWaitList = -57,
    InvalidEvent = -58,
    InvalidOperation = -59,
    InvalidBufferSize = -61,
    InvalidGlobalWorkSize = -63,
    InvalidProperty = -64,
    InvalidImageDescriptor = -65,
    InvalidCompilerOptions = -66,
    InvalidLinkerOptions = -67,
    InvalidSpecId = -71,
    InvalidCommandBuffer = -1138,
    InvalidSyncPointWaitList = -1139,
    InvalidMutableCommand = -1141,
    InvalidSemaphore = -1142,
}

/// An error, which displays as its reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

/// These are boxed, so that the result of a call that succeeds fits in a register.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    reason: Box<str>,
}

/// The result of most of Trefoil's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, reason: impl Into<Box<str>>) -> Self {
        let reason = reason.into();
        Self(Box::new(Details { kind, reason }))
    }

    /// Runs `work`, and makes an error of a panic, which is a bug in Trefoil or in a Rust driver.
    #[inline(always)]
    pub(crate) fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        result.unwrap_or_else(|panic| Err(Self::of_panic(&*panic)))
    }

    #[cold]
    fn of_panic(panic: &(dyn std::any::Any + Send)) -> Self {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let literal = panic.downcast_ref::<&str>().copied();
        let message = formatted.or(literal).unwrap_or("a panic");
        Self::new(
            ErrorKind::OutOfResources,
            format!("internal error: {message}"),
        )
    }

    /// The same reason, where the call's specification wants another code for it.
    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self::new(kind, self.0.reason)
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.reason)
    }
}

impl std::error::Error for Error {}

/// Returns an error of the named kind, with a formatted reason.
macro_rules! bail {
    ($kind:ident, $($reason:tt)+) => {
        return Err($crate::base::Error::new($crate::base::ErrorKind::$kind, format!($($reason)+)))
    };
}
pub(crate) use bail;

/// Calls `bail!` unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($reason:tt)+) => {
        if !$condition {
            $crate::base::bail!($kind, $($reason)+);
        }
    };
}
pub(crate) use ensure;
