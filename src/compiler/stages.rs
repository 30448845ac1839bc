//! The work of each stage of compiling, which is done in a [compile process](super::process).

use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use crate::base::sync::Lock;
use crate::base::{fenv, rlimit, Error};
use crate::compiler::cache::DiskCache;
use crate::compiler::dump::Dump;
use crate::compiler::link::link;
use crate::compiler::nir::{self, Nir};
use crate::compiler::spirv::{hints, interfaces, Slices};
use crate::compiler::target::Target;
use crate::compiler::{clang, describe, operands, spirv};
use crate::pipe::*;
use crate::settings::DumpStage;

/// A stage to run. The last three are about the module that is passed with them.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Gives a [`clang::Compiled`].
    Compile {
        text: Vec<u8>,
        headers: Vec<(String, Arc<[u8]>)>,
        options: Vec<String>,
        features: u64,
    },
    /// Gives a [`Spirv`].
    Link { objects: Vec<Spirv>, library: bool },
    /// Gives nothing.
    Validate,
    /// Gives a [`Module`].
    Inspect,
    /// Gives a [`Shader`] that the driver has yet to finalize.
    Lower {
        kernel: Arc<Signature>,
        variant: Variant,
        dump: Option<Dump>,
    },
}

/// What a request gives in postcard's encoding, or text for the build log.
pub(super) type Answer = Result<Vec<u8>, String>;

pub(super) struct Stages {
    target: Arc<Target>,
    /// For libclc and our own library. The application's process keeps the results of stages.
    cache: DiskCache,
    libclc: OnceLock<Option<Nir>>,
    /// The last module to be rewritten, for the rest of its kernels.
    latest: Mutex<Option<(Spirv, Arc<Slices>)>>,
}

impl Stages {
    pub fn new(target: Arc<Target>, uses_disk_cache: bool) -> Self {
        Self {
            cache: if uses_disk_cache {
                DiskCache::open(&target)
            } else {
                DiskCache::DISABLED
            },
            target,
            libclc: OnceLock::new(),
            latest: Mutex::new(None),
        }
    }

    /// Call it [`on_large_stack`].
    pub fn answer(&self, request: &Request, module: &Spirv) -> Answer {
        let answer = Error::catching(|| Ok(self.run(request, module)));
        self.cache.wait_for_writes();
        answer.unwrap_or_else(|panic| Err(format!("{panic}\n")))
    }

    fn run(&self, request: &Request, module: &Spirv) -> Answer {
        fn encode(result: impl Serialize) -> Vec<u8> {
            postcard::to_allocvec(&result).expect("results are plain data")
        }

        match request {
            Request::Compile {
                text,
                headers,
                options,
                features,
            } => {
                let source = Source {
                    text,
                    headers,
                    options,
                    features: Features::from_bits_retain(*features),
                };
                clang::compile(&source, self.target.facts.address_bits).map(encode)
            }
            Request::Link { objects, library } => link(objects, *library).map(encode),
            Request::Validate => validate(module).map(encode),
            Request::Inspect => self.inspect(module).map(encode),
            Request::Lower {
                kernel,
                variant,
                dump,
            } => self
                .lower(module, kernel, variant, dump.as_ref())
                .map(encode),
        }
    }

    fn inspect(&self, spirv: &Spirv) -> Result<Module, String> {
        let (slices, module) = self.rewrite(spirv)?;
        let kernels = describe::kernels(spirv, |kernel| self.translate(&slices, kernel))?;
        Ok(Module { kernels, ..module })
    }

    fn lower(
        &self,
        spirv: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
        dump: Option<&Dump>,
    ) -> Result<Shader, String> {
        if let Some(dump) = dump {
            dump.stage(DumpStage::Spirv, || {
                clang::disassemble(spirv).unwrap_or_else(|error| error)
            });
        }
        let nir = self.translate(&*self.slices(spirv)?, &kernel.name)?;
        nir.compile(&self.target, kernel, variant, dump)
    }

    /// Gives the kernels to translate, and a description of the module that lacks them.
    fn rewrite(&self, spirv: &Spirv) -> Result<(Arc<Slices>, Module), String> {
        operands::parse(spirv)?;
        let link = |module, text: &str| self.link_library(module, text);
        let (rewritten, module) = spirv::for_translation(spirv, self.target.for_spirv(), link)?;
        let slices = Arc::new(Slices::new(&rewritten));
        *self.latest.locked() = Some((spirv.clone(), slices.clone()));
        Ok((slices, module))
    }

    fn slices(&self, spirv: &Spirv) -> Result<Arc<Slices>, String> {
        let latest = self.latest.locked().clone();
        match latest {
            Some((original, slices)) if original == *spirv => Ok(slices),
            _ => Ok(self.rewrite(spirv)?.0),
        }
    }

    /// Compiles OpenCL C of Trefoil's own, and links it to `module`.
    fn link_library(&self, module: Spirv, text: &str) -> Result<Spirv, String> {
        let source = Source {
            features: Features::INT64 | Features::FP16 | Features::FP64,
            ..Source::new(text.as_bytes())
        };
        let compile = || clang::compile(&source, self.target.facts.address_bits);
        let entry = self.cache.entry(&"library", source.text);
        let library = entry.get_or_compute(|| compile().map(|compiled| compiled.spirv))?;
        link(&[module, library], false)
    }

    fn translate(&self, slices: &Slices, kernel: &str) -> Result<Nir, String> {
        let spirv = &slices.kernel(kernel);
        let libclc = if nir::libclc::is_needed_by(spirv) {
            let load = || Nir::libclc(&self.target, &self.cache);
            let libclc = self.libclc.get_or_init(load).as_ref();
            Some(libclc.ok_or("libclc did not load\n")?)
        } else {
            None
        };
        Nir::translate(&self.target, spirv, kernel, libclc)
            .map_err(|log| format!("kernel {kernel} could not be translated from SPIR-V:\n{log}"))
    }
}

fn validate(spirv: &Spirv) -> Result<(), String> {
    spirv::check_nesting(spirv)?;
    clang::validate(&interfaces::completed(&hints::strip(spirv)))
}

/// Runs `work` on a thread of its own, in the default floating-point environment.
///
/// clang and NIR recurse as deeply as the program nests, by several KiB for each token. Pages that
/// are never touched cost nothing, but under `ulimit -v` the stack must leave room for the heap.
pub(super) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    const SIZES: (u64, u64) = (16 << 20, usize::BITS as u64 * (8 << 20));

    let size = (rlimit::address_space() / 64).clamp(SIZES.0, SIZES.1);

    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("trefoil:compile".into());
        let thread = builder.stack_size(size as usize).spawn_scoped(scope, || {
            let _saved = fenv::enter_default();
            work()
        })?;
        let result = thread.join();
        Ok(result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
