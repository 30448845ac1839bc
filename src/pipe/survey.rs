//! What `trefoil doctor` finds out about a device.

/// Hooks and caps have their Gallium names.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Survey {
    /// What OpenCL needs and the driver lacks.
    pub required: Vec<String>,
    /// Features that are not offered, each with what it would take.
    pub locked: Vec<(String, Vec<String>)>,
    pub inconsistent: Vec<String>,
    /// The driver's faults that Trefoil works round.
    pub quirks: Vec<String>,
}
