//! [`Compiler`] over clc and NIR, with each stage's results in the disk cache.

use std::sync::{Arc, OnceLock};

use mesa_sys as sys;

use crate::compiler::cache::DiskCache;
use crate::compiler::dump::Dump;
use crate::compiler::guard::guarded;
use crate::compiler::nir::Nir;
use crate::compiler::spirv::{exports, legacy};
use crate::compiler::{clang, describe, spirv};
use crate::pipe::mesa::quirks::Quirks;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::*;
use crate::settings::{DumpSettings, DumpStage, Settings};

struct MesaCompiler {
    screen: Arc<RawScreen>,
    device_name: String,
    quirks: Quirks,
    target: spirv::Target,
    dump: DumpSettings,
    cache: OnceLock<DiskCache>,
    libclc: OnceLock<Option<Nir>>,
}

pub(crate) fn create(
    screen: Arc<RawScreen>,
    caps: &Caps,
    quirks: Quirks,
    settings: &Settings,
) -> Box<dyn Compiler> {
    Box::new(MesaCompiler::new(screen, caps, quirks, settings))
}

impl MesaCompiler {
    fn new(screen: Arc<RawScreen>, caps: &Caps, quirks: Quirks, settings: &Settings) -> Self {
        // SAFETY: nothing else uses the screen yet.
        let fuses_doubles =
            unsafe { sys::trefoil_keep_fma(screen.as_ptr(), quirks.sets_lower_ffma_needlessly) };
        // SAFETY: it only reads the host's features.
        let misrounds_doubles = caps.device_type == DeviceType::Cpu
            && !unsafe { sys::trefoil_gallivm_rounds_doubles() };
        // The NIR depends on the driver's options, which may follow the version below the driver.
        let choices = [fuses_doubles, misrounds_doubles, settings.no_quirks];
        // SAFETY: it only reads the screen.
        let private_size = unsafe { sys::trefoil_max_private_size(screen.as_ptr()) };
        let device_name = format!(
            "{} {:02x?} {choices:?} {private_size}",
            caps.name,
            caps.driver_uuid.unwrap_or_default()
        );
        Self {
            screen,
            device_name,
            quirks: Quirks {
                misrounds_doubles,
                ..quirks
            },
            target: spirv::Target {
                address_bits: caps.abi.address_bits,
                max_threads_per_block: caps.max_threads_per_block,
                fuses_doubles,
            },
            dump: settings.dump.clone(),
            cache: OnceLock::new(),
            libclc: OnceLock::new(),
        }
    }

    fn cache(&self) -> &DiskCache {
        self.cache
            .get_or_init(|| DiskCache::open(&self.device_name))
    }

    fn rewrite(&self, spirv: &Spirv) -> Result<(Spirv, Module), String> {
        spirv::for_translation(spirv, self.target, |module, text| {
            let features = Features::INT64 | Features::FP16 | Features::FP64;
            let source = Source {
                text: text.as_bytes(),
                headers: &[],
                options: &[],
                features,
            };
            clang::link(&[module, self.compile(&source, &mut String::new())?], false)
        })
    }

    /// `spirv` has been rewritten.
    fn translate(&self, spirv: &Spirv, kernel: &str) -> Result<Nir, String> {
        let libclc = match Nir::needs_libclc(spirv) {
            true => Some(
                self.libclc
                    .get_or_init(|| Nir::libclc(&self.screen, self.cache()))
                    .as_ref()
                    .ok_or("libclc did not load\n")?,
            ),
            false => None,
        };
        Nir::translate(&self.screen, spirv, kernel, libclc)
            .map_err(|log| format!("kernel {kernel} could not be translated from SPIR-V:\n{log}"))
    }
}

/// Whether compiling the same text again could give another result, even with no file included.
fn is_volatile(source: &Source<'_>) -> bool {
    let headers = source.headers.iter().map(|header| &*header.1);
    let mut texts = [source.text]
        .into_iter()
        .chain(headers)
        .chain(source.options.iter().map(|option| option.as_bytes()));
    texts.any(|text| {
        ["__has_include", "__DATE__", "__TIME"]
            .iter()
            .any(|word| String::from_utf8_lossy(text).contains(word))
    })
}

impl Compiler for MesaCompiler {
    fn compile(&self, source: &Source<'_>, log: &mut String) -> Result<Spirv, String> {
        let entry = self.cache().entry(
            &(
                "compile",
                source.headers,
                source.options,
                source.features.bits(),
            ),
            source.text,
        );
        if let Some((words, warnings)) = entry.get::<(Vec<u32>, String)>() {
            log.push_str(&warnings);
            return Ok(Spirv::new(&words));
        }
        let compiled = guarded(|| clang::compile(source, self.target.address_bits))?;
        // Only the preprocessor can tell which file an include finds today, so such a source goes
        // through clang each time. The later stages are keyed on the SPIR-V, and still hit.
        if !compiled.read_files && !is_volatile(source) {
            entry.put(&(compiled.spirv.words(), &compiled.warnings));
        }
        log.push_str(&compiled.warnings);
        Ok(compiled.spirv)
    }

    fn validate(&self, spirv: &Spirv) -> Result<(), String> {
        spirv::check_nesting(spirv)?;
        guarded(|| clang::validate(spirv))
    }

    fn link(&self, objects: &[Spirv], library: bool) -> Result<Spirv, String> {
        let lengths: Vec<usize> = objects.iter().map(|object| object.words().len()).collect();
        let bytes = objects
            .iter()
            .map(Spirv::bytes)
            .collect::<Vec<_>>()
            .concat();
        let words = self
            .cache()
            .entry(&("link", library, lengths), &bytes)
            .get_or_compute(|| {
                objects.iter().try_for_each(spirv::check_nesting)?;
                exports::check_consistent(objects)?;
                let objects: Vec<_> = objects.iter().map(legacy::upgrade).collect();
                guarded(|| clang::link(&objects, library)).map(|linked| linked.words().to_vec())
            });
        words.map(|words| Spirv::new(&words))
    }

    fn inspect(&self, spirv: &Spirv) -> Result<Module, String> {
        self.cache()
            .entry(&"inspect", spirv.bytes())
            .get_or_compute(|| {
                guarded(|| {
                    let (rewritten, module) = self.rewrite(spirv)?;
                    Ok(Module {
                        kernels: describe::kernels(spirv, |kernel| {
                            self.translate(&rewritten, kernel)
                        })?,
                        ..module
                    })
                })
            })
    }

    fn lower(
        &self,
        spirv: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
    ) -> Result<Shader, String> {
        let dump = Dump::of(&self.dump, &kernel.name, variant);
        let compile = || {
            guarded(|| {
                dump.iter()
                    .for_each(|dump| dump.stage(DumpStage::Spirv, || clang::disassemble(spirv)));
                self.translate(&self.rewrite(spirv)?.0, &kernel.name)?
                    .compile(kernel, variant, self.quirks, dump.as_ref())
            })
        };
        match dump {
            // The cache holds only the last stage.
            Some(_) => compile(),
            None => self
                .cache()
                .entry(&("lower", &kernel.name, variant), spirv.bytes())
                .get_or_compute(compile),
        }
    }

    fn disassemble(&self, shader: &Shader) -> String {
        Nir::deserialize(&self.screen, &shader.code)
            .map(|mut nir| nir.print())
            .unwrap_or_default()
    }
}
