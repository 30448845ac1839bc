//! What a generated kernel must give. A work-group's work-items run each statement together.

use std::cell::Cell;

use super::collectives::{self, Collective};
use super::memory::{noise, Address, Space, OBJECT_DWORDS, OBJECT_SIZE};
use super::opcodes::{Bits, Opcode};
use super::tree::*;
use super::types::{Base, Type};
use crate::pipe::ByteOrder;

/// What each value is multiplied by before the next is mixed into a hash.
pub const HASH_FACTOR: u32 = 31;

/// A work-item's sub-group, and its lane in that.
pub type Seat = (u32, u32);

type Bytes = [u8; OBJECT_SIZE];

/// Work-items, by their linear local ids.
type Active = Vec<usize>;

pub struct WorkItem {
    /// The components of every variable.
    components: Vec<Bits>,
    /// The object that each pointer has, unless it is null.
    pointers: Vec<Option<usize>>,
    /// Whose local objects it has at present, and whose global ones.
    lenders: [usize; 2],
    pub pixel: Option<[u32; 4]>,
    /// Whether it has branched on, or stored, a value that OpenCL leaves open.
    is_lost: Cell<bool>,
}

pub struct WorkGroup<'a> {
    kernel: &'a Kernel,
    declared: &'a Declarations,
    number: usize,
    seats: &'a [Seat],
    /// Where each variable starts among a work-item's components.
    offsets: Vec<usize>,
    pub items: Vec<WorkItem>,
    /// Each object of each work-item.
    pub objects: Vec<Vec<Bytes>>,
    /// The work-items that are on their way out of a loop's body.
    jumps: Vec<(Jump, usize)>,
    /// Whether its work-items have passed anything to each other.
    has_communicated: bool,
}

impl<'a> WorkGroup<'a> {
    /// Runs a work-group to its end. Only a kernel that uses sub-groups needs `seats`.
    pub fn run(kernel: &'a Kernel, number: usize, seats: &'a [Seat]) -> Self {
        let mut group = Self::start(kernel, number, seats);
        group.run_block(&kernel.body, &mut Vec::from_iter(0..group.items.len()));
        group
    }

    /// A work-group before its first statement.
    pub fn start(kernel: &'a Kernel, number: usize, seats: &'a [Seat]) -> Self {
        let declared = &*kernel.declarations;
        let size = declared.range.size_of(number).iter().product();
        let mut offsets = vec![0];
        for variable in &declared.variables {
            offsets.push(offsets[offsets.len() - 1] + variable.ty.width);
        }
        let item = |item| WorkItem {
            components: vec![None; offsets[declared.variables.len()]],
            pointers: vec![None; declared.pointers.len()],
            lenders: [item; 2],
            pixel: None,
            is_lost: Cell::new(false),
        };
        let mut group = Self {
            kernel,
            declared,
            number,
            seats,
            items: (0..size).map(item).collect(),
            offsets,
            objects: vec![vec![[0; OBJECT_SIZE]; size]; declared.objects.len()],
            jumps: Vec::new(),
            has_communicated: false,
        };
        for item in 0..size {
            group.initialize(item, 0..declared.variables.len(), 0..declared.objects.len());
        }
        group
    }

    fn initialize(
        &mut self,
        item: usize,
        variables: std::ops::Range<usize>,
        objects: std::ops::Range<usize>,
    ) {
        for number in variables {
            self.assign(item, number, &self.declared.variables[number].initial);
        }
        for number in objects {
            let object = self.declared.objects[number];
            let owner = match object.space {
                Space::Private | Space::Constant => 0,
                _ => self.slot(item),
            };
            let dwords: [u32; OBJECT_DWORDS] = match object.is_zeroed {
                true => Default::default(),
                false => std::array::from_fn(|dword| noise(number, owner, dword)),
            };
            self.objects[number][item] = bytemuck::cast(dwords);
        }
    }

    pub fn slot(&self, item: usize) -> usize {
        self.number * self.declared.range.group_size() + item
    }

    /// Whether OpenCL says what a work-item does.
    pub fn is_specified(&self, item: usize) -> bool {
        match self.has_communicated {
            true => self.items.iter().all(|it| !it.is_lost.get()),
            false => !self.items[item].is_lost.get(),
        }
    }

    pub fn variable(&self, item: usize, number: usize, component: usize) -> Bits {
        self.items[item].components[self.offsets[number] + component]
    }

    fn set(&mut self, item: usize, number: usize, component: usize, bits: Bits) {
        self.items[item].components[self.offsets[number] + component] = bits;
    }

