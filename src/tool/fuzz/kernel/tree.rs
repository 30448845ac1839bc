//! What a generated kernel is made of.
//!
//! Its statements and values stay well defined when others are taken out or replaced, which is what
//! makes it easy to shrink:
//!
//! - Arithmetic wraps, and each index, shift and divisor is brought into range where it is used.
//! - Nothing but a loop's own header changes its counter.
//! - An object belongs to one work-item at a time, and changes hands only in a barrier.
//! - What a work-group shares is changed only by atomics whose order does not matter.

use std::sync::Arc;

use super::atomics::Atomic;
use super::collectives::Collective;
use super::images::Image;
use super::memory::{Address, Layout, Object, Pointer, Space};
use super::opcodes::{Bits, Opcode};
use super::range::{Query, Range};
use super::target::Target;
use super::types::Type;
use crate::pipe::Sampler;

#[derive(Clone, PartialEq)]
pub struct Value {
    pub ty: Type,
    pub kind: Kind,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    /// The bits of every component.
    Constant(u64),
    Variable(usize),
    /// A work-item function, and its axis.
    Query(Query, usize),
    /// An element of one of the kernel's inputs. With no index it is the work-item's own.
    Input(usize, Option<Box<Index>>),
    Alu(&'static Opcode, Vec<Value>),
    Vector(Vec<Value>),
    Component(usize, Box<Value>),
    /// The bytes of an integer or a vector of them, as another.
    Reinterpret(Box<Value>),
    Load(Box<Place>),
    Texel(Box<Texel>),
}

/// A `uint` modulo `bound`.
#[derive(Clone, PartialEq)]
pub struct Index {
    pub value: Value,
    pub bound: usize,
}

#[derive(Clone, PartialEq)]
pub struct Place {
    pub address: Address,
    pub layout: Layout,
    /// The element that `index` counts from.
    pub first: usize,
    pub index: Index,
    pub member: usize,
    pub subscript: Subscript,
}

/// Ways to write the same element, which give a compiler different address arithmetic.
#[derive(Clone, Copy, PartialEq)]
pub enum Subscript {
    /// `array[index + first]`.
    Sum,
    /// `(array + first)[index]`.
    Moved,
    /// A negative `int`, from a pointer past the element.
    Negative,
}

#[derive(Clone, PartialEq)]
pub struct Texel {
    pub image: usize,
    pub sampler: Option<usize>,
    /// Each counts from the start of [`Image::margin`].
    pub coordinates: Vec<Index>,
    pub has_float_coordinates: bool,
}

pub type Block = Vec<Statement>;

/// Each `usize` is a variable, unless it is said to be something else.
#[derive(Clone, PartialEq)]
pub enum Statement {
    Assign(usize, Value),
    /// Mixes a scalar into a hash, which is how a value comes to be compared.
    Emit(usize, Value),
    Store(Place, Value),
    /// Assigns the second element to the first, which has the same layout.
    Copy(Box<[Place; 2]>),
    /// Sets a pointer, or makes it null.
    Point(usize, Option<Address>),
    Atomic(Box<Update>),
    /// After it each work-item has the objects that started with the one `shift` further on.
    Barrier {
        spaces: &'static [Space],
        shift: usize,
    },
    /// Loads from a shared object between two barriers.
    Peek(usize, Place),
    Collective(usize, &'static Collective, Value, Index),
    Call(Call),
    /// Writes the work-item's pixel of the canvas.
    Paint(Value),
    If(Value, [Block; 2]),
    Switch(Index, Vec<Case>),
    Loop(Box<Loop>),
    JumpIf(Value, Jump),
    Graph(Graph),
}

#[derive(Clone, PartialEq)]
pub struct Update {
    pub function: &'static Atomic,
    pub place: Place,
    pub operands: Vec<Value>,
    pub old: OldValue,
}

/// What becomes of the value that an atomic returns.
#[derive(Clone, PartialEq)]
pub enum OldValue {
    Ignored,
    Assigned(usize),
    /// The new value's square, less the old one's, is added to this place. Whatever order the
    /// work-items come in, the sum is the last value's square less the first one's.
    Audited(Place),
}

#[derive(Clone, PartialEq)]
pub struct Call {
    pub result: usize,
    pub function: usize,
    pub arguments: Vec<Value>,
    pub addresses: Vec<Address>,
}

#[derive(Clone, PartialEq)]
pub struct Case {
    pub label: usize,
    pub body: Block,
    pub falls_through: bool,
}

#[derive(Clone, PartialEq)]
pub struct Loop {
    /// The variable that is set to `span` before the loop starts.
    pub extent: usize,
    pub span: Index,
    pub header: Header,
    /// The count of its `#pragma unroll`.
    pub unroll: Option<u32>,
    pub body: Block,
}

/// Its values depend only on the counter and the loop's extent, and it ends for every extent.
#[derive(Clone, PartialEq)]
pub struct Header {
    pub counter: usize,
    pub start: Value,
    pub test: Value,
    pub next: Value,
    /// A `do` loop, which has at least one iteration.
    pub tests_last: bool,
}

/// Each names an enclosing loop by its counter.
#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Break(usize),
    Continue(usize),
}

/// Blocks that go to each other in any way, so that a loop may have several entries.
#[derive(Clone, PartialEq)]
pub struct Graph {
    /// Counts the nodes that may go backwards. The graph is left after [`Graph::FUEL`] of them.
    pub counter: usize,
    pub nodes: Vec<Node>,
}

impl Graph {
    pub const FUEL: u64 = 7;

