//! Control flow and arithmetic.
//!
//! The invocations of a workgroup are lanes that run in step, under a mask. That is one of the
//! orders that a driver may choose, and barriers and subgroup operations need nothing more.

use std::mem::take;
use std::ops::Range;
use std::rc::Rc;

use super::memory::Shadow;
use super::*;

/// One launch, as a shader sees it. No size is zero but that of shared memory.
#[derive(Clone)]
pub struct Launch {
    pub block: [u32; 3],
    pub grid: [u32; 3],
    pub subgroup_size: usize,
    pub shared_size: usize,
    pub blob: Rc<[u8]>,
    pub buffers: Vec<Buffer>,
    /// The address of each shader buffer.
    pub slots: Vec<u64>,
}

/// Why a run ended early.
#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    Observer,
    OutOfSteps,
}

/// After a run, it has the values and the memory as they were when that ended.
pub struct Machine {
    pub shader: Rc<Shader>,
    pub launch: Launch,
    pub workgroup: [u32; 3],
    /// The number in the whole grid of the workgroup's first invocation.
    pub first_invocation: usize,
    /// The lanes that ran the latest block, in order.
    pub active: Vec<usize>,
    /// The instructions so far, times the lanes of a workgroup.
    pub steps: u64,
    /// A loop ends the run once there have been more.
    pub max_steps: u64,
    num_lanes: usize,
    /// By the index of a def, then by component, and then by lane.
    values: Vec<Vec<u64>>,
    /// For each lane, a mask of the latest results that have no defined value. It is empty if all do.
    unspecified: Vec<u16>,
    /// For each lane, the last block that it ran.
    came_from: Vec<usize>,
    /// The bytes that have been stored.
    pub(super) stored: Shadow<Option<u8>>,
}

struct Run<'a> {
    shader: &'a Shader,
    observer: &'a mut dyn Observer,
    /// The lanes that have jumped in the innermost loop.
    broken: Vec<usize>,
    continued: Vec<usize>,
    /// Room for the sources of an ALU instruction.
    sources: [Vector; MAX_COMPONENTS],
}

fn union(mut lanes: Vec<usize>, others: Vec<usize>) -> Vec<usize> {
    lanes.extend(others);
    lanes.sort();
    lanes
}

/// The place in a box that has this number.
fn coordinates(number: usize, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(|it| it as usize);
    let (row, x) = (number / width, number % width);
    [x, row % height, row / height].map(|it| it as u32)
}

impl Launch {
    pub fn num_invocations(&self) -> u64 {
        let sizes = self.block.iter().chain(&self.grid);
        sizes.fold(1, |product, &it| product.saturating_mul(it.into()))
    }
}

impl Machine {
    pub fn new(shader: Rc<Shader>, launch: Launch) -> Self {
        let num_lanes = launch.block.iter().product::<u32>() as usize;
        let mut values = Vec::new();
        for def in shader.instrs.iter().filter_map(|instr| instr.def) {
            values.resize(values.len().max(def.index + 1), Vec::new());
            values[def.index] = vec![0; def.num_components * num_lanes];
        }
        Self {
            shader,
            launch,
            workgroup: [0; 3],
            first_invocation: 0,
            active: Vec::new(),
            steps: 0,
            max_steps: u64::MAX,
            num_lanes,
            values,
            unspecified: Vec::new(),
            came_from: vec![0; num_lanes],
            stored: Shadow::default(),
        }
    }

    pub fn num_lanes(&self) -> usize {
        self.num_lanes
    }

    /// All values, by the index of a def, then by component, and then by lane.
    pub fn values(&self) -> &[Vec<u64>] {
        &self.values
    }

    /// One component in each lane.
    pub fn row(&self, def: Def, component: usize) -> &[u64] {
        &self.values[def.index][component * self.num_lanes..][..self.num_lanes]
    }

    pub fn get(&self, def: Def, component: usize, lane: usize) -> u64 {
        self.values[def.index][component * self.num_lanes + lane]
    }

    pub fn set(&mut self, def: Def, component: usize, lane: usize, bits: u64) {
        self.values[def.index][component * self.num_lanes + lane] = bits;
    }

