//! What the layer reports. `docs/reference/layers.md` explains each id, and ids never change.

use crate::pipe::{PipeError, PipeResult};

macro_rules! rules {
    ($($rule:ident = $id:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Rule {
            $($rule,)*
        }

        /// Each starts with the component that broke the rule.
        pub(super) const IDS: &[&str] = &[$($id,)*];
    };
}

rules! {
    Overrun = "kernel-overrun",

    Caps = "driver-caps",
    Handle = "driver-handle",
    Alignment = "driver-alignment",
    Aliasing = "driver-aliasing",
    StateInfo = "driver-state-info",
    Mapping = "driver-mapping",
    TransferOverrun = "driver-overrun",
    Fence = "driver-fence",
    Clock = "driver-clock",

    Template = "frontend-template",
    Range = "frontend-range",
    BindFlags = "frontend-bind-flags",
    Slots = "frontend-slots",
    Order = "frontend-order",
    Unbound = "frontend-unbound",
    Grid = "frontend-grid",
    SharedMemory = "frontend-shared-memory",
    Barrier = "frontend-barrier",
    Unfenced = "frontend-unfenced",
    WriteMap = "frontend-write-map",
    Copy = "frontend-copy",
    Pattern = "frontend-pattern",
    Foreign = "frontend-foreign",
    StillBound = "frontend-still-bound",
    Leak = "frontend-leak",
}

pub(super) struct Reporter {
    pub sink: Box<dyn Fn(&str) + Send + Sync>,
}

impl Reporter {
    /// Reports a broken rule, and returns the error for a call that must then not reach the driver.
    #[cold]
    pub fn broken(&self, rule: Rule, details: std::fmt::Arguments<'_>) -> PipeResult<()> {
        let message = format!("[{}] {details}", IDS[rule as usize]);
        (self.sink)(&message);
        Err(PipeError::Failed(message))
    }
}

/// Reports a rule as broken unless the condition holds, and returns a `PipeResult<()>`.
macro_rules! require {
    ($reporter:expr, $rule:ident, $condition:expr, $($details:tt)+) => {
        if $condition {
            Ok(())
        } else {
            let rule = $crate::pipe::layers::validate::rule::Rule::$rule;
            $reporter.broken(rule, format_args!($($details)+))
        }
    };
}
pub(super) use require;
