//! What a driver can tell `trefoil doctor` and `trefoil stats` beyond its caps.

use crate::pipe::{PipeResult, Shader};

/// The family of [`PipeScreen::survey`](crate::pipe::PipeScreen::survey).
pub trait ScreenSurvey {
    /// Goes through the driver's hooks and caps. It may create and destroy a context.
    fn examine(&self) -> Survey;

    /// Compiles a shader, and gives what the driver says of it for shader-db, a line each.
    fn statistics(&self, _shader: &Shader) -> PipeResult<Vec<String>> {
        Ok(Vec::new())
    }
}

/// A driver's account of itself. Hooks and caps have their Gallium names.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// What OpenCL needs and the driver lacks, besides [`Caps::missing`](crate::pipe::Caps).
    pub missing: Vec<String>,
    /// The optional hooks and caps that the driver lacks, such as `pipe_caps::int64`.
    pub absent: Vec<String>,
    /// Hooks and caps that contradict each other.
    pub inconsistent: Vec<String>,
    /// What is done differently for this driver, for people to read.
    pub quirks: Vec<String>,
    /// What is supplied because the driver lacks it, likewise.
    pub supplied: Vec<String>,
}
