//! Mesa's own drivers. `./dev test` points zink at lavapipe; without that it takes the GPU.

use std::sync::{Arc, OnceLock};

use trefoil::pipe::PipeScreen;
use trefoil::{Context, Device, Queue, Settings};

pub fn screen(driver: &str) -> Arc<dyn PipeScreen> {
    static LLVMPIPE: OnceLock<Arc<dyn PipeScreen>> = OnceLock::new();
    static ZINK: OnceLock<Arc<dyn PipeScreen>> = OnceLock::new();
    let open = || {
        trefoil::mesa_screens(&Settings::default().with("RUSTICL_ENABLE", driver).unwrap())
            .pop()
            .expect(driver)
    };
    let screen = if driver == "zink" { &ZINK } else { &LLVMPIPE };
    screen.get_or_init(open).clone()
}

pub fn open(driver: &str, variables: &[(&str, &str)]) -> (Context, Queue) {
    let mut settings = Settings::default();
    for (name, value) in variables {
        settings = settings.with(name, value).unwrap();
    }
    let device = Device::new(screen(driver), &settings).unwrap();
    let context = Context::new(&[&device]).unwrap();
    let queue = context.queue(&device).unwrap();
    (context, queue)
}
