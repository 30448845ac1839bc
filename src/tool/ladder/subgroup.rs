//! Sub-groups, whose size each item reports beside its result.

use super::fixture::{equal, require, Shape};
use super::Builder;
use crate::pipe::Features;

const ITEMS: usize = 128;

/// An item's lane, and the size of its sub-group.
type Model = fn(u32, u32) -> u32;

pub(super) fn subgroup(rung: &mut Builder) {
    rung.add(
        "size",
        "load_subgroup_size, get_compute_state_info, get_compute_state_subgroup_size",
        |b| {
            b.needs(Features::SUBGROUPS)?;
            let kernel = b.kernel("global uint *out", "*out = get_max_sub_group_size();")?;
            let claimed = kernel
                .core
                .code_on(&b.device.0)?
                .subgroup_size([ITEMS as u32, 1, 1])?;
            let seen = b.results::<u32>(&kernel, Shape::line(ITEMS, ITEMS), 1, &[])?[0];
            require(
                seen == claimed,
                "the kernel saw another size than the hooks gave",
                claimed,
                seen,
            )
        },
    );
    rung.add("ids", "load_subgroup_id, load_subgroup_invocation", |b| {
        b.needs(Features::SUBGROUPS)?;
        let body = "out[get_global_id(0)] = get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id();";
        let mut places =
            b.results::<u32>(&b.kernel("global uint *out", body)?, Shape::line(ITEMS, ITEMS), ITEMS, &[])?;
        places.sort_unstable();
        equal(&places, 0..ITEMS as u32)
    });

    let rows: [(&str, Features, &str, &str, Model); 14] = [
        (
            "count",
            Features::SUBGROUPS,
            "load_num_subgroups",
            "get_num_sub_groups()",
            |_, n| ITEMS as u32 / n,
        ),
        (
            "broadcast",
            Features::SUBGROUPS,
            "read_invocation",
            "sub_group_broadcast(id * 3, 1)",
            |_, _| 3,
        ),
        (
            "any-all",
            Features::SUBGROUPS,
            "vote_any, vote_all",
            "!!sub_group_any(id == 1) + 2 * !!sub_group_all(id != 1)",
            |_, _| 1,
        ),
        (
            "reduce",
            Features::SUBGROUPS,
            "reduce",
            "sub_group_reduce_add(id)",
            |_, n| (0..n).sum(),
        ),
        (
            "reduce-float",
            Features::SUBGROUPS,
            "reduce",
            "-sub_group_reduce_min(-(float)id)",
            |_, n| n - 1,
        ),
        (
            "inclusive-scan",
            Features::SUBGROUPS,
            "inclusive_scan",
            "sub_group_scan_inclusive_add(id)",
            |id, _| (0..=id).sum(),
        ),
        (
            "exclusive-scan",
            Features::SUBGROUPS,
            "exclusive_scan",
            "sub_group_scan_exclusive_add(id)",
            |id, _| (0..id).sum(),
        ),
        (
            "elect",
            Features::SUBGROUP_VOTE,
            "elect",
            "id > 0 && sub_group_elect()",
            |id, _| (id == 1).into(),
        ),
        (
            "ballot",
            Features::SUBGROUP_BALLOT,
            "ballot",
            "sub_group_ballot(id == 0 || id == 2).x",
            |_, _| 5,
        ),
        (
            "divergent-reduce",
            Features::SUBGROUP_ARITHMETIC,
            "reduce, over the active lanes",
            "id % 2 ? sub_group_non_uniform_reduce_add(1) : 0",
            |id, n| id % 2 * n / 2,
        ),
        (
            "clustered",
            Features::SUBGROUP_CLUSTERED,
            "reduce, with cluster_size",
            "sub_group_clustered_reduce_max(id, 2)",
            |id, _| id | 1,
        ),
        (
            "shuffle",
            Features::SUBGROUP_SHUFFLE,
            "shuffle",
            "sub_group_shuffle(id * 3, n - 1 - id)",
            |id, n| (n - 1 - id) * 3,
        ),
        (
            "shuffle-up",
            Features::SUBGROUP_SHUFFLE_RELATIVE,
            "shuffle_up",
            "sub_group_shuffle_up(id, 1) * (id > 0)",
            |id, _| id.saturating_sub(1),
        ),
        (
            "rotate",
            Features::SUBGROUP_ROTATE,
            "rotate",
            "sub_group_rotate(id, 1)",
            |id, n| (id + 1) % n,
        ),
    ];
    for (name, features, suspect, expression, model) in rows {
        rung.add(name, suspect, move |b| {
            b.needs(features)?;
            let body = format!(
                "uint id = get_sub_group_local_id(), n = get_max_sub_group_size();\n\
                vstore3((uint3)(id, n, {expression}), get_global_id(0), out);"
            );
            let results = b.results::<[u32; 3]>(
                &b.kernel("global uint *out", &body)?,
                Shape::line(ITEMS, ITEMS),
                ITEMS,
                &[],
            )?;
            let is_sane = |&[id, n, _]: &[u32; 3]| id < n && n as usize <= ITEMS;
            require(
                results.iter().all(is_sane),
                "a lane is outside its sub-group",
                "lane < size",
                results.iter().find(|item| !is_sane(item)),
            )?;
            super::fixture::need(results[0][1] >= 4, "sub-groups of four")?;
            equal(
                &results.iter().map(|item| item[2]).collect::<Vec<_>>(),
                results.iter().map(|&[id, n, _]| model(id, n)),
            )
        });
    }
}
