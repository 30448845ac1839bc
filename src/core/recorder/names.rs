//! The ids that a capture gives to programs, kernels and memory.
//!
//! Objects are looked up by address, and weak references keep an address from being reused.
//! Destroyed objects are swept out periodically, so no other code has to know that a capture is
//! running.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Weak};

use crate::base::AllocationWatch;
use crate::capture::{Id, ImageDesc, Numbered, Object, Record, Writer};
use crate::core::{DeviceKernel, Memory};
use crate::pipe::{HostMemory, Spirv};

/// Below this many objects, each new one triggers a sweep, so a replay frees large buffers in time.
const FEW: usize = 256;

/// A whole buffer or texture.
struct Root {
    memory: Weak<Memory>,
    /// `None` until a record needs it.
    id: Option<Id>,
    known: bool,
}

struct Program {
    id: Id,
    _spirv: Spirv,
    kernels: Vec<Kernel>,
}

struct Kernel {
    id: Id,
    code: Weak<DeviceKernel>,
}

struct SvmAllocation {
    id: Id,
    allocation: AllocationWatch,
}

#[derive(Default)]
pub(super) struct Names {
    last: Id,
    roots: BTreeMap<usize, Root>,
    /// By the addresses of their SPIR-V and their variables.
    programs: BTreeMap<(usize, usize), Program>,
    /// By address and size.
    svm: BTreeMap<(usize, usize), SvmAllocation>,
    /// The id that triggers the next sweep.
    sweep_at: Id,
}

fn key(memory: &Arc<Memory>) -> usize {
    Arc::as_ptr(memory) as usize
}

impl Names {
    fn next(&mut self, writer: &mut Writer) -> io::Result<Id> {
        if self.last >= self.sweep_at {
            self.sweep(writer)?;
        }
        self.last += 1;
        Ok(self.last)
    }

    fn sweep(&mut self, writer: &mut Writer) -> io::Result<()> {
        let mut dead = Vec::new();
        let mut keep = |is_alive: bool, id: Option<Id>| {
            if !is_alive {
                dead.extend(id);
            }
            is_alive
        };
        self.roots
            .retain(|_, root| keep(root.memory.strong_count() > 0, root.id));
        self.programs.retain(|_, program| {
            let is_alive = |kernel: &Kernel| kernel.code.strong_count() > 0;
            keep(program.kernels.iter().any(is_alive), Some(program.id))
        });
        self.svm
            .retain(|_, svm| keep(svm.allocation.is_alive(), Some(svm.id)));

        let alive = self.roots.len() + self.programs.len() + self.svm.len();
        self.sweep_at = self.last + (alive / FEW) as Id;
        for id in dead {
            writer.record(&Record::Release(id))?;
        }
        Ok(())
    }

    /// `known` is for one that has not been seen before.
    fn entry(&mut self, root: &Arc<Memory>, known: bool) -> &mut Root {
        self.roots.entry(key(root)).or_insert_with(|| Root {
            memory: Arc::downgrade(root),
            id: None,
            known,
        })
    }

    pub fn is_known(&self, root: &Arc<Memory>) -> bool {
        self.roots.get(&key(root)).is_some_and(|root| root.known)
    }

    pub fn forget_contents(&mut self, root: &Arc<Memory>) {
        if let Some(root) = self.roots.get_mut(&key(root)) {
            root.known = false;
        }
    }

    /// Variables start out known, so this has to be remembered even of some that have no id yet.
    pub fn forget_variables(&mut self, globals: &Arc<Memory>) {
        self.entry(globals, false).known = false;
    }

    /// Defines a buffer or texture if that has not been done.
    pub fn root(&mut self, writer: &mut Writer, root: &Arc<Memory>) -> io::Result<(Id, &mut bool)> {
        if self.entry(root, false).id.is_none() {
            let kind = match &root.image {
                Some(image) => Object::Texture {
                    shape: ImageDesc::new(image.target, image.format, image.size),
                    access: root.access.number(),
                },
                None => Object::Buffer {
                    size: root.size as u64,
                },
            };
            self.define(writer, root, kind)?;
        }
        let Root { id, known, .. } = self.entry(root, false);
        Ok((id.expect("it was defined above"), known))
    }

    fn define(&mut self, writer: &mut Writer, root: &Arc<Memory>, kind: Object) -> io::Result<()> {
        let id = self.next(writer)?;
        let root = self.entry(root, matches!(kind, Object::Globals { .. }));
        if let Some(earlier) = root.id.replace(id) {
            root.known = false;
            writer.record(&Record::Release(earlier))?;
        }
        writer.record(&Record::Object { id, kind })
    }

    pub fn svm(&mut self, writer: &mut Writer, allocation: &HostMemory) -> io::Result<Id> {
        let key = (allocation.address(), allocation.size());
        if let Some(known) = self.svm.get(&key).filter(|svm| svm.allocation.is_alive()) {
            return Ok(known.id);
        }
        let id = self.next(writer)?;
        let size = allocation.size() as u64;
        writer.record(&Record::Object {
            id,
            kind: Object::Buffer { size },
        })?;
        let allocation = allocation.watch();
        if let Some(earlier) = self.svm.insert(key, SvmAllocation { id, allocation }) {
            writer.record(&Record::Release(earlier.id))?;
        }
        Ok(id)
    }

    /// Defines a kernel, its program and the program's variables if that has not been done.
    pub fn kernel(&mut self, writer: &mut Writer, code: &Arc<DeviceKernel>) -> io::Result<Id> {
        let key = (
            code.spirv.words().as_ptr() as usize,
            code.globals.as_ref().map_or(0, key),
        );
        let mut known = self
            .programs
            .get(&key)
            .into_iter()
            .flat_map(|program| &program.kernels);
        if let Some(kernel) = known.find(|kernel| kernel.code.as_ptr() == Arc::as_ptr(code)) {
            return Ok(kernel.id);
        }

        let id = self.next(writer)?;
        let kernel = Kernel {
            id,
            code: Arc::downgrade(code),
        };
        if let Some(program) = self.programs.get_mut(&key) {
            program.kernels.push(kernel);
        } else {
            self.last += 1;
            let program = self.last;
            let (text, options) = code
                .source
                .get()
                .map_or((&[][..], ""), |(text, options)| (text, options));
            let spirv = writer.chunked(code.spirv.bytes())?;
            let source = writer.chunked(text)?;
            writer.record(&Record::Program {
                id: program,
                spirv,
                source,
                options: options.into(),
            })?;
            self.programs.insert(
                key,
                Program {
                    id: program,
                    _spirv: code.spirv.clone(),
                    kernels: vec![kernel],
                },
            );
            if let Some(globals) = &code.globals {
                self.define(
                    writer,
                    globals,
                    Object::Globals {
                        program,
                        size: globals.size as u64,
                    },
                )?;
            }
        }
        writer.record(&Record::Kernel {
            id,
            program: self.programs[&key].id,
            name: code.signature.name.clone(),
        })?;
        Ok(id)
    }
}
