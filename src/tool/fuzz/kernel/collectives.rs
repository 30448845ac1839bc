//! The sub-group and work-group functions that generated kernels call, and what they give.

use std::sync::LazyLock;

use super::opcodes::Opcode;
use super::target::Target;
use super::types::Type;
use crate::pipe::Features;

/// A call as one work-item sees it.
pub struct Call<'a> {
    /// The lane and the operand of each work-item that takes part, in the order of their lanes.
    pub peers: &'a [(u64, u64)],
    pub lane: u64,
    /// A small number, such as the lane to read.
    pub argument: u64,
}

impl Call<'_> {
    fn read(&self, lane: u64) -> u64 {
        let peer = self.peers.iter().find(|peer| peer.0 == lane);
        peer.map_or(0, |peer| peer.1)
    }

    /// The lanes whose operand is not a multiple of 4, which is the predicate of votes and ballots.
    fn ballot(&self) -> impl Iterator<Item = u64> + '_ {
        let voters = self.peers.iter().filter(|peer| peer.1 % 4 != 0);
        voters.map(|peer| peer.0)
    }
}

/// Whether the first lane's result includes the second lane's operand.
type Span = fn(u64, u64) -> bool;

#[derive(Clone, Copy)]
enum Meaning {
    /// Combines operands with an opcode.
    Fold(&'static str, Span),
    Other(fn(&Call<'_>) -> u64),
}

pub struct Collective {
    /// An expression of the operand's type `$T`, with `$a` for the operand and `$b` for the argument.
    pub source: String,
    feature: Features,
    /// Whether all work-items must call it together.
    pub needs_convergence: bool,
    meaning: Meaning,
}

impl PartialEq for Collective {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The name in OpenCL C and in NIR. Only the first few have forms that need convergence.
#[rustfmt::skip]
const FOLDS: [(&str, &str); 9] = [
    ("add", "iadd"), ("min", "imin"), ("max", "umax"), ("min", "umin"), ("max", "imax"),
    ("mul", "imul"), ("and", "iand"), ("or", "ior"), ("xor", "ixor"),
];
const CORE_FOLDS: usize = 5;

const SPANS: [(&str, Span); 3] = [
    ("reduce", |_, _| true),
    ("scan_inclusive", |own, other| other <= own),
    ("scan_exclusive", |own, other| other < own),
];

fn folds() -> Vec<Collective> {
    let mut rows = Vec::new();
    for (number, (name, opcode)) in FOLDS.into_iter().enumerate() {
        let operand = match opcode {
            "imin" | "imax" => "as_$S($a)",
            _ => "$a",
        };
        let mut add = |function: &str, rest: &str, feature, needs_convergence, span| {
            rows.push(Collective {
                source: format!("{function}_{name}({operand}{rest})"),
                feature,
                needs_convergence,
                meaning: Meaning::Fold(opcode, span),
            })
        };
        for (kind, span) in SPANS {
            let function = format!("sub_group_non_uniform_{kind}");
            add(&function, "", Features::SUBGROUP_ARITHMETIC, false, span);
            if number < CORE_FOLDS {
                add(
                    &format!("sub_group_{kind}"),
                    "",
                    Features::SUBGROUPS,
                    true,
                    span,
                );
                add(
                    &format!("work_group_{kind}"),
                    "",
                    Features::GROUP_COLLECTIVES,
                    true,
                    span,
                );
            }
        }
        let clusters: [(&str, Span); 2] = [
            (", 2", |own, other| own / 2 == other / 2),
            (", 4", |own, other| own / 4 == other / 4),
        ];
        let (size, span) = clusters[number % 2];
        add(
            "sub_group_clustered_reduce",
            size,
            Features::SUBGROUP_CLUSTERED,
            false,
            span,
        );
    }
    rows
}

#[rustfmt::skip]
fn others() -> Vec<Collective> {
    let row = |feature, needs_convergence, source: &str, meaning| Collective {
        source: source.into(),
        feature,
        needs_convergence,
        meaning: Meaning::Other(meaning),
    };
    // A lane that does not exist gives an undefined value, which is replaced by zero.
    let relative = |function: &str, lane: &str| format!(
        "select(($T)0, sub_group_{function}($a, $b), \
         ($T)((get_sub_group_local_id() {lane} $b) < get_sub_group_size()))"
    );
    let ballot = |function: &str| format!("sub_group_ballot_{function}(sub_group_ballot($a % 4 != 0))");
    let [core, vote, ballots] = [Features::SUBGROUPS, Features::SUBGROUP_VOTE, Features::SUBGROUP_BALLOT];
    let [shuffle, shift] = [Features::SUBGROUP_SHUFFLE, Features::SUBGROUP_SHUFFLE_RELATIVE];

    let read: fn(&Call<'_>) -> u64 = |it| it.read(it.argument % it.peers.len() as u64);
    let any: fn(&Call<'_>) -> u64 = |it| it.ballot().next().is_some().into();
    let all: fn(&Call<'_>) -> u64 = |it| (it.ballot().count() == it.peers.len()).into();
    vec![
        row(core, true, "sub_group_broadcast($a, $b % get_sub_group_size())", read),
        row(core, true, "sub_group_any($a % 4 != 0) != 0", any),
        row(core, true, "sub_group_all($a % 4 != 0) != 0", all),
        row(shuffle, true, "sub_group_shuffle($a, $b % get_sub_group_size())", read),
        row(shuffle, true, &relative("shuffle_xor", "^"), |it| it.read(it.lane ^ it.argument)),
        row(shift, true, &relative("shuffle_down", "+"), |it| it.read(it.lane + it.argument)),
        row(shift, true, &relative("shuffle_up", "-"), |it| it.read(it.lane.wrapping_sub(it.argument))),
        row(vote, false, "sub_group_elect() != 0", |it| (it.peers[0].0 == it.lane).into()),
        row(vote, false, "sub_group_non_uniform_any($a % 4 != 0) != 0", any),
        row(vote, false, "sub_group_non_uniform_all($a % 4 != 0) != 0", all),
        row(vote, false, "sub_group_non_uniform_all_equal($a) != 0", |it| {
            it.peers.iter().all(|peer| peer.1 == it.peers[0].1).into()
        }),
        row(ballots, false, "sub_group_broadcast_first($a)", |it| it.peers[0].1),
        row(ballots, false, "sub_group_ballot($a % 4 != 0).x", |it| {
            it.ballot().filter(|&lane| lane < 32).map(|lane| 1 << lane).sum()
        }),
        row(ballots, false, &ballot("bit_count"), |it| it.ballot().count() as u64),
        row(ballots, false, &ballot("exclusive_scan"), |it| it.ballot().filter(|&lane| lane < it.lane).count() as u64),
        row(ballots, false, &ballot("inclusive_scan"), |it| it.ballot().filter(|&lane| lane <= it.lane).count() as u64),
        row(ballots, false, "sub_group_ballot_find_msb(sub_group_ballot(1))", |it| it.peers[it.peers.len() - 1].0),
        row(Features::GROUP_COLLECTIVES, true, "work_group_any($a % 4 != 0) != 0", any),
        row(Features::GROUP_COLLECTIVES, true, "work_group_all($a % 4 != 0) != 0", all),
    ]
}

/// The reductions and scans, and then all the rest.
pub static COLLECTIVES: LazyLock<[Vec<Collective>; 2]> = LazyLock::new(|| [folds(), others()]);

impl Collective {
    pub fn spans_work_group(&self) -> bool {
        self.feature == Features::GROUP_COLLECTIVES
    }

    pub fn needs_uniform_argument(&self) -> bool {
        self.source.starts_with("sub_group_broadcast(")
    }

    pub fn is_offered(&self, ty: Type, target: &Target) -> bool {
        target.has(self.feature)
            && (!self.spans_work_group() || ty.bits >= 32)
            && (self.feature != Features::SUBGROUP_CLUSTERED || target.least_subgroup_size >= 4)
    }

    pub fn evaluate(&self, ty: Type, call: &Call<'_>, target: &Target) -> Option<u64> {
        let (name, span) = match self.meaning {
            Meaning::Fold(name, span) => (name, span),
            Meaning::Other(function) => return Some(function(call) & ty.mask()),
        };
        let identity = match name {
            "imul" => 1,
            "iand" | "umin" => ty.mask(),
            "imin" => ty.mask() >> 1,
            "imax" => 1 << (ty.bits - 1),
            _ => 0,
        };
        let opcode = Opcode::named(name).next()?;
        let mut peers = call.peers.iter().filter(|peer| span(call.lane, peer.0));
        peers.try_fold(identity, |sum, peer| {
            opcode.evaluate(ty, ty, [sum, peer.1, 0, 0].map(Some), target)
        })
    }
}
