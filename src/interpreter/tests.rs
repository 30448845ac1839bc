//! Small shaders that are built by hand, with opcodes that are written here.

use std::mem::{replace, take};
use std::rc::Rc;

use super::*;

/// Where the one buffer is. It has [`DWORDS`] dwords, which start as 100, 101 and so on.
const BUFFER: u64 = 0x1000;
const DWORDS: u32 = 128;

#[derive(Default)]
struct Builder {
    instrs: Vec<Instr>,
    nodes: Vec<Node>,
    /// The position at which the open block starts, and that block's index.
    start: usize,
    block: usize,
}

fn operation(name: &'static str) -> Operation {
    let int = Type {
        base: BaseType::Int,
        bit_size: 32,
        is_sized: false,
        num_components: 0,
    };
    let evaluate = move |sources: &mut [Vector], results: &mut [u64]| {
        let mut undefined = 0;
        for (i, result) in results.iter_mut().enumerate() {
            let (a, b) = (sources[0][i] as u32, sources[1][i] as u32);
            undefined |= u16::from(name == "udiv" && b == 0) << i;
            *result = u64::from(match name {
                "iadd" => a.wrapping_add(b),
                "imul" => a.wrapping_mul(b),
                "udiv" => a.checked_div(b).unwrap_or(0),
                "iand" => a & b,
                "ixor" => a ^ b,
                "uge" => (a >= b).into(),
                _ => unreachable!(),
            });
        }
        undefined
    };
    Operation {
        name,
        inputs: vec![int; 2],
        output: int,
        preserves: Preserves::default(),
        evaluate: Box::new(evaluate),
    }
}

impl Builder {
    /// A def's index is its instruction's position.
    fn vector(&mut self, num_components: usize, sources: &[Def], kind: Kind) -> Def {
        let def = Def {
            index: self.instrs.len(),
            num_components,
            bit_size: 32,
        };
        self.instrs
            .push(Instr::new("", Some(def), sources.into(), kind));
        def
    }

    fn value(&mut self, sources: &[Def], kind: Kind) -> Def {
        self.vector(1, sources, kind)
    }

    fn effect(&mut self, kind: Kind) -> usize {
        self.instrs.push(Instr::new("", None, Vec::new(), kind));
        self.instrs.len() - 1
    }

    fn imm(&mut self, value: u64) -> Def {
        self.value(&[], Kind::Constant(vec![value]))
    }

    fn alu(&mut self, name: &'static str, a: Def, b: Def) -> Def {
        let swizzles = vec![[0; MAX_COMPONENTS]; 2];
        self.value(&[a, b], Kind::Alu(operation(name), swizzles))
    }

    fn alu_imm(&mut self, name: &'static str, a: Def, b: u64) -> Def {
        let b = self.imm(b);
        self.alu(name, a, b)
    }

    fn lane(&mut self) -> Def {
        self.value(&[], Kind::SystemValue(SystemValue::LocalInvocationIndex))
    }

    /// The address of a dword.
    fn address(&mut self, space: Space, index: Def) -> Address {
        Address {
            space,
            offset: self.alu_imm("imul", index, 4),
            base: BUFFER as i64 * i64::from(matches!(space, Space::Global)),
            align: 4,
        }
    }

    fn load(&mut self, space: Space, index: Def) -> Def {
        let address = self.address(space, index);
        self.value(&[], Kind::Memory(address, MemoryOp::Load))
    }

    fn store(&mut self, space: Space, index: Def, value: Def) -> usize {
        let address = self.address(space, index);
        self.effect(Kind::Memory(address, MemoryOp::Store(value, 1)))
    }

    /// Each lane stores to its own dword of the buffer.
    fn output(&mut self, value: Def) {
        let lane = self.lane();
        self.store(Space::Global, lane, value);
    }

    /// On the last dword of the buffer.
    fn atomic(&mut self, op: AtomicOp, data: Def) -> Def {
        let index = self.imm(u64::from(DWORDS) - 1);
        let address = self.address(Space::Global, index);
        self.value(&[], Kind::Memory(address, MemoryOp::Atomic(op, data)))
    }

