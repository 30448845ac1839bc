//! Objects whose last use by a queue outlives their owner.

use crate::pipe::Resource;

/// Something that has been destroyed, and that a queue may still have bound or cached.
#[derive(Clone)]
pub(crate) enum DeferredDestroy {
    Resource(Resource),
    /// The id of a kernel's variant.
    Shader(u64),
}
