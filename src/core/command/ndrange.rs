//! The shape of a launch: checking it, choosing a local size, and splitting it for the driver.

use crate::base::{bail, ensure, Result};
use crate::core::DeviceKernel;
use crate::pipe::{Caps, ComputeStateInfo, DeviceType};

/// The sizes that an application gave, with one entry for each dimension.
pub(crate) struct RangeRequest<'a> {
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
    pub offset: Option<&'a [usize]>,
}

/// Below this, a second launch costs more than empty lanes do.
const MIN_ITEMS_TO_CUT: u64 = 1 << 16;

/// A checked range. Unused axes have one work-group of one work-item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NdRange {
    pub work_dim: u32,
    pub offset: [u64; 3],
    /// Those that are not full count too.
    pub groups: [u64; 3],
    /// The size of a full work-group.
    pub block: [u32; 3],
    /// The size of the last work-group along each axis, or zero if that is full.
    rest: [u32; 3],
}

/// The part of a range that one `launch_grid` runs.
#[derive(Debug, PartialEq)]
pub(crate) struct Piece {
    pub first_group: [u64; 3],
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

fn padded(sizes: &[usize], rest: u64) -> [u64; 3] {
    std::array::from_fn(|axis| sizes.get(axis).map_or(rest, |&size| size as u64))
}

fn volume(sizes: [u64; 3]) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

impl NdRange {
    pub fn resolve(request: &RangeRequest<'_>, code: &DeviceKernel) -> Result<Self> {
        let caps = &code.device().caps;
        let dims = request.global.len();
        ensure!(
            (1..=3).contains(&dims),
            InvalidWorkDimension,
            "a range has 1 to 3 dimensions, not {dims}"
        );
        for (what, sizes) in [("local size", request.local), ("offset", request.offset)] {
            let own = sizes.map_or(dims, <[_]>::len);
            ensure!(
                own == dims,
                InvalidWorkDimension,
                "the global size has {dims} dimensions, but the {what} has {own}"
            );
        }

        let global = padded(request.global, 1);
        let offset = padded(request.offset.unwrap_or(&[]), 0);
        let bits = caps.abi.address_bits;
        let largest = u64::MAX >> (64 - bits);
        for (axis, (&size, &offset)) in global.iter().zip(&offset).enumerate() {
            ensure!(
                size <= largest,
                InvalidGlobalWorkSize,
                "dimension {axis}: {size} work-items do not fit {bits} bits"
            );
            ensure!(
                offset <= largest - size,
                InvalidGlobalOffset,
                "dimension {axis}: {size} work-items from {offset} overflow {bits} bits"
            );
        }

        let signature = &*code.signature;
        let name = &signature.name;
        let limits = code.limits()?;
        let required = signature.required_block.map(|block| block.map(u64::from));
        let block = match (request.local.map(|local| padded(local, 1)), required) {
            (Some(local), Some(required)) if local != required => {
                bail!(
                    InvalidWorkGroupSize,
                    "kernel {name} requires a local size of {required:?}, got {local:?}"
                )
            }
            (Some(block), _) | (None, Some(block)) => check_block(block, limits, caps)?,
            (None, None) => match signature.required_subgroups {
                Some(count) => check_block(code.block_of_subgroups(count)?, limits, caps)?,
                // By the driver's own caps: `RUSTICL_DEVICE_TYPE` changes only what is reported.
                None => choose_block(
                    global,
                    code.allows_non_uniform,
                    limits,
                    code.device().screen.caps(),
                ),
            },
        };
        if signature.required_subgroup_size.is_some() || signature.required_subgroups.is_some() {
            code.check_subgroups(block)?;
        }
        let range = Self::new(dims as u32, offset, global, block);
        if !range.is_uniform() && !code.allows_non_uniform {
            let axis = range.rest.iter().take_while(|&&rest| rest == 0).count();
            let size = block[axis];
            let global = global[axis];
            bail!(
                InvalidWorkGroupSize,
                "dimension {axis}: a local size of {size} does not divide {global}"
            );
        }
        Ok(range)
    }

