//! The shape of a launch: checking it, choosing a group size, and splitting it for the driver.

use super::{bail, ensure, Code, Result};
use crate::pipe::{Caps, ComputeStateInfo, DeviceType};

/// The sizes that an application gave, with one entry for each dimension.
pub(crate) struct RangeRequest<'a> {
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
    pub offset: Option<&'a [usize]>,
}

/// A checked range. Unused axes have one group of one item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NdRange {
    pub work_dim: u32,
    pub offset: [u64; 3],
    pub groups: [u64; 3],
    pub block: [u32; 3],
}

/// The part of a range that one `launch_grid` runs.
#[derive(Debug, PartialEq)]
pub(super) struct Piece {
    pub first_group: [u64; 3],
    pub grid: [u32; 3],
}

fn padded(sizes: &[usize], rest: u64) -> [u64; 3] {
    std::array::from_fn(|axis| sizes.get(axis).map_or(rest, |&size| size as u64))
}

impl NdRange {
    pub fn resolve(request: &RangeRequest<'_>, code: &Code) -> Result<Self> {
        let (caps, dims) = (&code.device().caps, request.global.len());
        ensure!((1..=3).contains(&dims), InvalidWorkDimension, "a range has 1 to 3 dimensions, not {dims}");
        for (what, sizes) in [("local size", request.local), ("offset", request.offset)] {
            let own = sizes.map_or(dims, <[_]>::len);
            ensure!(
                own == dims,
                InvalidWorkDimension,
                "the global size has {dims} dimensions, but the {what} has {own}"
            );
        }

        let (global, offset) = (padded(request.global, 1), padded(request.offset.unwrap_or(&[]), 0));
        let bits = caps.abi.address_bits;
        let largest = u64::MAX >> (64 - bits);
        for (axis, (&size, &offset)) in global.iter().zip(&offset).enumerate() {
            ensure!(size <= largest, InvalidGlobalWorkSize, "dimension {axis}: {size} items do not fit {bits} bits");
            ensure!(
                offset <= largest - size,
                InvalidGlobalOffset,
                "dimension {axis}: {size} items from {offset} overflow {bits} bits"
            );
        }

        let (name, limits) = (&code.signature.name, code.limits()?);
        let required = code.signature.required_block.map(|block| block.map(u64::from));
        let block = match (request.local.map(|local| padded(local, 1)), required) {
            (Some(local), Some(required)) if local != required => {
                bail!(InvalidWorkGroupSize, "kernel {name} requires a local size of {required:?}, got {local:?}")
            }
            (Some(block), _) | (None, Some(block)) => check_block(block, global, limits, caps)?,
            (None, None) => choose_block(global, limits, caps),
        };
        let groups = std::array::from_fn(|axis| global[axis] / u64::from(block[axis]));
        Ok(Self { work_dim: dims as u32, offset, groups, block })
    }

    pub fn is_empty(&self) -> bool {
        self.groups.contains(&0)
    }

    pub fn items(&self) -> u64 {
        self.groups.into_iter().chain(self.block.map(u64::from)).fold(1, u64::saturating_mul)
    }

    /// Whether it has no offset, needs no splitting, and has ids below 2^31.
    pub fn is_plain(&self, caps: &Caps) -> bool {
        let small = (0..3).all(|axis| self.groups[axis] * u64::from(self.block[axis]) <= 1 << 31);
        small && self.offset == [0; 3] && self.largest_grid(caps) == self.groups
    }

    fn largest_grid(&self, caps: &Caps) -> [u64; 3] {
        let mut budget = caps.max_groups;
        std::array::from_fn(|axis| {
            let size = self.groups[axis].min(caps.max_grid_size[axis].into()).min(budget).max(1);
            budget /= size;
            size
        })
    }

    pub(super) fn pieces(&self, caps: &Caps) -> impl Iterator<Item = Piece> {
        let (groups, largest) = (self.groups, self.largest_grid(caps));
        let next = move |first: &[u64; 3]| {
            let axis = (0..3).find(|&axis| groups[axis] - first[axis] > largest[axis])?;
            let mut first = *first;
            first[..axis].fill(0);
            first[axis] += largest[axis];
            Some(first)
        };
        std::iter::successors(Some([0; 3]), next).map(move |first_group| Piece {
            first_group,
            grid: std::array::from_fn(|axis| largest[axis].min(groups[axis] - first_group[axis]) as u32),
        })
    }
}