    pub fn may_go_back(&self, node: usize) -> bool {
        self.nodes[node].successors.iter().any(|&next| next <= node)
    }
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pub body: Block,
    pub test: Value,
    /// The nodes that come next if the test holds, and if not. One past the last is the way out.
    pub successors: [usize; 2],
}

#[derive(Clone, PartialEq)]
pub struct Variable {
    pub ty: Type,
    /// It depends on no other variable.
    pub initial: Value,
}

#[derive(Clone, PartialEq)]
pub struct Function {
    /// Its own variables, the first of which are its parameters.
    pub variables: std::ops::Range<usize>,
    pub parameter_count: usize,
    /// Its parameters after those.
    pub pointers: std::ops::Range<usize>,
    pub objects: std::ops::Range<usize>,
    pub body: Block,
    pub result: Value,
}

/// An array of scalars with one for each slot of the range.
pub struct Input {
    pub ty: Type,
    pub values: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct SamplerUse {
    pub state: Sampler,
    /// Whether it is a constant of the program, and not an argument.
    pub is_inline: bool,
}

/// All that shrinking leaves as it is.
pub struct Declarations {
    pub target: Target,
    pub range: Range,
    pub variables: Vec<Variable>,
    /// The variables that the kernel stores as its results.
    pub hashes: Vec<usize>,
    pub inputs: Vec<Input>,
    pub objects: Vec<Object>,
    pub pointers: Vec<Pointer>,
    pub images: Vec<Image>,
    pub samplers: Vec<SamplerUse>,
    pub has_canvas: bool,
}

#[derive(Clone)]
pub(in crate::tool) struct Kernel {
    pub(super) declarations: Arc<Declarations>,
    pub(super) functions: Vec<Function>,
    pub(super) body: Block,
}

impl Value {
    pub fn constant(ty: Type, bits: u64) -> Self {
        let kind = Kind::Constant(bits & ty.mask());
        Self { ty, kind }
    }

    pub fn uint(value: usize) -> Self {
        Self::constant(Type::UINT, value as u64)
    }

    pub fn query(query: Query, axis: usize) -> Self {
        Self {
            ty: Type::UINT,
            kind: Kind::Query(query, axis),
        }
    }

    pub fn vector(components: Vec<Self>) -> Self {
        Self {
            ty: components[0].ty.with_width(components.len()),
            kind: Kind::Vector(components),
        }
    }

    /// Applies the opcode of this name that has such a result and such operands.
    pub fn alu<const N: usize>(name: &str, ty: Type, operands: [Self; N]) -> Self {
        let bases = (ty.base, operands[0].ty.base);
        let opcode = Opcode::named(name).find(|it| (it.result_base(), it.operand_base(0)) == bases);
        let opcode = opcode.unwrap_or_else(|| panic!("no {name} gives a {ty}"));
        let kind = Kind::Alu(opcode, operands.into());
        Self { ty, kind }
    }

    pub fn component(self, number: usize) -> Self {
        match self.ty.width {
            1 => self,
            _ => Self {
                ty: self.ty.component(),
                kind: Kind::Component(number, self.into()),
            },
        }
    }

    pub fn operands(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            Kind::Constant(_) | Kind::Variable(_) | Kind::Query(..) => Vec::new(),
            Kind::Input(_, index) => index.iter_mut().map(|it| &mut it.value).collect(),
            Kind::Alu(_, operands) | Kind::Vector(operands) => operands.iter_mut().collect(),
            Kind::Component(_, operand) | Kind::Reinterpret(operand) => vec![operand],
            Kind::Load(place) => vec![&mut place.index.value],
            Kind::Texel(it) => it.coordinates.iter_mut().map(|it| &mut it.value).collect(),
        }
    }

