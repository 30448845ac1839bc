//! Sub-groups, whose size each work-item reports beside its result.

use super::fixture::{noise, Fixture, WorkSize};
use super::outcome::{equal, need, require, Outcome};
use super::Builder;
use crate::pipe::{ByteOrder, Features};
use crate::tool::values::element::{Class, Scalar};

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
        name: "reduce-half",
        needs: Features::SUBGROUPS.union(Features::FP16),
        suspect: "reduce of 16 bits, with fmin",
        expression: "-sub_group_reduce_min(-(half)id)",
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
        name: "divergent-votes",
        needs: Features::SUBGROUP_VOTE,
        suspect: "vote_any, vote_all and vote_ieq, over the active lanes",
        expression: "id % 3 ? !!sub_group_non_uniform_any(id % 3 == 0) + \
                     2 * !!sub_group_non_uniform_all(id % 3 != 0) + \
                     4 * !!sub_group_non_uniform_all_equal(id % 3 != 0) : 0",
        model: |id, _| if id % 3 == 0 { 0 } else { 6 },
    },
    Operation {
        name: "divergent-ballot",
        needs: Features::SUBGROUP_BALLOT,
        suspect: "ballot and read_first_invocation, over the active lanes",
        expression:
            "id % 3 ? (sub_group_ballot(1).x & 15) + 16 * sub_group_broadcast_first(id) : 0",
        model: |id, _| if id % 3 == 0 { 0 } else { 0b1_0110 },
    },
    Operation {
        name: "ballot-after-loop",
        needs: Features::SUBGROUP_BALLOT.union(Features::SUBGROUP_CLUSTERED),
        suspect: "ballot, for which the lanes must have come together again",
        expression: "({ uint hash = 0xcdcdcdcd;
            for (uint turn = 0; turn != id / 2 % 3; turn++)
                hash = hash * 31 ^ sub_group_clustered_reduce_xor(1ul, 2);
            hash * 31 ^ sub_group_ballot_exclusive_scan(sub_group_ballot(1)); })",
        model: |id, _| 0xcdcd_cdcd_u32.wrapping_mul(31_u32.pow(id / 2 % 3 + 1)) ^ id,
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

/// Every reduction and scan of one integer type, among two lanes in three.
fn arithmetic(fx: &Fixture<'_>, signed: &str, bits: u32) -> Outcome {
    fx.needs(Features::SUBGROUP_ARITHMETIC)?;
    // Values are in the upper bits of an i64, where they wrap and compare as their type does.
    let spare = 64 - bits;
    type Model = fn(i64, i64) -> i64;
    let operations: [(&str, &str, i64, Model); 8] = [
        ("", "add", 0, i64::wrapping_add),
        ("", "min", i64::MAX, i64::min),
        ("", "max", i64::MIN, i64::max),
        ("u", "min", -1, |a, b| (a as u64).min(b as u64) as i64),
        ("u", "max", 0, |a, b| (a as u64).max(b as u64) as i64),
        ("", "and", -1, |a, b| a & b),
        ("", "or", 0, |a, b| a | b),
        ("", "xor", 0, |a, b| a ^ b),
    ];
    let mut body = format!(
        "uint i = get_global_id(0);
        {signed} x = in[i];
        places[i] = (uint2)(get_sub_group_id(), get_sub_group_local_id());
        out += 24 * i;
        if (i % 3 == 0) return;\n"
    );
    for (unsigned, name, ..) in operations {
        for kind in ["reduce", "scan_inclusive", "scan_exclusive"] {
            body +=
                &format!("*out++ = sub_group_non_uniform_{kind}_{name}(({unsigned}{signed})x);\n");
        }
    }
    let parameters =
        format!("global {signed} *out, global const {signed} *in, global uint2 *places");
    let kernel = fx.kernel(&parameters, &body)?;
    let size = bits as usize / 8;
    let input = noise::<u8>(WORK_ITEMS * size);
    let places = fx.output::<[u32; 2]>(WORK_ITEMS)?;
    let results = fx.results::<u8>(
        &kernel,
        WORK_GROUP,
        24 * input.len(),
        &[&fx.buffer(&input)?, &places],
    )?;

    let places = fx.read(&places)?;
    let values =
        |bytes: &[u8]| Vec::from_iter(bytes.chunks(size).map(|it| ByteOrder::HOST.decode(it)));
    let (input, results) = (values(&input), values(&results));
    let active = || (0..WORK_ITEMS).filter(|i| i % 3 != 0);
    let mut expected = Vec::new();
    for [subgroup, lane] in active().map(|i| places[i]) {
        for (.., identity, model) in operations {
            for end in [u32::MAX, lane + 1, lane] {
                let among = active().filter(|&i| places[i][0] == subgroup && places[i][1] < end);
                let total = among
                    .map(|i| (input[i] << spare) as i64)
                    .fold(identity, model);
                expected.push(total as u64 >> spare);
            }
        }
    }
    equal(
        &Vec::from_iter(active().flat_map(|i| results[24 * i..][..24].to_vec())),
        expected,
    )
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
    let suspect = "barriers of sub-group scope, which other sub-groups need not reach";
    rung.add("uneven-barriers", suspect, |fx| {
        fx.needs(Features::SUBGROUPS)?;
        let body = "
            for (uint n = get_sub_group_id() + 1; n < get_num_sub_groups(); n++)
                sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
            out[i] = i;";
        fx.each_work_item(WORK_GROUP, body, |i, _| i)
    });
    for operation in OPERATIONS {
        rung.add(operation.name, operation.suspect, |fx| operation.check(fx));
    }
    for scalar in Scalar::all(Class::Signed) {
        let (name, bits) = (scalar.name(), scalar.bits());
        let suspect = "reduce, inclusive_scan and exclusive_scan, over the active lanes";
        rung.add(format!("arithmetic-{name}"), suspect, move |fx| {
            arithmetic(fx, name, bits)
        });
    }
}