fn check_block(block: [u64; 3], global: [u64; 3], limits: ComputeStateInfo, caps: &Caps) -> Result<[u32; 3]> {
    for (axis, (size, limit)) in block.into_iter().zip(caps.max_block_size).enumerate() {
        ensure!(
            size <= limit.into(),
            InvalidWorkItemSize,
            "dimension {axis}: a local size of {size} is over the limit of {limit}"
        );
    }
    let (items, limit) = (block.into_iter().fold(1, u64::saturating_mul), limits.max_threads);
    ensure!(
        items <= limit.into(),
        InvalidWorkGroupSize,
        "a group of {items} items is over the kernel's limit of {limit}"
    );
    for (axis, (size, global)) in block.into_iter().zip(global).enumerate() {
        let divides = size != 0 && global % size == 0;
        ensure!(divides, InvalidWorkGroupSize, "dimension {axis}: a local size of {size} does not divide {global}");
    }
    Ok(block.map(|size| size as u32))
}

/// Groups as large as still leave enough of them to fill the device, and a whole number of SIMD
/// widths along x where the range allows.
fn choose_block(global: [u64; 3], limits: ComputeStateInfo, caps: &Caps) -> [u32; 3] {
    const LARGEST: u64 = 256;
    // zink reports one compute unit whatever the GPU, so assume a large one.
    let units = u64::from(caps.max_compute_units.max(1));
    let wanted_groups = if caps.device_type == DeviceType::Cpu { units } else { (2 * units).max(256) };
    let (simd, items) = (u64::from(limits.preferred_simd_size), global.into_iter().fold(1, u64::saturating_mul));
    // A power of two, since each new size may cost the driver a compile.
    let share = 1 << (items / wanted_groups).max(1).ilog2();
    let mut budget = share.min(LARGEST).max(simd).min(limits.max_threads.into());

    std::array::from_fn(|axis| {
        let (size, limit) = (global[axis].max(1), budget.min(caps.max_block_size[axis].into()));
        let divisor = |step: u64| (1..=limit.min(size) / step).rev().map(|n| n * step).find(|n| size % n == 0);
        let chosen = divisor(if axis == 0 { simd } else { 1 }).or_else(|| divisor(1)).unwrap_or(1);
        budget /= chosen;
        chosen as u32
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LIMITS: ComputeStateInfo =
        ComputeStateInfo { max_threads: 128, preferred_simd_size: 32, simd_sizes: 32, private_memory: 0 };

    #[test]
    fn chosen_groups_are_whole_simd_widths() {
        assert_eq!(choose_block([1 << 20, 1, 1], LIMITS, &Caps::default()), [128, 1, 1]);
        assert_eq!(choose_block([96 * 1001, 1, 1], LIMITS, &Caps::default()), [96, 1, 1]);
        assert_eq!(choose_block([10007, 1024, 1], LIMITS, &Caps::default()), [1, 128, 1]);
    }

    proptest! {
        #[test]
        fn a_chosen_group_is_valid(global in prop::array::uniform3(0..5000u64)) {
            let caps = Caps { max_block_size: [100, 16, 3], ..Caps::default() };
            let block = choose_block(global, LIMITS, &caps);
            prop_assert_eq!(check_block(block.map(u64::from), global, LIMITS, &caps), Ok(block));
        }

        #[test]
        fn pieces_cover_each_group_once(
            groups in prop::array::uniform3(1..9u64),
            max_grid_size in prop::array::uniform3(1..6u32),
            max_groups in 1..40u64,
        ) {
            let caps = Caps { max_grid_size, max_groups, ..Caps::default() };
            let mut runs = vec![0; groups.iter().product::<u64>() as usize];
            for Piece { first_group, grid } in (NdRange { work_dim: 3, offset: [0; 3], groups, block: [1; 3] }).pieces(&caps) {
                prop_assert!(u64::from(grid.iter().product::<u32>()) <= max_groups);
                prop_assert!((0..3).all(|axis| grid[axis] <= max_grid_size[axis]));
                let along = |axis: usize| first_group[axis]..first_group[axis] + u64::from(grid[axis]);
                for (x, y, z) in along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| (x, y, z)))) {
                    runs[((z * groups[1] + y) * groups[0] + x) as usize] += 1;
                }
            }
            prop_assert!(runs.iter().all(|&count| count == 1));
        }
    }
}
