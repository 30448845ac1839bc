//! Loads, stores and atomics.

use std::rc::Rc;

use super::*;

/// Global memory, with what it holds before the launch.
#[derive(Clone)]
pub struct Buffer {
    pub address: u64,
    pub bytes: Rc<[u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Region {
    Shared,
    /// Each lane's, one after another.
    Private,
    Blob,
    /// By its index in the launch.
    Buffer(usize),
}

/// Bytes that lie within a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub region: Region,
    pub offset: usize,
    pub size: usize,
}

/// One invocation's use of one component in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub position: usize,
    pub lane: usize,
    pub component: usize,
    /// In its own address space.
    pub address: u64,
    pub is_aligned: bool,
    /// `None` if it is out of bounds.
    pub place: Option<Place>,
    pub reads: bool,
    /// What memory held before.
    pub old: u64,
    /// What was stored, if anything was.
    pub new: Option<u64>,
}

const PAGE_SIZE: usize = 256;

/// A value for each byte of memory. Buffers may be large, so pages are made as they are written.
#[derive(Default)]
pub(super) struct Shadow<T> {
    regions: Vec<Vec<Option<Box<[T; PAGE_SIZE]>>>>,
}

impl Region {
    fn index(self) -> usize {
        match self {
            Self::Shared => 0,
            Self::Private => 1,
            Self::Blob => 2,
            Self::Buffer(index) => 3 + index,
        }
    }
}

impl Place {
    /// How far up in a value this byte of it is. Memory has the host's byte order.
    pub(super) fn shift(self, byte: usize) -> usize {
        match cfg!(target_endian = "big") {
            true => 8 * (self.size - 1 - byte),
            false => 8 * byte,
        }
    }
}

impl<T: Copy + Default> Shadow<T> {
    pub fn start_workgroup(&mut self, is_first: bool) {
        let count = if is_first { usize::MAX } else { 2 };
        self.regions.iter_mut().take(count).for_each(Vec::clear);
    }

    fn pages(&self, region: Region) -> &[Option<Box<[T; PAGE_SIZE]>>] {
        self.regions.get(region.index()).map_or(&[], |it| it)
    }

    pub fn get(&self, region: Region, offset: usize) -> T {
        match self.pages(region).get(offset / PAGE_SIZE) {
            Some(Some(page)) => page[offset % PAGE_SIZE],
            _ => T::default(),
        }
    }

    /// Calls `change` for each byte of a place, with its index there.
    pub fn update(&mut self, place: Place, mut change: impl FnMut(usize, &mut T)) {
        if self.regions.len() <= place.region.index() {
            self.regions.resize(place.region.index() + 1, Vec::new());
        }
        let pages = &mut self.regions[place.region.index()];
        if pages.len() <= (place.offset + place.size) / PAGE_SIZE {
            pages.resize((place.offset + place.size) / PAGE_SIZE + 1, None);
        }
        for byte in 0..place.size {
            let offset = place.offset + byte;
            let new_page = || Box::new([T::default(); PAGE_SIZE]);
            let page = pages[offset / PAGE_SIZE].get_or_insert_with(new_page);
            change(byte, &mut page[offset % PAGE_SIZE]);
        }
    }
}

impl Machine {
    /// What one of the launch's buffers holds now.
    pub fn contents(&self, buffer: usize) -> Vec<u8> {
        let mut bytes = self.launch.buffers[buffer].bytes.to_vec();
        let pages = self.stored.pages(Region::Buffer(buffer));
        for (bytes, page) in bytes.chunks_mut(PAGE_SIZE).zip(pages) {
            for (byte, stored) in bytes.iter_mut().zip(page.iter().flat_map(|it| it.iter())) {
                *byte = stored.unwrap_or(*byte);
            }
        }
        bytes
    }

    fn locate(&self, space: Space, address: u64, size: usize, lane: usize) -> Option<Place> {
        let launch = &self.launch;
        let in_buffer = |address: u64| {
            launch.buffers.iter().enumerate().find_map(|(index, it)| {
                let (offset, len) = (address.wrapping_sub(it.address), it.bytes.len());
                (offset < len as u64).then_some((Region::Buffer(index), offset, len))
            })
        };
        let (region, offset, len) = match space {
            Space::Global => in_buffer(address)?,
            Space::ShaderBuffer(slot) => {
                let start = launch.slots.get(self.get(slot, 0, lane) as usize)?;
                in_buffer(start.wrapping_add(address))?
            }
            Space::Shared => (Region::Shared, address, launch.shared_size),
            Space::Private => (Region::Private, address, self.shader.scratch_size),
            Space::Blob(_) => (Region::Blob, address, launch.blob.len()),
        };
        let start = lane * len * usize::from(region == Region::Private);
        (offset <= len.checked_sub(size)? as u64).then(|| Place {
            region,
            offset: start + offset as usize,
            size,
        })
    }

    fn load(&self, place: Place) -> u64 {
        let initial = match place.region {
            Region::Shared | Region::Private => &[0; 8],
            Region::Blob => &self.launch.blob[place.offset..],
            Region::Buffer(index) => &self.launch.buffers[index].bytes[place.offset..],
        };
        let mut value = 0;
        for (byte, &initial) in initial[..place.size].iter().enumerate() {
            let stored = self.stored.get(place.region, place.offset + byte);
            value |= u64::from(stored.unwrap_or(initial)) << place.shift(byte);
        }
        value
    }

    /// Runs a memory instruction in one lane.
    pub(super) fn access(
        &mut self,
        position: usize,
        address: &Address,
        op: &MemoryOp,
        lane: usize,
        observer: &mut dyn Observer,
    ) {
        let result = self.shader.instrs[position].def;
        let (value, mask) = match (op, result) {
            (&MemoryOp::Store(value, mask), _) => (value, mask),
            (_, Some(result)) => (result, !0),
            (_, None) => return,
        };
        let size = value.bit_size as usize / 8;
        let offset = self.get(address.offset, 0, lane);
        let offset = offset.wrapping_add_signed(address.base);
        let start = match address.space {
            Space::Blob(unit) => offset.wrapping_mul(unit),
            _ => offset,
        };
        for component in (0..value.num_components).filter(|it| mask >> it & 1 != 0) {
            let at = start.wrapping_add((component * size) as u64);
            let place = self.locate(address.space, at, size, lane);
            let old = place.map_or(0, |place| self.load(place));
            let get = |def: &Def| self.get(*def, component, lane);
            let new = match op {
                MemoryOp::Load => None,
                MemoryOp::Store(data, _) => Some(get(data)),
                MemoryOp::Atomic(op, data) => Some(match op {
                    AtomicOp::Combine(operation) => operation.on_scalars([old, get(data)]).0,
                    AtomicOp::Exchange => get(data),
                    AtomicOp::CompareExchange(new) if old == get(data) => get(new),
                    AtomicOp::CompareExchange(_) | AtomicOp::Unknown => old,
                }),
            };
            if let (Some(place), Some(new)) = (place, new) {
                let store = |byte, it: &mut _| *it = Some((new >> place.shift(byte)) as u8);
                self.stored.update(place, store);
            }
            if let Some(result) = result {
                self.set(result, component, lane, old);
            }
            let access = Access {
                position,
                lane,
                component,
                address: at,
                is_aligned: offset & (address.align - 1) == 0,
                place,
                reads: result.is_some(),
                old,
                new,
            };
            observer.accessed(self, &access);
        }
    }
}
