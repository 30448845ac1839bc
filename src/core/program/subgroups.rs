//! How large a kernel's work-groups may be, and how they divide into sub-groups.

use crate::base::{bail, ensure, Result};
use crate::core::DeviceKernel;

impl DeviceKernel {
    /// The most work-items that a work-group of this kernel can have.
    pub fn max_work_group_size(&self) -> Result<usize> {
        let limit = self.limits()?.max_threads as usize;
        Ok(match self.signature.required_block {
            Some(block) => limit.min(work_items(block.map(|size| size as usize))),
            None => limit,
        })
    }

    /// The size of all sub-groups but the last, in a work-group of this shape.
    pub fn max_subgroup_size(&self, local_size: [usize; 3]) -> Result<usize> {
        let block = local_size.map(|size| size as u32);
        Ok(self.subgroup_size(block)? as usize)
    }

    pub fn subgroup_count(&self, local_size: [usize; 3]) -> Result<usize> {
        Ok(work_items(local_size).div_ceil(self.max_subgroup_size(local_size)?))
    }

    /// The largest work-group that has exactly `count` sub-groups, if there is one.
    pub fn local_size_for_subgroup_count(&self, count: usize) -> Result<Option<[usize; 3]>> {
        let limits = self.limits()?;
        let candidates: Vec<[usize; 3]> = match self.signature.required_block {
            Some(block) => vec![block.map(|size| size as usize)],
            None => (0..u32::BITS)
                .rev()
                .filter(|bit| limits.simd_sizes >> bit & 1 != 0)
                .map(|bit| [count.saturating_mul(1 << bit), 1, 1])
                .collect(),
        };
        for candidate in candidates {
            let fits = (1..=limits.max_threads as usize).contains(&candidate[0]);
            if fits && self.subgroup_count(candidate)? == count {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    /// The work-group of a kernel that requires a number of sub-groups, and was given no size.
    #[cold]
    pub fn block_of_subgroups(&self, count: u32) -> Result<[u64; 3]> {
        match self.local_size_for_subgroup_count(count as usize)? {
            Some(size) => Ok(size.map(|items| items as u64)),
            None => bail!(
                InvalidWorkGroupSize,
                "kernel {} requires {count} sub-groups, which no work-group of the device has",
                self.signature.name
            ),
        }
    }

    /// Fails if a work-group would not have the sub-groups that the kernel requires.
    #[cold]
    pub fn check_subgroups(&self, block: [u32; 3]) -> Result<()> {
        let name = &self.signature.name;
        let size = self.subgroup_size(block)?;
        if let Some(required) = self.signature.required_subgroup_size {
            ensure!(
                required == size || !self.may_use_subgroups(),
                InvalidWorkGroupSize,
                "kernel {name} requires sub-groups of {required}, and the device's are of {size}"
            );
        }
        if let Some(required) = self.signature.required_subgroups {
            let count = block.iter().product::<u32>().div_ceil(size);
            ensure!(
                required == count,
                InvalidWorkGroupSize,
                "kernel {name} requires {required} sub-groups, and {block:?} work-items make {count}"
            );
        }
        Ok(())
    }
}

fn work_items([x, y, z]: [usize; 3]) -> usize {
    x.saturating_mul(y).saturating_mul(z)
}