    fn assign(&mut self, item: usize, number: usize, value: &Value) {
        let components: smallvec::SmallVec<[Bits; 4]> = (0..value.ty.width)
            .map(|n| self.get(item, value, n))
            .collect();
        self.items[item].components[self.offsets[number]..][..components.len()]
            .copy_from_slice(&components);
    }

    /// A component on which the work-item's path, or memory, is going to depend.
    fn need(&self, item: usize, value: &Value, component: usize) -> u64 {
        self.get(item, value, component).unwrap_or_else(|| {
            self.items[item].is_lost.set(true);
            0
        })
    }

    fn index(&self, item: usize, index: &Index) -> usize {
        (self.need(item, &index.value, 0) % index.bound as u64) as usize
    }

    fn object(&self, item: usize, address: Address) -> usize {
        match address {
            Address::Object(number) | Address::Alias(number) => number,
            Address::Pointer(number) => self.items[item].pointers[number]
                .or(self.declared.pointers[number].fallback)
                .expect("a parameter is never null"),
        }
    }

    /// An element's object, the work-item that this started with, and the offset in it.
    fn element(&self, item: usize, place: &Place) -> (usize, usize, usize) {
        let number = self.object(item, place.address);
        let object = self.declared.objects[number];
        let owner = match object.space {
            _ if object.is_shared => 0,
            Space::Local => self.items[item].lenders[0],
            Space::Global => self.items[item].lenders[1],
            _ => item,
        };
        let element = place.first + self.index(item, &place.index);
        (number, owner, element * place.layout.stride())
    }

    fn load(&self, item: usize, place: &Place, component: usize) -> u64 {
        let (object, owner, start) = self.element(item, place);
        let (ty, offset) = place.layout.member(place.member);
        let bytes = &self.objects[object][owner][start + offset + component * ty.size()..];
        ByteOrder::HOST.decode(&bytes[..ty.size()])
    }

    fn store(&mut self, item: usize, place: &Place, components: &[u64]) {
        let (object, owner, start) = self.element(item, place);
        let (ty, offset) = place.layout.member(place.member);
        let bytes = self.objects[object][owner][start + offset..].chunks_mut(ty.size());
        for (bytes, &bits) in bytes.zip(components) {
            ByteOrder::HOST.encode(bits, bytes);
        }
    }

    fn reinterpret(&self, item: usize, operand: &Value, ty: Type, component: usize) -> Bits {
        let size = operand.ty.size();
        let mut bytes = vec![0; size * operand.ty.width];
        for (number, bytes) in bytes.chunks_mut(size).enumerate() {
            ByteOrder::HOST.encode(self.get(item, operand, number)?, bytes);
        }
        Some(ByteOrder::HOST.decode(&bytes[component * ty.size()..][..ty.size()]))
    }

    fn texel(&self, item: usize, texel: &Texel, component: usize) -> u64 {
        let image = &self.declared.images[texel.image];
        let sampler = texel.sampler.map(|it| self.declared.samplers[it].state);
        let mut position = [0; 3];
        for (&axis, index) in image.kind.shape().axes.iter().zip(&texel.coordinates) {
            position[axis] = self.index(item, index) as i32 - image.margin(axis, sampler) as i32;
        }
        (image.read(position, sampler, component) as u32).into()
    }

    fn get(&self, item: usize, value: &Value, component: usize) -> Bits {
        match &value.kind {
            &Kind::Constant(bits) => Some(bits),
            &Kind::Variable(number) => self.variable(item, number, component),
            &Kind::Query(query, axis) => {
                Some(self.declared.range.answer(query, axis, self.number, item) as u64)
            }
            Kind::Input(number, index) => {
                let index = index.as_ref().map(|index| self.index(item, index));
                Some(self.declared.inputs[*number].values[index.unwrap_or(self.slot(item))])
            }
            Kind::Alu(opcode, operands) => {
                let mut sources = [Some(0); 4];
                for (source, operand) in sources.iter_mut().zip(operands) {
                    *source = self.get(item, operand, component);
                }
                opcode.evaluate(operands[0].ty, value.ty, sources, &self.declared.target)
            }
            Kind::Vector(components) => self.get(item, &components[component], 0),
            Kind::Component(number, vector) => self.get(item, vector, *number),
            Kind::Reinterpret(operand) => self.reinterpret(item, operand, value.ty, component),
            Kind::Load(place) => Some(self.load(item, place, component)),
            Kind::Texel(texel) => Some(self.texel(item, texel, component)),
        }
    }