    fn end_block(&mut self) {
        let start = replace(&mut self.start, self.instrs.len());
        self.nodes.push(Node::Block(self.block, start..self.start));
        self.block += 1;
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Node> {
        let outer = take(&mut self.nodes);
        build(self);
        self.end_block();
        replace(&mut self.nodes, outer)
    }

    fn when(&mut self, condition: Def, build: impl FnOnce(&mut Self)) {
        self.end_block();
        let node = Node::If(condition, self.nested(build), self.nested(|_| {}));
        self.nodes.push(node);
    }

    /// A loop with a phi for each of `first`. The body returns their next values.
    fn repeat<const N: usize>(
        &mut self,
        first: [Def; N],
        body: impl FnOnce(&mut Self, [Def; N]) -> [Def; N],
    ) {
        let before = self.block;
        self.end_block();
        let nodes = self.nested(|b| {
            let phis = first.map(|first| b.value(&[first], Kind::Unknown));
            for (phi, next) in phis.into_iter().zip(body(b, phis)) {
                b.instrs[phi.index].sources.push(next);
                b.instrs[phi.index].kind = Kind::Phi(vec![before, b.block]);
            }
        });
        self.nodes.push(Node::Loop(nodes));
    }

    fn break_if(&mut self, condition: Def) {
        self.when(condition, |b| _ = b.effect(Kind::Break));
    }
}

/// A launch of some workgroups, whose subgroups have four lanes.
fn machine(workgroups: u32, lanes: u32, build: impl FnOnce(&mut Builder)) -> Machine {
    let mut b = Builder::default();
    let shader = Shader {
        body: b.nested(build),
        instrs: b.instrs,
        scratch_size: 8,
    };
    let launch = Launch {
        block: [lanes, 1, 1],
        grid: [workgroups, 1, 1],
        subgroup_size: 4,
        shared_size: 64,
        blob: (0..8u32).flat_map(u32::to_ne_bytes).collect(),
        buffers: vec![Buffer {
            address: BUFFER,
            bytes: (100..100 + DWORDS).flat_map(u32::to_ne_bytes).collect(),
        }],
        slots: vec![BUFFER + 8],
    };
    Machine::new(Rc::new(shader), launch)
}

fn dwords(machine: &Machine) -> Vec<u32> {
    let dword = |bytes: &[u8]| u32::from_ne_bytes(bytes.try_into().unwrap());
    machine.contents(0).chunks(4).map(dword).collect()
}

fn observe<T: Observer + Default>(mut machine: Machine) -> (T, Vec<u32>) {
    let mut observer = T::default();
    assert_eq!(machine.run(&mut observer), Ok(()));
    (observer, dwords(&machine))
}

/// Runs one workgroup that stays in bounds, and returns a dword of the buffer for each lane.
fn results(lanes: u32, build: impl FnOnce(&mut Builder, Def)) -> Vec<u32> {
    let (bounds, dwords) = observe::<Bounds>(machine(1, lanes, |b| {
        let lane = b.lane();
        build(b, lane)
    }));
    assert_eq!(bounds.found, None);
    dwords[..lanes as usize].into()
}

#[test]
fn arithmetic_reaches_each_of_more_lanes_than_a_vector_has() {
    let squares = results(70, |b, lane| {
        let square = b.alu("imul", lane, lane);
        b.output(square);
    });
    assert_eq!(squares, Vec::from_iter((0..70).map(|it| it * it)));
}

#[test]
fn ids_count_along_x_first() {
    let mut machine = machine(1, 1, |b| {
        b.vector(3, &[], Kind::SystemValue(SystemValue::LocalInvocationId));
        b.vector(3, &[], Kind::SystemValue(SystemValue::WorkgroupId));
    });
    (machine.launch.block, machine.launch.grid) = ([2, 3, 2], [2, 3, 4]);
    let mut machine = Machine::new(machine.shader, machine.launch);
    machine.run(&mut Bounds::default()).unwrap();
    let id =
        |at: usize| [0, 1, 2].map(|c| machine.get(machine.shader.instrs[at].def.unwrap(), c, 9));
    assert_eq!([id(0), id(1)], [[1, 1, 1], [1, 2, 3]]);
}

#[test]
fn lanes_that_a_branch_or_a_return_leaves_out_store_nothing() {
    let stored = results(6, |b, lane| {
        let is_high = b.alu_imm("uge", lane, 4);
        b.when(is_high, |b| _ = b.effect(Kind::Return));
        let is_odd = b.alu_imm("iand", lane, 1);
        b.when(is_odd, |b| b.output(lane));
    });
    assert_eq!(stored, [100, 1, 102, 3, 104, 105]);
}

/// The phis swap two values, so they have to be read before any is written.
#[test]
fn each_lane_leaves_a_loop_with_its_own_values() {
    let swapped = results(4, |b, lane| {
        let first = [0, 7, 9].map(|it| b.imm(it));
        let mut result = lane;
        b.repeat(first, |b, [count, x, y]| {
            result = x;
            let is_done = b.alu("uge", count, lane);
            b.break_if(is_done);
            [b.alu_imm("iadd", count, 1), y, x]
        });
        b.output(result);
    });
    assert_eq!(swapped, [7, 9, 7, 9]);
}

#[test]
fn a_jump_belongs_to_the_innermost_loop() {
    // Each lane counts its own dword up to an even number that is at least 104.
    let counts = results(3, |b, lane| {
        b.repeat([], |b, []| {
            let count = b.load(Space::Global, lane);
            let next = b.alu_imm("iadd", count, 1);
            b.output(next);
            let is_odd = b.alu_imm("iand", next, 1);
            b.when(is_odd, |b| _ = b.effect(Kind::Continue));
            let is_done = b.alu_imm("uge", next, 104);
            b.break_if(is_done);
            b.repeat([], |b, []| {
                b.effect(Kind::Break);
                []
            });
            []
        });
        let count = b.load(Space::Global, lane);
        let sum = b.alu("iadd", count, lane);
        b.output(sum);
    });
    assert_eq!(counts, [104, 105, 106]);
}

#[test]
fn an_endless_loop_runs_out_of_steps() {
    let mut machine = machine(1, 2, |b| b.repeat([], |_, []| []));
    machine.max_steps = 1000;
    assert_eq!(machine.run(&mut Bounds::default()), Err(Stop::OutOfSteps));
}

#[test]
fn each_address_space_has_its_own_memory() {
    let sums = results(2, |b, lane| {
        let [zero, one] = [0, 1].map(|it| b.imm(it));
        let thousands = b.alu_imm("imul", lane, 1000);
        b.store(Space::Private, one, thousands);
        let private = b.load(Space::Private, one);
        let in_slot = b.load(Space::ShaderBuffer(zero), lane);
        let uniform = b.load(Space::Blob(4), one);
        let sum = b.alu("iadd", private, in_slot);
        let sum = b.alu("iadd", sum, uniform);
        b.output(sum);
    });
    assert_eq!(sums, [102 + 4, 1000 + 103 + 4]);
}

#[test]
fn a_store_writes_only_the_components_of_its_mask() {
    let (_, dwords) = observe::<Bounds>(machine(1, 1, |b| {
        let vector = b.vector(3, &[], Kind::Constant(vec![1, 2, 3]));
        let reversed = b.vector(3, &[], Kind::Copy([2, 1, 0].map(|c| (vector, c)).into()));
        // It crosses from one page of the machine's memory to the next.
        let index = b.imm(62);
        let address = b.address(Space::Global, index);
        b.effect(Kind::Memory(address, MemoryOp::Store(reversed, 0b101)));
    }));
    assert_eq!(dwords[61..66], [161, 3, 163, 1, 165]);
}

#[test]
fn subgroup_operations_see_only_the_active_lanes_of_their_subgroup() {
    // Lane 0 is not active, and the second subgroup has three lanes.
    let of = |op: SubgroupOp| {
        let all = results(7, |b, lane| {
            b.when(lane, |b| {
                let one = b.imm(1);
                let source = if matches!(op, SubgroupOp::Ballot) {
                    one
                } else {
                    lane
                };
                let result = b.value(&[source, one], Kind::Subgroup(op));
                b.output(result);
            })
        });
        all[1..].to_vec()
    };
    let sum = |scan| of(SubgroupOp::Combine(operation("iadd"), 0, scan));
    assert_eq!(sum(Scan::Reduce(0)), [6, 6, 6, 15, 15, 15]);
    assert_eq!(sum(Scan::Reduce(2)), [1, 5, 5, 9, 9, 6]);
    assert_eq!(sum(Scan::Inclusive), [1, 3, 6, 4, 9, 15]);
    assert_eq!(sum(Scan::Exclusive), [0, 1, 3, 0, 4, 9]);
    assert_eq!(of(SubgroupOp::Ballot), [14, 14, 14, 7, 7, 7]);
    assert_eq!(of(SubgroupOp::Elect), [1, 0, 0, 1, 0, 0]);
    assert_eq!(of(SubgroupOp::ReadFirst), [1, 1, 1, 4, 4, 4]);
    assert_eq!(of(SubgroupOp::Shuffle), [1, 1, 1, 5, 5, 5]);
    assert_eq!(of(SubgroupOp::ShuffleXor), [0, 3, 2, 5, 4, 0]);
    assert_eq!(of(SubgroupOp::ShuffleUp), [0, 1, 2, 0, 4, 5]);
    assert_eq!(of(SubgroupOp::ShuffleDown), [2, 3, 0, 5, 6, 0]);
}

/// Makes 42 of each result that is unspecified, and stops after a number of instructions.
#[derive(Default)]
struct Filler {
    count: usize,
    limit: Option<usize>,
}

impl Observer for Filler {
    fn executed(&mut self, machine: &mut Machine, position: usize) {
        self.count += 1;
        for lane in machine.active.clone() {
            if machine.is_unspecified(0, lane) {
                machine.set(machine.shader.instrs[position].def.unwrap(), 0, lane, 42);
            }
        }
    }