    /// Splits a large range that has no given local size, and no divisor that fills the device's
    /// SIMD lanes. The first part has such a divisor and covers nearly all of it.
    pub fn body_and_tail(&self, code: &DeviceKernel) -> Option<[Self; 2]> {
        if self.items() < MIN_ITEMS_TO_CUT || !self.is_uniform() {
            return None;
        }
        let limits = code.limits().ok()?;
        let lanes = u64::from(limits.preferred_simd_size);
        let [width, height, depth] = self.global();
        let is_poor = u64::from(self.block[0]) % lanes != 0 && u64::from(self.block[0]) < 4 * lanes;
        if !is_poor || width < 8 * lanes || !code.sees_only_global_ids() {
            return None;
        }
        let tail = width % (1 << (width / 8).ilog2()).min(1024);
        let part = |start: u64, width: u64| {
            let global = [width, height, depth];
            let block = choose_block(global, false, limits, code.device().screen.caps());
            let [x, y, z] = self.offset;
            Self::new(self.work_dim, [x + start, y, z], global, block)
        };
        (tail != 0).then(|| [part(0, width - tail), part(width - tail, tail)])
    }

    fn new(work_dim: u32, offset: [u64; 3], global: [u64; 3], block: [u32; 3]) -> Self {
        let groups = std::array::from_fn(|axis| global[axis].div_ceil(block[axis].into()));
        let rest = std::array::from_fn(|axis| (global[axis] % u64::from(block[axis])) as u32);
        Self {
            work_dim,
            offset,
            groups,
            block,
            rest,
        }
    }

    /// The work-items along each axis.
    pub fn global(&self) -> [u64; 3] {
        std::array::from_fn(|axis| {
            self.full_groups(axis) * u64::from(self.block[axis]) + u64::from(self.rest[axis])
        })
    }

    fn full_groups(&self, axis: usize) -> u64 {
        self.groups[axis] - u64::from(self.rest[axis] != 0)
    }

    pub fn is_uniform(&self) -> bool {
        self.rest == [0; 3]
    }

    pub fn is_empty(&self) -> bool {
        self.groups.contains(&0)
    }

    pub fn items(&self) -> u64 {
        volume(self.global())
    }

    /// Whether it has no offset, needs no splitting, and has ids below 2^31.
    pub fn is_plain(&self, caps: &Caps) -> bool {
        let small = self.global().iter().all(|&size| size <= 1 << 31);
        small && self.offset == [0; 3] && self.whole(caps).is_some()
    }

    /// The range as one piece, which nearly every one can be. It costs no division.
    #[inline]
    pub fn whole(&self, caps: &Caps) -> Option<Piece> {
        let fits = (0..3).all(|axis| self.groups[axis] <= caps.max_grid_size[axis].into())
            && volume(self.groups) <= caps.max_groups;
        (fits && self.is_uniform()).then(|| Piece {
            first_group: [0; 3],
            grid: self.groups.map(|size| size as u32),
            block: self.block,
        })
    }

    /// The same work-groups, reordered as much as a few dozen launches allow.
    pub fn pieces_backwards(&self, caps: &Caps) -> impl Iterator<Item = Piece> {
        let mut caps = caps.clone();
        caps.max_groups = volume(self.groups).div_ceil(64).min(caps.max_groups);
        let pieces: Vec<Piece> = self.pieces(&caps).collect();
        pieces.into_iter().rev()
    }

