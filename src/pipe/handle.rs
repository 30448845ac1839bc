//! Objects that a driver creates and the state tracker only hands back.

use std::any::Any;
use std::sync::Arc;

macro_rules! handle {
    ($(#[$attribute:meta])* $name:ident($pointer:ident<$object:ty>)) => {
        $(#[$attribute])*
        pub struct $name($pointer<$object>);

        impl $name {
            /// Wraps a driver's own object.
            pub fn new(object: impl Any + Send + Sync) -> Self {
                Self($pointer::new(object))
            }

            /// The driver's own object.
            ///
            /// # Panics
            ///
            /// If it is not a `T`, which means that it came from another driver.
            pub fn get<T: Any>(&self) -> &T {
                self.0.downcast_ref().expect(concat!("a ", stringify!($name), " of another driver"))
            }
        }
    };
}

macro_rules! owned_handle {
    ($(#[$attribute:meta])* $name:ident) => {
        handle!($(#[$attribute])* $name(Box<dyn Any + Send + Sync>));

        impl $name {
            /// Unwraps the driver's own object. It panics as [`Self::get`] does.
            pub fn into_inner<T: Any>(self) -> T {
                *self.0.downcast().expect(concat!("a ", stringify!($name), " of another driver"))
            }
        }
    };
}

handle! {
    /// A buffer or texture. It belongs to a screen, and is destroyed with its last clone.
    #[derive(Clone)]
    Resource(Arc<dyn Any + Send + Sync>)
}

handle! {
    /// Signals when the work before a flush is done.
    #[derive(Clone)]
    Fence(Arc<dyn Any + Send + Sync>)
}

owned_handle! {
    /// A kernel, ready to bind. It belongs to the context that created it.
    ComputeState
}

owned_handle! {
    /// A sampler, ready to bind. It belongs to the context that created it.
    SamplerState
}

owned_handle! {
    /// A read-only image, ready to bind. It belongs to the context that created it.
    SamplerView
}

owned_handle! {
    /// A timestamp that the device has yet to write. It belongs to the context that created it.
    Query
}

impl Resource {
    /// A number that no other live resource has.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).cast::<()>() as usize
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}
