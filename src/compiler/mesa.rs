//! [`Compiler`] over clc and NIR. Each stage's result comes from the disk cache, or else from a
//! compile process.

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use serde::de::DeserializeOwned;

use crate::base::stack;
use crate::compiler::cache::DiskCache;
use crate::compiler::clang::Compiled;
use crate::compiler::dump::Dump;
use crate::compiler::includes::Includes;
use crate::compiler::nir::Nir;
use crate::compiler::process::Processes;
use crate::compiler::stages::Request;
use crate::compiler::target::Target;
use crate::pipe::mesa::quirks::Quirks;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::*;
use crate::settings::{DumpSettings, Settings};

pub(crate) struct MesaCompiler {
    pub(super) target: Arc<Target>,
    processes: Processes,
    dump: DumpSettings,
    cache: OnceLock<DiskCache>,
    finalizes: bool,
}

pub(crate) fn create(
    screen: Arc<RawScreen>,
    caps: &Caps,
    quirks: Quirks,
    settings: &Settings,
) -> Box<dyn Compiler> {
    let target = Arc::new(Target::new(screen, caps, quirks));
    Box::new(MesaCompiler {
        processes: Processes::new(target.clone(), settings),
        target,
        dump: settings.dump.clone(),
        cache: OnceLock::new(),
        finalizes: true,
    })
}

#[cfg(feature = "tool")]
impl MesaCompiler {
    /// Returns `None` for any other compiler, even one that wraps this.
    pub fn of(compiler: &dyn Compiler) -> Option<&Self> {
        let is_ours = compiler.type_id() == std::any::TypeId::of::<Self>();
        // SAFETY: that is its type.
        is_ours.then(|| unsafe { &*std::ptr::from_ref(compiler).cast() })
    }

    /// The instructions that the driver's back end has to compile.
    pub fn operations(&self, shader: &Shader) -> PipeResult<Vec<super::nir::Operation>> {
        Ok(Nir::deserialize(&self.target.screen, &shader.code)?.operations())
    }

    /// A compiler whose shaders the reducer finalizes, once it has edited them.
    pub(super) fn unfinalized(target: Arc<Target>, settings: &Settings) -> Self {
        Self {
            processes: Processes::without_nir_variables(target.clone(), settings),
            target,
            dump: settings.dump.clone(),
            cache: DiskCache::DISABLED.into(),
            finalizes: false,
        }
    }
}

impl MesaCompiler {
    fn cache(&self) -> &DiskCache {
        self.cache.get_or_init(|| DiskCache::open(&self.target))
    }

    /// `T` is what the request gives.
    fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        module: Option<&Spirv>,
    ) -> Result<T, String> {
        check_running().map_err(|error| format!("{error}\n"))?;
        let answer = self.processes.ask(request, module)?;
        postcard::from_bytes(&answer).map_err(|error| format!("internal error: {error}\n"))
    }
}

impl Compiler for MesaCompiler {
    fn compile(&self, source: &Source<'_>, log: &mut String) -> Result<Spirv, String> {
        let request = Request::Compile {
            text: source.text.into(),
            headers: source.headers.into(),
            options: source.options.into(),
            features: source.features.bits(),
        };
        let entry = self.cache().entry(&request, &[]);
        let compiled = match entry.get::<(Includes, Compiled)>() {
            Some((includes, compiled)) if includes.are_unchanged() => compiled,
            outdated => {
                if outdated.is_some() {
                    entry.remove();
                }
                let start = SystemTime::now();
                let compiled: Compiled = self.ask(&request, None)?;
                if let Some(includes) = Includes::record(source, &compiled.files, start) {
                    entry.put(&(includes, &compiled));
                }
                compiled
            }
        };
        log.push_str(&compiled.warnings);
        Ok(compiled.spirv)
    }

    fn validate(&self, spirv: &Spirv) -> Result<(), String> {
        let entry = self.cache().entry(&Request::Validate, spirv.bytes());
        // An entry cannot be empty.
        let validate = || self.ask(&Request::Validate, Some(spirv)).map(|()| true);
        entry.get_or_compute(validate).map(drop)
    }

    fn link(&self, objects: &[Spirv], library: bool) -> Result<Spirv, String> {
        let objects = objects.into();
        let request = Request::Link { objects, library };
        let entry = self.cache().entry(&request, &[]);
        entry.get_or_compute(|| self.ask(&request, None))
    }

    fn inspect(&self, spirv: &Spirv) -> Result<Module, String> {
        let entry = self.cache().entry(&Request::Inspect, spirv.bytes());
        entry.get_or_compute(|| self.ask(&Request::Inspect, Some(spirv)))
    }

    fn lower(
        &self,
        spirv: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
    ) -> Result<Shader, String> {
        let dump = Dump::of(&self.dump, &kernel.name, variant);
        let request = Request::Lower {
            kernel: kernel.clone(),
            variant: *variant,
            dump: dump.clone(),
        };
        let lower = || {
            let shader: Shader = self.ask(&request, Some(spirv))?;
            if !self.finalizes {
                return Ok(shader);
            }
            let finalize = || Ok(Nir::finalize(&self.target, &shader.code, dump.as_ref())?);
            let code = stack::with_room(finalize).map_err(|error| format!("{error}\n"))?;
            Ok(Shader { code, ..shader })
        };
        // The cache holds only the last stage.
        if dump.is_some() {
            return lower();
        }
        let entry = self.cache().entry(&request, spirv.bytes());
        entry.get_or_compute(lower)
    }

    fn disassemble(&self, shader: &Shader) -> String {
        match Nir::deserialize(&self.target.screen, &shader.code) {
            Ok(mut nir) => nir.print(),
            Err(error) => format!("{error}\n"),
        }
    }
}