    /// A driver runs work-groups of one size at a time, so smaller last work-groups make up to
    /// eight boxes.
    pub fn pieces<'a>(&'a self, caps: &'a Caps) -> impl Iterator<Item = Piece> + 'a {
        let corners = if self.is_uniform() { 0..1 } else { 0..8 };
        corners.flat_map(move |corner| {
            let mut first = [0; 3];
            let mut groups = [0; 3];
            let mut block = self.block;
            for axis in 0..3 {
                groups[axis] = self.full_groups(axis);
                if corner >> axis & 1 != 0 {
                    first[axis] = groups[axis];
                    block[axis] = self.rest[axis];
                    groups[axis] = self.groups[axis] - first[axis];
                }
            }
            split(first, groups, block, caps)
        })
    }
}

fn largest_grid(groups: [u64; 3], caps: &Caps) -> [u64; 3] {
    let mut budget = caps.max_groups;
    std::array::from_fn(|axis| {
        let size = groups[axis]
            .min(caps.max_grid_size[axis].into())
            .min(budget)
            .max(1);
        budget /= size;
        size
    })
}

/// Cuts a box of work-groups, which may be empty, into grids that the driver takes.
fn split(
    origin: [u64; 3],
    groups: [u64; 3],
    block: [u32; 3],
    caps: &Caps,
) -> impl Iterator<Item = Piece> {
    let largest = largest_grid(groups, caps);
    let next = move |first: &[u64; 3]| {
        let axis = (0..3).find(|&axis| groups[axis] - first[axis] > largest[axis])?;
        let mut first = *first;
        first[..axis].fill(0);
        first[axis] += largest[axis];
        Some(first)
    };
    std::iter::successors((!groups.contains(&0)).then_some([0; 3]), next).map(move |first| Piece {
        first_group: std::array::from_fn(|axis| origin[axis] + first[axis]),
        grid: std::array::from_fn(|axis| largest[axis].min(groups[axis] - first[axis]) as u32),
        block,
    })
}

fn check_block(block: [u64; 3], limits: ComputeStateInfo, caps: &Caps) -> Result<[u32; 3]> {
    for (axis, (size, limit)) in block.into_iter().zip(caps.max_block_size).enumerate() {
        ensure!(
            size <= limit.into(),
            InvalidWorkItemSize,
            "dimension {axis}: a local size of {size} is over the limit of {limit}"
        );
    }
    let items = volume(block);
    let limit = limits.max_threads;
    ensure!(
        items <= limit.into(),
        InvalidWorkGroupSize,
        "a work-group of {items} work-items is over the kernel's limit of {limit}"
    );
    ensure!(
        items != 0,
        InvalidWorkGroupSize,
        "a local size of {block:?} has no work-items"
    );
    Ok(block.map(|size| size as u32))
}

/// Chooses the largest work-groups that are still numerous enough to fill the device, with a whole
/// number of SIMD widths along x if possible. With `non_uniform`, the size need not divide the
/// range.
fn choose_block(
    global: [u64; 3],
    non_uniform: bool,
    limits: ComputeStateInfo,
    caps: &Caps,
) -> [u32; 3] {
    let units = u64::from(caps.max_compute_units.max(1));
    let is_cpu = caps.device_type == DeviceType::Cpu;
    // On a CPU a work-group is one call, and nothing is gained by having many at once.
    let largest = if is_cpu { 1024 } else { 256 };
    let wanted_groups = if is_cpu {
        4 * units
    } else if caps.workarounds.understated_compute_units {
        (2 * units).max(256)
    } else {
        2 * units
    };
    let simd = u64::from(limits.preferred_simd_size);
    let items = volume(global);
    // A power of two, since each new size may cost the driver a compile.
    let share = 1 << (items / wanted_groups).max(1).ilog2();
    let budget = share.min(largest).max(simd).min(limits.max_threads.into());

    let choose = |must_divide: bool| {
        let mut budget = budget;
        std::array::from_fn(|axis| {
            let size = global[axis].max(1);
            let limit = budget.min(caps.max_block_size[axis].into()).min(size);
            let divisor = |step: u64| {
                (1..=limit / step)
                    .rev()
                    .map(|n| n * step)
                    .find(|n| size % n == 0)
            };
            let best = || {
                divisor(if axis == 0 { simd } else { 1 })
                    .or_else(|| divisor(1))
                    .unwrap_or(1)
            };
            let chosen = if must_divide { best() } else { limit };
            budget /= chosen;
            chosen as u32
        })
    };
    let uniform: [u32; 3] = choose(true);
    if !non_uniform {
        return uniform;
    }
    // Smaller last work-groups cost more launches and a slower variant, so a reasonably large
    // divisor is better.
    let full = choose(false);
    let items = |block: [u32; 3]| block.iter().product::<u32>();
    let fills_lanes = u64::from(uniform[0]) % simd == 0 || 2 * uniform[0] > full[0];
    if fills_lanes && 4 * items(uniform) >= items(full) {
        uniform
    } else {
        full
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LIMITS: ComputeStateInfo = ComputeStateInfo {
        max_threads: 128,
        preferred_simd_size: 32,
        simd_sizes: 32,
        private_memory: 0,
    };

    #[test]
    fn chosen_groups_are_whole_simd_widths() {
        assert_eq!(
            choose_block([1 << 20, 1, 1], false, LIMITS, &Caps::default()),
            [128, 1, 1]
        );
        assert_eq!(
            choose_block([96 * 1001, 1, 1], false, LIMITS, &Caps::default()),
            [96, 1, 1]
        );
        assert_eq!(
            choose_block([10007, 1024, 1], false, LIMITS, &Caps::default()),
            [1, 128, 1]
        );
    }

    #[test]
    fn an_awkward_size_gets_full_groups_where_the_last_may_be_smaller() {
        assert_eq!(
            choose_block([1_000_003, 1, 1], true, LIMITS, &Caps::default()),
            [128, 1, 1]
        );
        assert_eq!(
            choose_block([10007, 1024, 1], true, LIMITS, &Caps::default()),
            [128, 1, 1]
        );
        assert_eq!(
            choose_block([96 * 1001, 1, 1], true, LIMITS, &Caps::default()),
            [96, 1, 1]
        );
    }

    proptest! {
        #[test]
        fn a_chosen_group_is_valid(global in prop::array::uniform3(0..5000u64), non_uniform: bool) {
            let caps = Caps { max_block_size: [100, 16, 3], ..Caps::default() };
            let block = choose_block(global, non_uniform, LIMITS, &caps);
            prop_assert_eq!(check_block(block.map(u64::from), LIMITS, &caps), Ok(block));
            prop_assert!(non_uniform || NdRange::new(3, [0; 3], global, block).is_uniform());
        }

        #[test]
        fn pieces_cover_each_item_once(
            global in prop::array::uniform3(1..15u64),
            full in prop::array::uniform3(1..4u32),
            max_grid_size in prop::array::uniform3(1..6u32),
            max_groups in 1..40u64,
        ) {
            let caps = Caps { max_grid_size, max_groups, ..Caps::default() };
            let range = NdRange::new(3, [0; 3], global, full);
            prop_assert_eq!(range.global(), global);
            let mut runs = vec![0; range.items() as usize];
            for Piece { first_group, grid, block } in range.pieces(&caps) {
                prop_assert!(u64::from(grid.iter().product::<u32>()) <= max_groups);
                prop_assert!((0..3).all(|axis| grid[axis] <= max_grid_size[axis]));
                let along = |axis: usize| {
                    let start = first_group[axis] * u64::from(full[axis]);
                    start..start + u64::from(grid[axis] * block[axis])
                };
                let plane = |x| along(1).flat_map(move |y| along(2).map(move |z| (x, y, z)));
                for (x, y, z) in along(0).flat_map(plane) {
                    runs[((z * global[1] + y) * global[0] + x) as usize] += 1;
                }
            }
            prop_assert!(runs.iter().all(|&count| count == 1));
        }
    }
}