    /// A scalar made of opcodes, constants and some variables whose values are known.
    pub fn fold(&self, variables: &[(usize, u64)], target: &Target) -> Bits {
        match &self.kind {
            &Kind::Constant(bits) => Some(bits),
            Kind::Variable(number) => variables.iter().find(|it| it.0 == *number).map(|it| it.1),
            Kind::Alu(opcode, operands) => {
                let source = |n| {
                    operands
                        .get(n)
                        .map_or(Some(0), |it: &Self| it.fold(variables, target))
                };
                opcode.evaluate(operands[0].ty, self.ty, std::array::from_fn(source), target)
            }
            _ => None,
        }
    }

    /// Calls `visit` on each value within it, operands first.
    pub fn walk(&mut self, visit: &mut impl FnMut(&mut Self)) {
        self.operands().into_iter().for_each(|it| it.walk(visit));
        visit(self);
    }
}

impl Index {
    pub fn constant(value: usize) -> Self {
        Self {
            value: Value::uint(value),
            bound: value + 1,
        }
    }
}

impl Place {
    /// An element of an array of scalars.
    pub fn element(address: Address, ty: Type, first: usize, index: Index) -> Self {
        Self {
            address,
            layout: Layout::Array(ty),
            first,
            index,
            member: 0,
            subscript: Subscript::Moved,
        }
    }

    pub fn ty(&self) -> Type {
        self.layout.member(self.member).0
    }

    pub fn load(self) -> Value {
        Value {
            ty: self.ty(),
            kind: Kind::Load(self.into()),
        }
    }
}

impl Statement {
    /// The values that may be replaced, and the blocks within it.
    pub fn parts(&mut self) -> (Vec<&mut Value>, Vec<&mut Block>) {
        fn index(place: &mut Place) -> &mut Value {
            &mut place.index.value
        }
        let values = match self {
            Self::Assign(_, value)
            | Self::Emit(_, value)
            | Self::Paint(value)
            | Self::JumpIf(value, _) => vec![value],
            Self::Store(place, value) => vec![index(place), value],
            Self::Copy(places) => places.iter_mut().map(index).collect(),
            Self::Point(..) | Self::Barrier { .. } => Vec::new(),
            Self::Atomic(it) => it
                .operands
                .iter_mut()
                .chain([index(&mut it.place)])
                .collect(),
            Self::Peek(_, place) => vec![index(place)],
            Self::Collective(_, _, operand, argument) => vec![operand, &mut argument.value],
            Self::Call(call) => call.arguments.iter_mut().collect(),
            Self::If(test, blocks) => return (vec![test], blocks.iter_mut().collect()),
            Self::Switch(index, cases) => {
                let bodies = cases.iter_mut().map(|case| &mut case.body);
                return (vec![&mut index.value], bodies.collect());
            }
            Self::Loop(it) => return (vec![&mut it.span.value], vec![&mut it.body]),
            Self::Graph(graph) => {
                let nodes = graph.nodes.iter_mut();
                return nodes.map(|it| (&mut it.test, &mut it.body)).unzip();
            }
        };
        (values, Vec::new())
    }
}

/// Whether a statement of the block, or one within those, passes the test.
pub fn contains(block: &[Statement], test: &impl Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| {
        test(statement)
            || match statement {
                Statement::If(_, blocks) => blocks.iter().any(|it| contains(it, test)),
                Statement::Switch(_, cases) => cases.iter().any(|it| contains(&it.body, test)),
                Statement::Loop(it) => contains(&it.body, test),
                Statement::Graph(graph) => graph.nodes.iter().any(|it| contains(&it.body, test)),
                _ => false,
            }
    })
}

pub fn has_jump(block: &[Statement], jump: Jump) -> bool {
    contains(
        block,
        &|it| matches!(it, Statement::JumpIf(_, to) if *to == jump),
    )
}

impl Kernel {
    /// Such a kernel also stores where each work-item is among the sub-groups, since that is up to
    /// the device.
    pub(super) fn uses_subgroups(&self) -> bool {
        contains(
            &self.body,
            &|statement| matches!(statement, Statement::Collective(_, it, ..) if !it.spans_work_group()),
        )
    }
}

impl Declarations {
    pub fn space(&self, address: Address) -> Space {
        match address {
            Address::Object(number) | Address::Alias(number) => self.objects[number].space,
            Address::Pointer(number) => self.pointers[number].space,
        }
    }

    /// The numbers of the objects that are in the kernel's buffer, in their order there.
    pub fn global_objects(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.objects.len()).filter(|&number| self.objects[number].space == Space::Global)
    }

    /// Where an input starts in their buffer, in bytes.
    pub fn input_offset(&self, number: usize) -> usize {
        let size = |input: &Input| (input.ty.size() * input.values.len()).next_multiple_of(16);
        self.inputs[..number].iter().map(size).sum()
    }
}