    fn is_done(&self) -> bool {
        self.limit == Some(self.count)
    }
}

#[test]
fn an_observer_can_replace_a_result_and_stop_the_run() {
    let mut machine = machine(1, 3, |b| {
        let (six, lane) = (b.imm(6), b.lane());
        let quotient = b.alu("udiv", six, lane);
        let texel = b.value(&[], Kind::Unknown);
        let sum = b.alu("iadd", quotient, texel);
        b.output(sum);
    });
    machine.run(&mut Filler::default()).unwrap();
    assert_eq!(dwords(&machine)[..3], [84, 48, 45]);

    let limit = Some(5);
    assert_eq!(
        machine.run(&mut Filler { count: 0, limit }),
        Err(Stop::Observer)
    );
    assert_eq!(dwords(&machine)[..3], [100, 101, 102]);
}

#[test]
fn an_access_out_of_bounds_is_found_and_does_nothing() {
    let sizes = [
        (Space::Global, DWORDS),
        (Space::Shared, 16),
        (Space::Private, 2),
    ];
    for (space, size) in sizes {
        let mut position = 0;
        let (bounds, dwords) = observe::<Bounds>(machine(1, 2, |b| {
            let lane = b.lane();
            let index = b.alu_imm("iadd", lane, u64::from(size) - 1);
            let five = b.imm(5);
            position = b.store(space, index, five);
            let loaded = b.load(space, index);
            b.output(loaded);
        }));
        let found = bounds.found.unwrap();
        assert_eq!(
            (found.position, found.lane, found.place),
            (position, 1, None)
        );
        assert_eq!(dwords[..2], [5, 0]);
    }
}

#[test]
fn an_access_that_is_misaligned_or_partly_outside_is_found() {
    let found = |base, align| {
        let (bounds, _) = observe::<Bounds>(machine(1, 1, |b| {
            let address = Address {
                space: Space::Shared,
                offset: b.imm(0),
                base,
                align,
            };
            b.value(&[], Kind::Memory(address, MemoryOp::Load));
        }));
        bounds.found.map(|it| (it.is_aligned, it.place.is_some()))
    };
    assert_eq!(found(2, 2), None);
    assert_eq!(found(2, 4), Some((false, true)));
    assert_eq!(found(62, 2), Some((true, false)));
    assert_eq!(found(-4, 4), Some((true, false)));
}

#[test]
fn a_read_of_what_nothing_wrote_is_found() {
    let unset_lane = |workgroups, space, own_index: bool| {
        let (unset, _) = observe::<Unset>(machine(workgroups, 2, |b| {
            // Only lane 0 of workgroup 0 stores.
            let (zero, lane) = (b.imm(0), b.lane());
            let workgroup = b.value(&[], Kind::SystemValue(SystemValue::WorkgroupId));
            let sum = b.alu("iadd", lane, workgroup);
            let is_first = b.alu("uge", zero, sum);
            b.when(is_first, |b| _ = b.store(space, zero, zero));
            b.load(space, if own_index { lane } else { zero });
        }));
        unset.found.map(|it| it.lane)
    };
    assert_eq!(unset_lane(1, Space::Shared, false), None);
    assert_eq!(unset_lane(1, Space::Shared, true), Some(1));
    assert_eq!(unset_lane(2, Space::Shared, false), Some(0));
    assert_eq!(unset_lane(1, Space::Private, false), Some(1));
    assert_eq!(unset_lane(2, Space::Global, true), None);
}

/// Each lane stores to its own dword, and then loads its neighbour's.
fn exchange(workgroups: u32, space: Space, has_barrier: bool) -> (Races, [usize; 2]) {
    let mut positions = [0; 2];
    let (races, _) = observe(machine(workgroups, 2, |b| {
        let lane = b.lane();
        let workgroup = b.value(&[], Kind::SystemValue(SystemValue::WorkgroupId));
        positions[0] = b.store(space, lane, workgroup);
        if has_barrier {
            b.effect(Kind::Barrier);
        }
        let other = b.alu_imm("ixor", lane, 1);
        positions[1] = b.load(space, other).index;
    }));
    (races, positions)
}

#[test]
fn a_race_names_both_accesses() {
    let (races, [store, load]) = exchange(1, Space::Shared, false);
    let (access, earlier) = races.found.unwrap();
    assert_eq!((access.position, access.lane), (load, 0));
    assert_eq!((earlier.position as usize, earlier.invocation), (store, 1));
    assert_eq!(races.unsettled, [Region::Shared].into());
}

#[test]
fn a_barrier_orders_only_its_own_workgroup() {
    assert_eq!(exchange(1, Space::Global, true).0.found, None);
    assert_eq!(exchange(2, Space::Shared, true).0.found, None);
    assert!(exchange(2, Space::Global, true).0.found.is_some());
}

#[test]
fn a_store_races_with_a_read_or_a_store_unless_it_changes_nothing() {
    let has_race = |reads_first: bool, factor| {
        let (races, _) = observe::<Races>(machine(1, 2, |b| {
            let (zero, lane) = (b.imm(0), b.lane());
            let offset = b.alu_imm("imul", lane, factor);
            let value = b.alu_imm("iadd", offset, 100);
            if reads_first {
                b.load(Space::Global, zero);
                b.when(lane, |b| _ = b.store(Space::Global, zero, value));
            } else {
                b.store(Space::Global, zero, value);
            }
        }));
        races.found.is_some()
    };
    assert!(has_race(true, 1) && has_race(false, 1));
    assert!(!has_race(true, 0) && !has_race(false, 0));
}

#[test]
fn atomics_do_not_race_but_their_order_may_matter() {
    let run = |op: &dyn Fn(Def) -> AtomicOp, data| {
        let (races, dwords) = observe::<Races>(machine(1, 3, |b| {
            let (lane, data) = (b.lane(), b.imm(data));
            let old = b.atomic(op(lane), data);
            b.output(old);
        }));
        assert_eq!(races.found, None);
        let doubts = [races.contended.len(), races.unsettled.len()];
        ([0, 1, 2, DWORDS as usize - 1].map(|at| dwords[at]), doubts)
    };
    let add = |_| AtomicOp::Combine(operation("iadd"));
    assert_eq!(run(&add, 2), ([227, 229, 231, 233], [1, 0]));
    assert_eq!(run(&|_| AtomicOp::Exchange, 2), ([227, 2, 2, 2], [0, 1]));
    assert_eq!(
        run(&AtomicOp::CompareExchange, 227),
        ([227, 0, 0, 0], [0, 1])
    );
}
