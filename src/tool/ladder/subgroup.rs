//! Sub-groups, whose size each work-item reports beside its result.

use super::fixture::{Fixture, WorkSize};
use super::outcome::{equal, need, require, Outcome};
use super::Builder;
use crate::pipe::Features;

const WORK_ITEMS: usize = 128;
const WORK_GROUP: WorkSize = WorkSize::linear(WORK_ITEMS, WORK_ITEMS);

/// An expression of a work-item's lane `id` and its sub-group's size `n`.
struct Operation {
    name: &'static str,
    needs: Features,
    suspect: &'static str,
    expression: &'static str,
    /// The result, from `id` and `n`.
    model: fn(u32, u32) -> u32,
}

const OPERATIONS: &[Operation] = &[
    Operation {
        name: "count",
        needs: Features::SUBGROUPS,
        suspect: "load_num_subgroups",
        expression: "get_num_sub_groups()",
        model: |_, n| WORK_ITEMS as u32 / n,
    },
    Operation {
        name: "broadcast",
        needs: Features::SUBGROUPS,
        suspect: "read_invocation",
        expression: "sub_group_broadcast(id * 3, 1)",
        model: |_, _| 3,
    },
    Operation {
        name: "any-all",
        needs: Features::SUBGROUPS,
        suspect: "vote_any, vote_all",
        expression: "!!sub_group_any(id == 1) + 2 * !!sub_group_all(id != 1)",
        model: |_, _| 1,
    },
    Operation {
        name: "reduce",
        needs: Features::SUBGROUPS,
        suspect: "reduce",
        expression: "sub_group_reduce_add(id)",
        model: |_, n| (0..n).sum(),
    },
    Operation {
        name: "reduce-float",
        needs: Features::SUBGROUPS,
        suspect: "reduce",
        expression: "-sub_group_reduce_min(-(float)id)",
        model: |_, n| n - 1,
    },
    Operation {
        name: "inclusive-scan",
        needs: Features::SUBGROUPS,
        suspect: "inclusive_scan",
        expression: "sub_group_scan_inclusive_add(id)",
        model: |id, _| (0..=id).sum(),
    },
    Operation {
        name: "exclusive-scan",
        needs: Features::SUBGROUPS,
        suspect: "exclusive_scan",
        expression: "sub_group_scan_exclusive_add(id)",
        model: |id, _| (0..id).sum(),
    },
    Operation {
        name: "elect",
        needs: Features::SUBGROUP_VOTE,
        suspect: "elect",
        expression: "id > 0 && sub_group_elect()",
        model: |id, _| (id == 1).into(),
    },
    Operation {
        name: "ballot",
        needs: Features::SUBGROUP_BALLOT,
        suspect: "ballot",
        expression: "sub_group_ballot(id == 0 || id == 2).x",
        model: |_, _| 5,
    },
    Operation {
        name: "divergent-reduce",
        needs: Features::SUBGROUP_ARITHMETIC,
        suspect: "reduce, over the active lanes",
        expression: "id % 2 ? sub_group_non_uniform_reduce_add(1) : 0",
        model: |id, n| id % 2 * n / 2,
    },
    Operation {
        name: "clustered",
        needs: Features::SUBGROUP_CLUSTERED,
        suspect: "reduce, with cluster_size",
        expression: "sub_group_clustered_reduce_max(id, 2)",
        model: |id, _| id | 1,
    },
    Operation {
        name: "shuffle",
        needs: Features::SUBGROUP_SHUFFLE,
        suspect: "shuffle",
        expression: "sub_group_shuffle(id * 3, n - 1 - id)",
        model: |id, n| (n - 1 - id) * 3,
    },
    Operation {
        name: "shuffle-up",
        needs: Features::SUBGROUP_SHUFFLE_RELATIVE,
        suspect: "shuffle_up",
        expression: "sub_group_shuffle_up(id, 1) * (id > 0)",
        model: |id, _| id.saturating_sub(1),
    },
    Operation {
        name: "rotate",
        needs: Features::SUBGROUP_ROTATE,
        suspect: "rotate",
        expression: "sub_group_rotate(id, 1)",
        model: |id, n| (id + 1) % n,
    },
    // The middle 32 bits of each of these have a part of both halves.
    Operation {
        name: "broadcast-64",
        needs: Features::SUBGROUPS,
        suspect: "read_invocation of 64 bits",
        expression: "sub_group_broadcast((ulong)0x100010000 * id, 3) >> 16",
        model: |_, _| 0x10001 * 3,
    },
    Operation {
        name: "non-uniform-broadcast-64",
        needs: Features::SUBGROUP_BALLOT,
        suspect: "read_invocation of 64 bits",
        expression: "sub_group_non_uniform_broadcast((ulong)0x100010000 * id, 3) >> 16",
        model: |_, _| 0x10001 * 3,
    },
    Operation {
        name: "shuffle-64",
        needs: Features::SUBGROUP_SHUFFLE,
        suspect: "shuffle of 64 bits",
        expression: "sub_group_shuffle((ulong)0x100010000 * id, n - 1 - id) >> 16",
        model: |id, n| 0x10001 * (n - 1 - id),
    },
    Operation {
        name: "reduce-64",
        needs: Features::SUBGROUPS,
        suspect: "reduce of 64 bits",
        expression: "sub_group_reduce_add((ulong)0x100010000 * id) >> 16",
        model: |_, n| 0x10001 * (0..n).sum::<u32>(),
    },
    Operation {
        name: "inclusive-scan-64",
        needs: Features::SUBGROUPS,
        suspect: "inclusive_scan of 64 bits",
        expression: "sub_group_scan_inclusive_add((ulong)0x100010000 * id) >> 16",
        model: |id, _| 0x10001 * (0..=id).sum::<u32>(),
    },
];