    fn apply(&self, opcode: &Opcode, from: Type, to: Type, [a, b]: [Bits; 2]) -> Bits {
        opcode.evaluate(from, to, [a, b, Some(0), Some(0)], &self.declared.target)
    }

    fn emit(&mut self, hash: usize, value: &Value, active: &Active) {
        let to_bits = Opcode::named("to_bits").find(|_| value.ty.base == Base::Float);
        let mix = |hash: u64, dword: u64| (hash as u32).wrapping_mul(HASH_FACTOR) ^ dword as u32;
        for &item in active {
            let mut bits = self.get(item, value, 0);
            if let Some(opcode) = to_bits {
                bits = self.apply(opcode, value.ty, Type::int(value.ty.bits), [bits, Some(0)]);
            }
            let both = self.variable(item, hash, 0).zip(bits);
            let mixed = both.map(|(hash, bits)| match value.ty.bits {
                64 => mix(mix(hash, bits).into(), bits >> 32).into(),
                _ => mix(hash, bits).into(),
            });
            self.set(item, hash, 0, mixed);
        }
    }

    fn update(&mut self, update: &Update, active: &Active) {
        let ty = update.place.ty();
        let opcode = update
            .function
            .opcode
            .and_then(|name| Opcode::named(name).next());
        for &item in active {
            let operands = Vec::from_iter(update.operands.iter().map(|it| self.need(item, it, 0)));
            let old = self.load(item, &update.place, 0);
            let new = match (opcode, &operands[..]) {
                (Some(opcode), _) => {
                    let operand = operands.first().copied().unwrap_or(1);
                    let new = self.apply(opcode, ty, ty, [Some(old), Some(operand)]);
                    new.expect("integer opcodes always have a result")
                }
                (None, &[expected, _]) if expected != old => old,
                (None, _) => operands[operands.len() - 1],
            };
            self.store(item, &update.place, &[new]);
            match &update.old {
                OldValue::Ignored => {}
                &OldValue::Assigned(variable) => self.set(item, variable, 0, Some(old)),
                OldValue::Audited(place) => {
                    let change = new.wrapping_mul(new).wrapping_sub(old.wrapping_mul(old));
                    self.store(
                        item,
                        place,
                        &[self.load(item, place, 0).wrapping_add(change)],
                    );
                }
            }
            let object = self.object(item, update.place.address);
            self.has_communicated |= self.declared.objects[object].is_shared;
        }
    }

    fn collective(
        &mut self,
        result: usize,
        function: &Collective,
        (operand, argument): (&Value, &Index),
        active: &Active,
    ) {
        self.has_communicated = true;
        let seat = |item: usize| match function.spans_work_group() {
            true => (0, item as u32),
            false => self.seats[item],
        };
        let mut callers = Vec::from_iter(active.iter().map(|&item| (seat(item), item)));
        callers.sort_unstable();
        for together in callers.chunk_by(|a, b| a.0 .0 == b.0 .0) {
            let peer =
                |&((_, lane), item): &(Seat, usize)| (lane.into(), self.need(item, operand, 0));
            let peers = Vec::from_iter(together.iter().map(peer));
            for &((_, lane), item) in together {
                let call = collectives::Call {
                    peers: &peers,
                    lane: lane.into(),
                    argument: self.index(item, argument) as u64,
                };
                let bits = function.evaluate(operand.ty, &call, &self.declared.target);
                self.set(item, result, 0, bits);
            }
        }
    }

    fn call(&mut self, call: &Call, active: &mut Active) {
        let function = &self.kernel.functions[call.function];
        for &item in &*active {
            self.initialize(item, function.variables.clone(), function.objects.clone());
            for (parameter, argument) in function.variables.clone().zip(&call.arguments) {
                self.assign(item, parameter, argument);
            }
            for (parameter, &address) in function.pointers.clone().zip(&call.addresses) {
                self.items[item].pointers[parameter] = Some(self.object(item, address));
            }
        }
        self.run_block(&function.body, active);
        for &item in &*active {
            self.assign(item, call.result, &function.result);
        }
    }

    /// Leaves the work-items for which the test holds, and gives the others.
    fn split(&self, active: &mut Active, test: &Value) -> Active {
        let (passed, failed) = active.iter().partition(|&&it| self.need(it, test, 0) != 0);
        *active = passed;
        failed
    }

    fn land(&mut self, jump: Jump, active: &mut Active) {
        active.extend(self.jumps.iter().filter(|it| it.0 == jump).map(|it| it.1));
        self.jumps.retain(|it| it.0 != jump);
    }

