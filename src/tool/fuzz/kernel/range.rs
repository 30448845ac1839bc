//! The ND-range of a generated kernel, and where each work-item is in it.

use serde::{Deserialize, Serialize};

/// Sizes and ids along each axis.
type Axes = [usize; 3];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Range {
    /// Where it is not a multiple of `local`, the last work-groups are smaller.
    pub global: Axes,
    pub local: Axes,
    pub offset: Axes,
    /// Whether the kernel has `reqd_work_group_size`.
    pub is_required: bool,
}

/// A work-item function.
#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    LocalSize,
    GlobalSize,
    GroupCount,
}

impl Query {
    pub const UNIFORM: [Self; 4] = [
        Self::GroupId,
        Self::LocalSize,
        Self::GlobalSize,
        Self::GroupCount,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::GlobalId => "get_global_id",
            Self::LocalId => "get_local_id",
            Self::GroupId => "get_group_id",
            Self::LocalSize => "get_local_size",
            Self::GlobalSize => "get_global_size",
            Self::GroupCount => "get_num_groups",
        }
    }
}

fn coordinate(linear: usize, size: Axes, axis: usize) -> usize {
    linear / size[..axis].iter().product::<usize>() % size[axis]
}

impl Range {
    pub fn linear(global: usize, local: usize) -> Self {
        Self {
            global: [global, 1, 1],
            local: [local, 1, 1],
            offset: [0; 3],
            is_required: false,
        }
    }

    fn groups(&self) -> Axes {
        std::array::from_fn(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    pub fn group_count(&self) -> usize {
        self.groups().iter().product()
    }

    /// The work-items in a full work-group.
    pub fn group_size(&self) -> usize {
        self.local.iter().product()
    }

    /// The length of an array with an element for each work-item. Each work-group has room for
    /// [`Self::group_size`] of them, so a smaller one leaves a gap.
    pub fn slots(&self) -> usize {
        self.group_count() * self.group_size()
    }

    pub fn is_linear(&self) -> bool {
        self.global[1..] == [1, 1] && self.local[1..] == [1, 1] && self.offset == [0; 3]
    }

    pub fn size_of(&self, group: usize) -> Axes {
        std::array::from_fn(|axis| {
            let first = coordinate(group, self.groups(), axis) * self.local[axis];
            self.local[axis].min(self.global[axis] - first)
        })
    }

    /// For a work-item with these linear ids.
    pub fn answer(&self, query: Query, axis: usize, group: usize, local: usize) -> usize {
        let group_id = coordinate(group, self.groups(), axis);
        let size = self.size_of(group);
        let local_id = coordinate(local, size, axis);
        match query {
            Query::GlobalId => self.offset[axis] + group_id * self.local[axis] + local_id,
            Query::LocalId => local_id,
            Query::GroupId => group_id,
            Query::LocalSize => size[axis],
            Query::GlobalSize => self.global[axis],
            Query::GroupCount => self.groups()[axis],
        }
    }
}
