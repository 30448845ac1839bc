//! Subgroup operations. A subgroup is a run of lanes.

use std::ops::Range;

use super::*;

impl Machine {
    fn active_among(&self, lanes: Range<usize>) -> &[usize] {
        let index = |lane| self.active.partition_point(|&it| it < lane);
        &self.active[index(lanes.start)..index(lanes.end)]
    }

    /// Returns `None` for a value that comes from a lane that is not active.
    pub(super) fn subgroup_value(
        &self,
        op: &SubgroupOp,
        sources: &[Def],
        def: Def,
        component: usize,
        lane: usize,
    ) -> Option<u64> {
        let size = self.launch.subgroup_size;
        let (first, own) = (lane - lane % size, (lane % size) as u64);
        let subgroup = self.active_among(first..first + size);
        let value = |lane| self.get(sources[0], component, lane);
        let operand = || self.get(sources[1], 0, lane);
        let read = |index: u64| {
            let found = subgroup.iter().find(|&&it| (it - first) as u64 == index);
            found.copied().map(value)
        };
        match op {
            SubgroupOp::Combine(operation, identity, scan) => {
                let lanes = match *scan {
                    Scan::Reduce(cluster) if (1..size).contains(&cluster) => {
                        let start = lane - lane % cluster;
                        self.active_among(start..start + cluster)
                    }
                    Scan::Reduce(_) => subgroup,
                    Scan::Inclusive => self.active_among(first..lane + 1),
                    Scan::Exclusive => self.active_among(first..lane),
                };
                let combine = |total, &lane| operation.on_scalars([total, value(lane)]).0;
                Some(lanes.iter().fold(*identity, combine))
            }
            SubgroupOp::Ballot => {
                let width = def.bit_size as usize;
                let lanes = subgroup
                    .iter()
                    .filter(|&it| (it - first) / width == component);
                let bit = |&it| self.get(sources[0], 0, it) << ((it - first) % width);
                Some(lanes.map(bit).sum())
            }
            SubgroupOp::Elect => Some((lane == subgroup[0]).into()),
            SubgroupOp::ReadFirst => Some(value(subgroup[0])),
            SubgroupOp::Shuffle => read(operand()),
            SubgroupOp::ShuffleXor => read(own ^ operand()),
            SubgroupOp::ShuffleUp => read(own.checked_sub(operand())?),
            SubgroupOp::ShuffleDown => read(own.checked_add(operand())?),
        }
    }
}