    fn run_loop(&mut self, this: &Loop, active: &mut Active) {
        let header = &this.header;
        for &item in &*active {
            self.set(
                item,
                this.extent,
                0,
                Some(self.index(item, &this.span) as u64),
            );
            self.assign(item, header.counter, &header.start);
        }
        let mut done = match header.tests_last {
            true => Vec::new(),
            false => self.split(active, &header.test),
        };
        while !active.is_empty() {
            self.run_block(&this.body, active);
            self.land(Jump::Continue(header.counter), active);
            for &item in &*active {
                self.assign(item, header.counter, &header.next);
            }
            done.extend(self.split(active, &header.test));
        }
        *active = done;
        self.land(Jump::Break(header.counter), active);
    }

    /// Nothing within a switch or a graph depends on which work-items run together, so this takes
    /// one of them. It gives whether that reached the end of the block.
    fn run_alone(&mut self, block: &Block, item: usize) -> bool {
        let mut active = vec![item];
        self.run_block(block, &mut active);
        !active.is_empty()
    }

    fn run_switch(&mut self, index: &Index, cases: &[Case], item: usize) -> bool {
        let label = self.index(item, index);
        for case in cases.iter().skip_while(|case| case.label != label) {
            if !self.run_alone(&case.body, item) {
                return false;
            }
            if !case.falls_through {
                break;
            }
        }
        true
    }

    fn run_graph(&mut self, graph: &Graph, item: usize) -> bool {
        let (mut number, mut count) = (0, 0);
        while let Some(node) = graph.nodes.get(number) {
            if !self.run_alone(&node.body, item) {
                return false;
            }
            count += u64::from(graph.may_go_back(number));
            if count > Graph::FUEL {
                break;
            }
            number = node.successors[usize::from(self.need(item, &node.test, 0) == 0)];
        }
        true
    }

    /// Takes those work-items out of `active` that jump out of the block.
    fn run_block(&mut self, block: &Block, active: &mut Active) {
        for statement in block {
            if !active.is_empty() {
                self.run_statement(statement, active);
            }
        }
    }

    fn run_statement(&mut self, statement: &Statement, active: &mut Active) {
        match statement {
            Statement::Emit(hash, value) => self.emit(*hash, value, active),
            Statement::Atomic(update) => self.update(update, active),
            Statement::Collective(result, function, operand, argument) => {
                self.collective(*result, function, (operand, argument), active)
            }
            Statement::Call(call) => self.call(call, active),
            Statement::If(test, [then, other]) => {
                let mut others = self.split(active, test);
                self.run_block(then, active);
                self.run_block(other, &mut others);
                active.extend(others);
            }
            Statement::Switch(index, cases) => {
                active.retain(|&it| self.run_switch(index, cases, it))
            }
            Statement::Loop(this) => self.run_loop(this, active),
            Statement::JumpIf(test, jump) => {
                let staying = self.split(active, test);
                self.jumps.extend(active.iter().map(|&item| (*jump, item)));
                *active = staying;
            }
            Statement::Graph(graph) => active.retain(|&item| self.run_graph(graph, item)),
            _ => active
                .iter()
                .for_each(|&item| self.run_simple(statement, item)),
        }
    }

    /// Runs a statement that involves no other work-item's values, and no other statement.
    fn run_simple(&mut self, statement: &Statement, item: usize) {
        match statement {
            Statement::Assign(number, value) => self.assign(item, *number, value),
            Statement::Store(place, value) => {
                let components = (0..value.ty.width).map(|n| self.need(item, value, n));
                self.store(item, place, &Vec::from_iter(components));
            }
            Statement::Copy(places) => {
                let [to, from] = places.each_ref().map(|place| self.element(item, place));
                let size = places[0].layout.stride();
                let source = self.objects[from.0][from.1];
                self.objects[to.0][to.1][to.2..][..size].copy_from_slice(&source[from.2..][..size]);
            }
            &Statement::Point(pointer, address) => {
                self.items[item].pointers[pointer] = address.map(|it| self.object(item, it));
            }
            Statement::Barrier { spaces, shift } => {
                self.has_communicated = true;
                let lender = (item + shift) % self.items.len();
                for &space in *spaces {
                    self.items[item].lenders[usize::from(space == Space::Global)] = lender;
                }
            }
            Statement::Peek(number, place) => {
                self.set(item, *number, 0, Some(self.load(item, place, 0)))
            }
            Statement::Paint(colour) => {
                let pixel = std::array::from_fn(|n| self.need(item, colour, n) as u32);
                self.items[item].pixel = Some(pixel);
            }
            _ => unreachable!("run_statement has the others"),
        }
    }
}
