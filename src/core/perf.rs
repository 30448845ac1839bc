//! The warnings of `RUSTICL_DEBUG=perf`.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::base::sync::Lock;
use crate::core::Device;

/// Says that a slow path was taken: once for `perf`, and each time for `perfspam`.
pub(super) fn slow_path(device: &Device, what: &'static str) {
    static SAID: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let settings = &device.settings;
    if settings.perf_spam || settings.perf && SAID.locked().insert(what) {
        eprintln!("trefoil: slow path: {what}");
    }
}