    /// Whether a result of the latest instruction is only one of any number that would do.
    pub fn is_unspecified(&self, component: usize, lane: usize) -> bool {
        matches!(self.unspecified.get(lane), Some(mask) if mask >> component & 1 != 0)
    }

    pub fn has_unspecified(&self) -> bool {
        !self.unspecified.is_empty()
    }

    fn mark_unspecified(&mut self, component: usize, lane: usize) {
        self.unspecified.resize(self.num_lanes, 0);
        self.unspecified[lane] |= 1 << component;
    }

    /// Runs each workgroup in turn, from the memory that the launch starts with.
    pub fn run(&mut self, observer: &mut dyn Observer) -> Result<(), Stop> {
        let shader = self.shader.clone();
        let mut run = Run {
            shader: &shader,
            observer,
            broken: Vec::new(),
            continued: Vec::new(),
            sources: Default::default(),
        };
        self.steps = 0;
        for number in 0..self.launch.num_invocations() as usize / self.num_lanes {
            self.workgroup = coordinates(number, self.launch.grid);
            self.first_invocation = number * self.num_lanes;
            self.stored.start_workgroup(number == 0);
            run.observer.workgroup_started(self);
            self.run_nodes(&mut run, &shader.body, Vec::from_iter(0..self.num_lanes))?;
        }
        Ok(())
    }

    /// Returns the lanes that reach the end.
    fn run_nodes(
        &mut self,
        run: &mut Run<'_>,
        nodes: &[Node],
        mut lanes: Vec<usize>,
    ) -> Result<Vec<usize>, Stop> {
        for node in nodes {
            match node {
                _ if lanes.is_empty() => break,
                Node::Block(index, positions) => {
                    self.active.clone_from(&lanes);
                    self.run_block(run, *index, positions.clone(), &mut lanes)?;
                }
                Node::If(condition, then_nodes, else_nodes) => {
                    let condition = self.row(*condition, 0);
                    let (taken, others) = lanes.iter().partition(|&&lane| condition[lane] != 0);
                    let taken = self.run_nodes(run, then_nodes, taken)?;
                    lanes = union(taken, self.run_nodes(run, else_nodes, others)?);
                }
                Node::Loop(body) => {
                    let outer = (take(&mut run.broken), take(&mut run.continued));
                    while !lanes.is_empty() {
                        lanes = self.run_nodes(run, body, lanes)?;
                        lanes = union(lanes, take(&mut run.continued));
                        self.steps += self.num_lanes as u64;
                        if self.steps > self.max_steps {
                            return Err(Stop::OutOfSteps);
                        }
                    }
                    lanes = union(lanes, take(&mut run.broken));
                    (run.broken, run.continued) = outer;
                }
            }
        }
        Ok(lanes)
    }

    fn run_block(
        &mut self,
        run: &mut Run<'_>,
        index: usize,
        positions: Range<usize>,
        lanes: &mut Vec<usize>,
    ) -> Result<(), Stop> {
        let shader = run.shader;
        self.run_phis(&shader.instrs[positions.clone()]);
        lanes.iter().for_each(|&lane| self.came_from[lane] = index);

        for position in positions {
            self.steps += self.num_lanes as u64;
            self.unspecified.clear();
            let instr = &shader.instrs[position];
            match (&instr.kind, instr.def) {
                (Kind::Break, _) => run.broken.append(lanes),
                (Kind::Continue, _) => run.continued.append(lanes),
                (Kind::Return, _) => lanes.clear(),
                (Kind::Memory(address, op), _) => {
                    for &lane in &*lanes {
                        self.access(position, address, op, lane, run.observer);
                    }
                }
                (Kind::Alu(operation, _), _) if operation.is_per_component() => {
                    self.run_per_component(instr, lanes, &mut run.sources)
                }
                (Kind::Phi(_), _) | (_, None) => {}
                (_, Some(def)) => self.run_other(instr, def, lanes, &mut run.sources),
            }
            run.observer.executed(self, position);
            if run.observer.is_done() {
                return Err(Stop::Observer);
            }
        }
        Ok(())
    }

