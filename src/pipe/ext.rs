//! Optional hooks: what a driver can tell `trefoil doctor` and `trefoil stats` beyond its caps.

use serde::{Deserialize, Serialize};

use crate::pipe::{PipeResult, Shader};

/// What [`PipeScreen::survey`](crate::pipe::PipeScreen::survey) returns.
pub trait ScreenSurvey {
    /// Goes through the driver's hooks and caps. It may create and destroy a context.
    fn examine(&self) -> Survey;

    /// Compiles a shader, and returns what the driver says of it for shader-db, a line each.
    fn statistics(&self, _shader: &Shader) -> PipeResult<Vec<String>> {
        Ok(Vec::new())
    }
}

/// What a driver reports about itself. Hooks and caps have their Gallium names.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// What OpenCL needs and the driver lacks, besides [`Caps::missing`](crate::pipe::Caps).
    pub missing: Vec<String>,
    /// The optional hooks and caps that the driver lacks, such as `pipe_caps::int64`.
    pub absent: Vec<String>,
    /// Hooks and caps that contradict each other.
    pub inconsistent: Vec<String>,
    #[cfg_attr(not(feature = "tool"), allow(dead_code, reason = "`doctor` reads it"))]
    pub(crate) quirks: Vec<QuirkReport>,
}

/// A row of `pipe/mesa/quirks` that is in force.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct QuirkReport {
    pub name: String,
    pub kind: String,
    pub text: String,
    /// The check of the ladder that fails without it.
    pub check: Option<String>,
    /// If that fails only on some devices, a part of their name.
    pub check_on: Option<String>,
    /// Why no test can fail without it, if none can.
    pub why_unchecked: Option<String>,
}