impl Operation {
    fn check(&self, fx: &Fixture<'_>) -> Outcome {
        fx.needs(self.needs)?;
        let body = format!(
            "uint id = get_sub_group_local_id(), n = get_max_sub_group_size();
            vstore3((uint3)(id, n, {}), get_global_id(0), out);",
            self.expression
        );
        let kernel = fx.kernel("global uint *out", &body)?;
        let results = fx.results::<[u32; 3]>(&kernel, WORK_GROUP, WORK_ITEMS, &[])?;
        let stray = results
            .iter()
            .find(|&&[id, n, _]| id >= n || n as usize > WORK_ITEMS);
        require(
            stray.is_none(),
            "a lane is outside its sub-group",
            "lane < size",
            stray,
        )?;
        let [_, size, _] = results[0];
        need(size >= 4, "sub-groups of four")?;
        let values: Vec<u32> = results.iter().map(|&[_, _, value]| value).collect();
        equal(
            &values,
            results.iter().map(|&[id, n, _]| (self.model)(id, n)),
        )
    }
}

pub(super) fn subgroup(rung: &mut Builder) {
    let suspect = "load_subgroup_size, get_compute_state_info, get_compute_state_subgroup_size";
    rung.add("size", suspect, |fx| {
        fx.needs(Features::SUBGROUPS)?;
        let kernel = fx.kernel("global uint *out", "*out = get_max_sub_group_size();")?;
        let code = kernel.core.code_on(&fx.device.0)?;
        let claimed = code.subgroup_size([WORK_ITEMS as u32, 1, 1])?;
        let seen = fx.results::<u32>(&kernel, WORK_GROUP, 1, &[])?[0];
        let what = "the kernel saw another size than the hooks gave";
        require(seen == claimed, what, claimed, seen)
    });
    rung.add("ids", "load_subgroup_id, load_subgroup_invocation", |fx| {
        fx.needs(Features::SUBGROUPS)?;
        let body = "
            uint first = get_sub_group_id() * get_max_sub_group_size();
            out[get_global_id(0)] = first + get_sub_group_local_id();";
        let kernel = fx.kernel("global uint *out", body)?;
        let mut indices = fx.results::<u32>(&kernel, WORK_GROUP, WORK_ITEMS, &[])?;
        indices.sort_unstable();
        equal(&indices, 0..WORK_ITEMS as u32)
    });
    for operation in OPERATIONS {
        rung.add(operation.name, operation.suspect, |fx| operation.check(fx));
    }
}