    /// All the phis of a block are read before any is written.
    fn run_phis(&mut self, instrs: &[Instr]) {
        let mut results = Vec::new();
        for instr in instrs {
            let (Kind::Phi(blocks), Some(def)) = (&instr.kind, instr.def) else {
                break;
            };
            let mut result = self.values[def.index].clone();
            for (&block, source) in blocks.iter().zip(&instr.sources) {
                let source = &self.values[source.index];
                for first in (0..result.len()).step_by(self.num_lanes) {
                    for &lane in &self.active {
                        if self.came_from[lane] == block {
                            result[first + lane] = source[first + lane];
                        }
                    }
                }
            }
            results.push((def.index, result));
        }
        for (index, result) in results {
            self.values[index] = result;
        }
    }

    /// For speed, one component of many lanes is evaluated as a vector.
    fn run_per_component(&mut self, instr: &Instr, lanes: &[usize], sources: &mut [Vector]) {
        let (Kind::Alu(operation, swizzles), Some(def)) = (&instr.kind, instr.def) else {
            return;
        };
        let mut results = Vector::default();
        for component in 0..def.num_components {
            for lanes in lanes.chunks(MAX_COMPONENTS) {
                for (i, swizzle) in swizzles.iter().enumerate() {
                    let row = self.row(instr.sources[i], swizzle[component].into());
                    for (bits, &lane) in sources[i].iter_mut().zip(lanes) {
                        *bits = row[lane];
                    }
                }
                let undefined = (operation.evaluate)(sources, &mut results[..lanes.len()]);
                for (i, &lane) in lanes.iter().enumerate() {
                    self.set(def, component, lane, results[i]);
                    if undefined >> i & 1 != 0 {
                        self.mark_unspecified(component, lane);
                    }
                }
            }
        }
    }

    fn run_other(&mut self, instr: &Instr, def: Def, lanes: &[usize], room: &mut [Vector]) {
        for c in 0..def.num_components {
            for &lane in lanes {
                let result = match (&instr.kind, &instr.sources[..]) {
                    (Kind::Alu(operation, swizzles), sources) => {
                        for (i, &source) in sources.iter().enumerate() {
                            for k in 0..operation.inputs[i].num_components.max(c + 1) {
                                let own = usize::from(swizzles[i][k]) % source.num_components;
                                room[i][k] = self.get(source, own, lane);
                            }
                        }
                        let results = &mut Vector::default()[..def.num_components];
                        ((operation.evaluate)(room, results) >> c & 1 == 0).then(|| results[c])
                    }
                    (Kind::Copy(origins), _) => Some(self.get(origins[c].0, origins[c].1, lane)),
                    (Kind::Constant(values), _) => Some(values[c]),
                    (Kind::Deref(_), &[array, index]) => {
                        let offset = self.get(index, 0, lane).wrapping_mul(4);
                        Some(self.get(array, 0, lane).wrapping_add(offset))
                    }
                    (Kind::Deref(offset), _) => Some(*offset),
                    (Kind::SystemValue(value), _) => Some(self.system_value(*value, c, lane)),
                    (Kind::Subgroup(op), sources) => self.subgroup_value(op, sources, def, c, lane),
                    _ => None,
                };
                self.set(def, c, lane, truncate(result.unwrap_or(0), def.bit_size));
                if result.is_none() {
                    self.mark_unspecified(c, lane);
                }
            }
        }
    }

    fn system_value(&self, value: SystemValue, component: usize, lane: usize) -> u64 {
        let launch = &self.launch;
        match value {
            SystemValue::LocalInvocationId => coordinates(lane, launch.block)[component].into(),
            SystemValue::LocalInvocationIndex => lane as u64,
            SystemValue::WorkgroupId => self.workgroup[component].into(),
            SystemValue::WorkgroupSize => launch.block[component].into(),
            SystemValue::NumWorkgroups => launch.grid[component].into(),
            SystemValue::SubgroupSize => launch.subgroup_size as u64,
            SystemValue::SubgroupId => (lane / launch.subgroup_size) as u64,
            SystemValue::SubgroupInvocation => (lane % launch.subgroup_size) as u64,
            SystemValue::NumSubgroups => self.num_lanes.div_ceil(launch.subgroup_size) as u64,
        }
    }
}
