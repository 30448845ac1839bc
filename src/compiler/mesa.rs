//! [`Compiler`] over clc and NIR, with each stage's results in the disk cache.

use std::sync::{Arc, Mutex, OnceLock};

use crate::base::sync::Lock;
use crate::compiler::cache::DiskCache;
use crate::compiler::dump::Dump;
use crate::compiler::guard::{self, Guard};
use crate::compiler::nir::{self, Nir};
use crate::compiler::spirv::{
    dead_functions, exports, hints, imports, interfaces, legacy, link_once, Slices,
};
use crate::compiler::target::Target;
use crate::compiler::{clang, describe, spirv};
use crate::pipe::ext::debugger::ShaderDebugger;
use crate::pipe::ext::{Operation, ShaderInventory};
use crate::pipe::mesa::quirks::Quirks;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::*;
use crate::settings::{DumpSettings, DumpStage, Settings};

struct MesaCompiler {
    target: Target,
    guard: Guard,
    dump: DumpSettings,
    cache: OnceLock<DiskCache>,
    libclc: OnceLock<Nir>,
    /// Held while libclc loads, by a thread that the guard will not end.
    loading_libclc: Mutex<()>,
    /// The last module to be rewritten, for the rest of its kernels. Never locked under the guard.
    latest: Mutex<Option<(Spirv, Arc<Slices>)>>,
}

pub(crate) fn create(
    screen: Arc<RawScreen>,
    caps: &Caps,
    quirks: Quirks,
    settings: &Settings,
) -> Box<dyn Compiler> {
    Box::new(MesaCompiler {
        target: Target::new(screen, caps, quirks, settings),
        guard: Guard::new(settings),
        dump: settings.dump.clone(),
        cache: OnceLock::new(),
        libclc: OnceLock::new(),
        loading_libclc: Mutex::new(()),
        latest: Mutex::new(None),
    })
}

impl MesaCompiler {
    fn cache(&self) -> &DiskCache {
        self.cache.get_or_init(|| DiskCache::open(&self.target))
    }

    fn libclc(&self) -> Result<&Nir, String> {
        let _loading = self.loading_libclc.locked();
        if let Some(libclc) = self.libclc.get() {
            return Ok(libclc);
        }
        let load = |cache| self.guard.run(|| Nir::libclc(&self.target, cache));
        // With assertions on, Mesa aborts on a damaged entry.
        let libclc = load(Some(self.cache())).or_else(|_| load(None))?;
        Ok(self.libclc.get_or_init(|| libclc))
    }

    /// Compiles OpenCL C of Trefoil's own, and links it to `module`.
    fn link_library(&self, module: Spirv, text: &str) -> Result<Spirv, String> {
        let source = Source {
            text: text.as_bytes(),
            headers: &[],
            options: &[],
            features: Features::INT64 | Features::FP16 | Features::FP64,
        };
        let library = self.compile(&source, &mut String::new())?;
        self.guard.run(|| clang::link(&[module, library], false))
    }

    /// Gives the kernels to translate, and a description of the module that lacks them.
    fn rewrite(&self, spirv: &Spirv) -> Result<(Arc<Slices>, Module), String> {
        let (slices, module) = self.guard.run(|| {
            nir::check_grammar(spirv)?;
            let link = |module, text: &str| guard::suspended(|| self.link_library(module, text));
            let (rewritten, module) = spirv::for_translation(spirv, self.target.for_spirv(), link)?;
            Ok((Arc::new(Slices::new(&rewritten)), module))
        })?;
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

    /// Runs under the guard.
    fn translate(&self, slices: &Slices, kernel: &str) -> Result<Nir, String> {
        let spirv = &slices.kernel(kernel);
        let libclc = if Nir::needs_libclc(spirv) {
            Some(guard::suspended(|| self.libclc())?)
        } else {
            None
        };
        Nir::translate(&self.target, spirv, kernel, libclc)
            .map_err(|log| format!("kernel {kernel} could not be translated from SPIR-V:\n{log}"))
    }
}

/// Whether compiling the same text again could give another result, even with no file included.
fn is_volatile(source: &Source<'_>) -> bool {
    const MACROS: [&str; 3] = ["__has_include", "__DATE__", "__TIME"];
    let names_one = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        MACROS.iter().any(|name| text.contains(name))
    };
    names_one(source.text)
        || source.headers.iter().any(|(_, text)| names_one(text))
        || source.options.iter().any(|text| names_one(text.as_bytes()))
}

