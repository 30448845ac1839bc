//! Real kernels on Mesa's drivers, through the Rust API.

#![cfg(feature = "mesa")]

/// Makes a test on llvmpipe and one on zink of each function, which takes a context and a queue.
macro_rules! on_each_driver {
    ($($test:ident),* $(,)?) => {
        on_each_driver!(@ llvmpipe $($test)*);
        on_each_driver!(@ zink $($test)*);
    };
    (@ $driver:ident $($test:ident)*) => {
        mod $driver {$(
            #[test]
            fn $test() {
                for mode in ["", "strict"] {
                    let variables = [("TREFOIL_DEBUG", mode)];
                    let (context, queue) = crate::mesa::open(stringify!($driver), &variables);
                    super::$test(&context, &queue);
                }
            }
        )*}
    };
}

mod kernels;
mod lanes;
#[path = "../support/mesa.rs"]
mod mesa;
mod pinned;
mod ranges;
#[path = "../support/recorder.rs"]
mod recorder;
mod signatures;
