//! The values of a kernel's arguments, apart from any device's layout.

use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::base::{bail, Result};
use crate::core::{Device, Memory};
use crate::pipe::{ArgKind, Sampler, Signature};

/// What an application passes for one argument.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Bytes(&'a [u8]),
    Null,
    /// An image, or a buffer from some offset on.
    Memory(&'a Arc<Memory>, usize),
    /// A host address, which the device must be able to reach.
    Svm(usize),
    /// An address in no known allocation, such as the end of one.
    Address(u64),
    /// This many bytes of local memory.
    Local(usize),
    Sampler(Sampler),
}

/// A [`Value`] as it is kept.
#[derive(Clone)]
pub(crate) enum Stored<M> {
    Unset,
    /// This part of [`Arguments::bytes`].
    Bytes(Range<usize>),
    Null,
    Memory(M, usize),
    Svm(usize),
    Address(u64),
    Local(usize),
    Sampler(Sampler),
}

bitflags::bitflags! {
    /// The kinds of memory of which a launch may use any, without naming it.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Reach: u8 {
        const HOST_USM = 1;
        const SHARED_USM = 1 << 1;
        const DEVICE_USM = 1 << 2;
        /// Host memory that an argument or a list points into.
        const NAMED_HOST_MEMORY = 1 << 3;
        /// The buffers of `cl_ext_buffer_device_address`.
        const PUBLISHED = 1 << 4;
        const SVM = 1 << 5;

        const HOST_MEMORY =
            Self::HOST_USM.bits() | Self::SHARED_USM.bits() | Self::NAMED_HOST_MEMORY.bits()
                | Self::SVM.bits();
    }
}

/// A kernel object refers to memory weakly. A launch holds it.
#[derive(Clone)]
pub(crate) struct Arguments<M> {
    pub values: Vec<Stored<M>>,
    pub bytes: Vec<u8>,
    /// Buffers that the kernel reaches through addresses in memory.
    pub indirect: Vec<M>,
    /// Whether the application has enabled indirect access to any memory.
    pub follows_addresses: bool,
    /// What is added to `indirect` as the launch is enqueued.
    pub reach: Reach,
}

impl<M> Default for Arguments<M> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            bytes: Vec::new(),
            indirect: Vec::new(),
            follows_addresses: false,
            reach: Reach::empty(),
        }
    }
}

impl<M> Arguments<M> {
    /// Empties it, keeping its allocations.
    pub fn clear(&mut self) {
        self.values.clear();
        self.bytes.clear();
        self.indirect.clear();
    }

    /// Places the `local` arguments after `start` bytes of shared memory, telling `place` the index
    /// and offset of each. Returns where the last one ends.
    pub fn lay_out_locals(
        &self,
        signature: &Signature,
        start: u32,
        mut place: impl FnMut(usize, u64),
    ) -> u64 {
        let mut end = u64::from(start);
        for (index, (arg, value)) in signature.args.iter().zip(&self.values).enumerate() {
            if let (&ArgKind::Local { align }, &Stored::Local(size)) = (&arg.kind, value) {
                // If the compiler does not say, any type that fits may be meant.
                let align = align.map_or(
                    size.min(Device::BASE_ALIGN).next_power_of_two() as u64,
                    u64::from,
                );
                let offset = end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
                place(index, offset);
                end = offset.saturating_add(size as u64);
            }
        }
        end
    }
}

impl Arguments<Weak<Memory>> {
    /// Copies the values for a launch, holding the memory that they name.
    pub fn snapshot(&self, signature: &Signature, into: &mut Arguments<Arc<Memory>>) -> Result<()> {
        into.bytes.extend_from_slice(&self.bytes);
        into.follows_addresses = self.follows_addresses;
        into.reach = self.reach;
        into.values.reserve(self.values.len());
        into.indirect
            .extend(self.indirect.iter().filter_map(Weak::upgrade));
        for (index, value) in self.values.iter().enumerate() {
            let kernel = &signature.name;
            let arg = || &signature.args[index];
            into.values.push(match *value {
                Stored::Unset => bail!(
                    InvalidKernelArgs,
                    "argument {index} ({}) of kernel {kernel} is not set",
                    arg()
                ),
                Stored::Bytes(ref range) => Stored::Bytes(range.clone()),
                Stored::Null => Stored::Null,
                Stored::Memory(ref memory, offset) => match memory.upgrade() {
                    Some(memory) => Stored::Memory(memory, offset),
                    None => bail!(
                        InvalidKernelArgs,
                        "argument {index} ({}) of kernel {kernel} has been released",
                        arg()
                    ),
                },
                Stored::Svm(address) => {
                    into.reach |= Reach::NAMED_HOST_MEMORY;
                    Stored::Svm(address)
                }
                Stored::Address(address) => {
                    into.reach |= Reach::HOST_MEMORY | Reach::DEVICE_USM | Reach::PUBLISHED;
                    Stored::Address(address)
                }
                Stored::Local(size) => Stored::Local(size),
                Stored::Sampler(sampler) => Stored::Sampler(sampler),
            });
        }
        Ok(())
    }
}
