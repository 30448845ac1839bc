//! Recording a launch, or saying why it cannot be replayed.

use std::sync::Arc;

use super::addresses::{host_mappings, Addresses};
use super::transfer::{HostBox, Purpose};
use super::{Executor, Failure, Recorder};
use crate::capture;
use crate::capture::{Arg, Corner, Id, ImageDesc, Numbered, Record};
use crate::core::command::arguments::Stored;
use crate::core::command::Launch;
use crate::core::Memory;
use crate::pipe::HostMemory;
use crate::spirv::Capability;

/// The SVM allocations that a launch is given, whose results no later command may ever read back.
pub(super) type Allocations = Vec<(Id, HostMemory)>;

/// A record, or the reason why there can be none.
type Portable<T> = Result<Result<T, String>, Failure>;

fn memories(launch: &Launch) -> impl Iterator<Item = &Arc<Memory>> {
    launch.arguments.values.iter().filter_map(|value| {
        if let Stored::Memory(memory, _) = value {
            Some(memory)
        } else {
            None
        }
    })
}

impl Recorder {
    pub(super) fn launch(
        &mut self,
        executor: &mut Executor,
        launch: &Launch,
    ) -> Result<Allocations, Failure> {
        self.launches += 1;
        let name = &launch.code.signature.name;
        let kernels = &self.settings.kernels;
        if self.settings.launches.contains(self.launches)
            && (kernels.is_empty() || kernels.contains(name))
        {
            let mut allocations = Allocations::new();
            match self.describe(executor, launch, &mut allocations)? {
                Ok(record) => {
                    self.writer.record(&Record::Launch(record))?;
                    return Ok(allocations);
                }
                Err(reason) => {
                    if self.announced.insert(name.clone()) {
                        eprintln!("trefoil: the capture leaves out launches of {name}: {reason}");
                    }
                    self.writer.record(&Record::Omitted {
                        number: self.launches,
                        kernel: name.clone(),
                        reason,
                    })?;
                }
            }
        }
        for memory in memories(launch).chain(&launch.arguments.indirect) {
            if memory.access.writes() {
                self.names.forget_contents(memory.root());
            }
        }
        if let Some(globals) = &launch.code.globals {
            self.names.forget_variables(globals);
        }
        Ok(Allocations::new())
    }

    pub(super) fn after_launch(
        &mut self,
        launch: &Launch,
        allocations: &Allocations,
    ) -> Result<(), Failure> {
        let addresses = Addresses::of(&launch.code.context);
        for (id, allocation) in allocations {
            let result = HostBox::whole(allocation);
            if !result.holds_any(&addresses) {
                self.store(Corner::start_of(*id, 0), result, Purpose::Expect)?;
            }
        }
        Ok(())
    }

    fn describe(
        &mut self,
        executor: &mut Executor,
        launch: &Launch,
        allocations: &mut Allocations,
    ) -> Portable<capture::LaunchRecord> {
        let Launch {
            code,
            range,
            arguments,
        } = launch;
        if !arguments.indirect.is_empty() {
            return Ok(Err("it reaches buffers through addresses in memory".into()));
        }
        if code.spirv.has_capability(Capability::ShaderClockKHR) {
            return Ok(Err("its program reads a clock".into()));
        }
        let kernel = self.names.kernel(&mut self.writer, code)?;
        let mut addresses = Addresses::of(&code.context);
        let mut globals = None;
        if arguments
            .values
            .iter()
            .any(|value| matches!(value, Stored::Svm(_)))
        {
            addresses = addresses.with(host_mappings());
        }
        if let Some(variables) = &code.globals {
            addresses = addresses.with(variables.addresses_on(code.device_index));
            globals = self.snapshot(executor, variables, &addresses)?;
            if globals.is_none() {
                return Ok(Err(
                    "its program's variables hold pointers, and an earlier launch was left out"
                        .into(),
                ));
            }
        }

        let mut args = smallvec::SmallVec::new();
        for (index, arg) in code.signature.args.iter().enumerate() {
            match self.argument(executor, launch, index, &addresses, allocations)? {
                Ok(portable) => args.push(portable),
                Err(problem) => return Ok(Err(format!("argument {index} ({arg}) {problem}"))),
            }
        }
        Ok(Ok(capture::LaunchRecord {
            number: self.launches,
            kernel,
            dimensions: range.work_dim as u8,
            global: range.global(),
            local: range.block.map(u64::from),
            offset: range.offset,
            args,
            globals,
        }))
    }

    fn argument(
        &mut self,
        executor: &mut Executor,
        launch: &Launch,
        index: usize,
        addresses: &Addresses,
        allocations: &mut Allocations,
    ) -> Portable<Arg> {
        let holds_pointer = || Ok(Err("holds a pointer".into()));
        Ok(Ok(match launch.arguments.values[index] {
            Stored::Unset | Stored::Null => Arg::Null,
            Stored::Local(size) => Arg::Local(size as u64),
            Stored::Sampler(sampler) => Arg::Sampler {
                normalized: sampler.normalized,
                addressing: sampler.addressing.number(),
                linear: sampler.linear,
            },
            Stored::Bytes(ref range) => match &launch.arguments.bytes[range.clone()] {
                bytes if addresses.occur_in(bytes) => return holds_pointer(),
                bytes => Arg::Value(bytes.into()),
            },
            Stored::Memory(ref memory, offset) => {
                let Some(id) = self.snapshot(executor, memory.root(), addresses)? else {
                    return holds_pointer();
                };
                let start = memory.offset as u64;
                match &memory.image {
                    None => Arg::Buffer {
                        buffer: id,
                        offset: start + offset as u64,
                        range: [start, start + memory.size as u64],
                    },
                    Some(image) => {
                        let row_stride = if memory.storage.is_texture() {
                            0
                        } else {
                            image.strides[0] as u64
                        };
                        Arg::Image {
                            object: id,
                            shape: ImageDesc::new(image.target, image.format, image.size),
                            offset: start,
                            row_stride,
                        }
                    }
                }
            }
            Stored::Address(_) => return Ok(Err("points outside any allocation".into())),
            Stored::Svm(address) => {
                let context = &launch.code.context;
                let Some(allocation) = context.svm_at(address) else {
                    return Ok(Err("points outside any SVM allocation".into()));
                };
                if memories(launch).any(|memory| memory.root().lies_in_svm()) {
                    return Ok(Err("may share its memory with a buffer".into()));
                }
                executor.settle_host_memory()?;
                if HostBox::whole(&allocation).holds_any(addresses) {
                    return holds_pointer();
                }
                // The host may have written to it at any time.
                let buffer = self.names.svm(&mut self.writer, &allocation)?;
                let offset = (address - allocation.address()) as u64;
                let size = allocation.size() as u64;
                if !allocations.iter().any(|(earlier, _)| *earlier == buffer) {
                    let contents = HostBox::whole(&allocation);
                    self.store(Corner::start_of(buffer, 0), contents, Purpose::Write)?;
                    allocations.push((buffer, allocation));
                }
                Arg::Buffer {
                    buffer,
                    offset,
                    range: [0, size],
                }
            }
        }))
    }
}
