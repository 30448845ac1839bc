//! The `trefoil` command with one more driver: `--driver planted` is llvmpipe with the bug that
//! `PLANTED_BUG` names.

#[macro_use(forward)]
extern crate trefoil;

mod accelerator;
mod compiler;
mod context;
mod narrow;
mod vm;

use std::sync::Arc;
use std::time::Duration;

use trefoil::pipe::*;
use trefoil::Settings;

fn bug(name: &str) -> bool {
    static BUG: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| match std::env::var("PLANTED_BUG").unwrap().as_str() {
            "first-process-fails" if std::fs::File::create_new("has-failed").is_ok() => {
                "block-depth-ignored".into()
            }
            name => name.into(),
        });
    *BUG == name
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    caps: Caps,
    compiler: compiler::Miscompiler,
}

impl PipeScreen for Screen {
    forward!(is_format_supported, resource_create, resource_get_address);

    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn compiler(&self) -> &dyn Compiler {
        &self.compiler
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(context::Context::new(
            self.inner.context_create(priority)?,
        )))
    }

    /// Without it, as on most drivers, every transfer goes through the hooks.
    fn resource_from_user_memory(&self, _: &ResourceTemplate, _: &HostMemory) -> Option<Resource> {
        None
    }

    fn fence_finish(&self, fence: &Fence, timeout: Option<Duration>) -> bool {
        while bug("fence-hangs") {
            std::thread::park();
        }
        self.inner.fence_finish(fence, timeout) && !bug("fence-fails")
    }

    fn get_timestamp(&self) -> u64 {
        match self.inner.get_timestamp() {
            time if bug("clock-in-microseconds") => time / 1000,
            time if bug("clock-counts-down") => !time,
            time => time,
        }
    }
}

fn discover(settings: &Settings) -> Vec<Arc<dyn PipeScreen>> {
    let real = trefoil::mesa_screens(settings);
    if !real.is_empty() {
        return real;
    }
    let inner =
        trefoil::mesa_screens(&settings.clone().with("RUSTICL_ENABLE", "llvmpipe").unwrap())
            .remove(0);
    let mut caps = inner.caps().clone();
    caps.driver = "planted".into();
    caps.name = "planted".into();
    caps.system_svm = false;
    caps.synchronous = !bug("memory-barrier-ignored") && !bug("globals-not-valid");
    caps.fixed_addresses = !bug("buffers-misaligned") && !bug("globals-share-a-slot");
    if bug("local-size-overstated") {
        caps.max_local_size *= 2;
    }
    if bug("block-size-overstated") {
        caps.max_block_size[0] *= 2;
    }
    let compiler = compiler::Miscompiler {
        screen: inner.clone(),
    };
    vec![Arc::new(Screen {
        inner,
        caps,
        compiler,
    })]
}

fn main() -> std::process::ExitCode {
    trefoil::tool::main(discover)
}