impl Compiler for MesaCompiler {
    fn compile(&self, source: &Source<'_>, log: &mut String) -> Result<Spirv, String> {
        let features = source.features.bits();
        let key = ("compile", source.headers, source.options, features);
        let entry = self.cache().entry(&key, source.text);
        if let Some((words, warnings)) = entry.get::<(Vec<u32>, String)>() {
            log.push_str(&warnings);
            return Ok(Spirv::new(&words));
        }

        let address_bits = self.target.address_bits;
        let compiled = self.guard.run(|| clang::compile(source, address_bits))?;
        // Only the preprocessor can tell which file an include finds today, so such a source goes
        // through clang each time. The later stages are keyed on the SPIR-V, and still hit.
        if !compiled.read_files && !is_volatile(source) {
            entry.put(&(compiled.spirv.words(), &compiled.warnings));
        }
        log.push_str(&compiled.warnings);
        Ok(compiled.spirv)
    }

    fn validate(&self, spirv: &Spirv) -> Result<(), String> {
        self.guard.run(|| {
            spirv::check_nesting(spirv)?;
            clang::validate(&interfaces::completed(&hints::strip(spirv)))
        })
    }

    fn link(&self, objects: &[Spirv], library: bool) -> Result<Spirv, String> {
        let link = || {
            let upgrade = |object| legacy::upgrade(&hints::strip(object));
            let mut objects: Vec<Spirv> = objects.iter().map(upgrade).collect();
            for object in &objects {
                nir::check_grammar(object)?;
                spirv::check_nesting(object)?;
            }
            exports::check_consistent(&objects)?;
            if !library {
                objects = dead_functions::remove(&link_once::resolve(&objects));
            }
            Ok(clang::link(&imports::retype(&objects), library)?
                .words()
                .to_vec())
        };

        let parts: Vec<&[u8]> = objects.iter().map(Spirv::bytes).collect();
        let lengths: Vec<usize> = parts.iter().map(|part| part.len()).collect();
        let key = ("link", library, lengths);
        let entry = self.cache().entry(&key, &parts.concat());
        let words: Vec<u32> = entry.get_or_compute(|| self.guard.run(link))?;
        Ok(Spirv::new(&words))
    }

    fn inspect(&self, spirv: &Spirv) -> Result<Module, String> {
        let inspect = || {
            let (slices, module) = self.rewrite(spirv)?;
            let describe = || describe::kernels(spirv, |kernel| self.translate(&slices, kernel));
            let kernels = self.guard.run(describe)?;
            Ok(Module { kernels, ..module })
        };
        let entry = self.cache().entry(&"inspect", spirv.bytes());
        entry.get_or_compute(inspect)
    }

    fn lower(
        &self,
        spirv: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
    ) -> Result<Shader, String> {
        let dump = Dump::of(&self.dump, &kernel.name, variant);
        let lower = || {
            if let Some(dump) = &dump {
                self.guard.run(|| {
                    dump.stage(DumpStage::Spirv, || clang::disassemble(spirv));
                    Ok(())
                })?;
            }
            let slices = self.slices(spirv)?;
            self.guard.run(|| {
                let nir = self.translate(&slices, &kernel.name)?;
                nir.compile(&self.target, kernel, variant, dump.as_ref())
            })
        };
        // The cache holds only the last stage.
        if dump.is_some() {
            return lower();
        }
        let key = ("lower", kernel, variant);
        let entry = self.cache().entry(&key, spirv.bytes());
        entry.get_or_compute(lower)
    }

    fn inventory(&self) -> Option<&dyn ShaderInventory> {
        Some(self)
    }

    fn debugger(&self) -> Option<&dyn ShaderDebugger> {
        Some(&self.target)
    }

    fn disassemble(&self, shader: &Shader) -> String {
        match Nir::deserialize(&self.target.screen, &shader.code) {
            Ok(mut nir) => nir.print(),
            Err(error) => format!("{error}\n"),
        }
    }
}

impl ShaderInventory for MesaCompiler {
    fn operations(&self, shader: &Shader) -> Vec<Operation> {
        let nir = Nir::deserialize(&self.target.screen, &shader.code);
        nir.map(|nir| nir.operations()).unwrap_or_default()
    }
}
