//! Mesa's own drivers. `./dev test` points zink at lavapipe; without that it takes the GPU.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use trefoil::pipe::PipeScreen;
use trefoil::{Context, Device, Queue, Settings};

pub fn screen(driver: &str) -> Arc<dyn PipeScreen> {
    static SCREENS: Mutex<BTreeMap<String, Arc<dyn PipeScreen>>> = Mutex::new(BTreeMap::new());
    let open = || {
        let settings = Settings::default().with("RUSTICL_ENABLE", driver).unwrap();
        // As in `./dev test`, so that any lavapipe has doubles.
        let settings = settings.with("TREFOIL_QUIRKS", "no_flushes_doubles_below");
        trefoil::mesa_screens(&settings.unwrap())
            .pop()
            .expect(driver)
    };
    let mut screens = SCREENS.lock().unwrap();
    screens.entry(driver.into()).or_insert_with(open).clone()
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
