//! Short chains of instructions, on operands that come straight from the inputs.
//!
//! A back end fuses such chains, and NIR rewrites them. Each costs little more to compile than its
//! own instructions, since it shares its loads and its store with many others.

use super::super::opcodes::{Opcode, OPCODES};
use super::super::range::{Query, Range};
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::Generator;

/// Enough for most pairs of edge values to meet.
const WORK_ITEMS: usize = 1024;
/// How many inputs of each type a kernel loads.
const OPERANDS: usize = 4;

/// What a compiler can know about an operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Divergent,
    Uniform,
    /// A constant that clang leaves for NIR to fold.
    Folded,
}

impl Generator {
    pub(super) fn choose_wide_range(&mut self) {
        let target = &self.declared.target;
        let most = target.max_threads.min(target.max_block_size[0]);
        let local = self.one_of(&[16, 16, 32, 64, 20]).min(most);
        self.declared.range = Range::linear(WORK_ITEMS / local * local, local);
        self.declared.range.is_required = self.chance(50);
        self.notable.push((Type::UINT, local as u64));
    }

    /// One of a few variables of this type that hold inputs, and that nothing changes.
    pub(super) fn operand(&mut self, ty: Type, source: Source, avoided: &[Value]) -> Value {
        if ty.width > 1 {
            return Value::vector(
                (0..ty.width)
                    .map(|_| self.operand(ty.component(), source, &[]))
                    .collect(),
            );
        }
        if source == Source::Folded {
            let constant = self.constant(ty);
            let variable = self.new_variable(constant);
            return self.read(variable);
        }
        let is_uniform = source == Source::Uniform;
        let fits = |&number: &usize| {
            let initial = &self.declared.variables[number].initial;
            initial.ty == ty
                && matches!(&initial.kind, Kind::Input(_, index) if index.is_some() == is_uniform)
        };
        let mut loaded = Vec::from_iter(
            (0..self.declared.variables.len())
                .filter(fits)
                .map(|it| self.read(it)),
        );
        let is_short = loaded.len() < OPERANDS >> usize::from(is_uniform);
        loaded.retain(|it| !avoided.contains(it));
        if is_short || loaded.is_empty() {
            let input = self.new_input(ty, is_uniform);
            let variable = self.new_variable(input);
            return self.read(variable);
        }
        self.one_of(&loaded)
    }

    /// An opcode that has this result, with the types of its operands.
    pub(super) fn opcode(
        &mut self,
        ty: Type,
        accepts: impl Fn(&Opcode) -> bool,
    ) -> (&'static Opcode, Vec<Type>) {
        let rows = OPCODES
            .iter()
            .filter(|it| it.result_base() == ty.base && accepts(it));
        let rows = Vec::from_iter(rows.map(|it| (it.weight, it)));
        loop {
            let opcode = self.weighted(&rows);
            let bits = self.scalar_type(opcode.operand_base(0)).bits;
            if let Some(types) = opcode.operand_types(ty, bits, &self.declared.target) {
                return (opcode, types);
            }
        }
    }

    /// A constant that a rule might look for beside another, as in `x << 8 | x >> 24`.
    fn related_constant(&mut self, ty: Type, other: u64) -> Value {
        let count = other % u64::from(ty.bits);
        let low_bits = (1 << count) - 1;
        let rest = u64::from(ty.bits) - count;
        let bits = self.one_of(&[
            other,
            other,
            !other,
            other.wrapping_neg(),
            rest,
            low_bits,
            !low_bits,
            ty.mask() >> count,
        ]);
        self.notable_constant(ty, bits)
    }

    /// An operand beside the chain. `earlier` has the values that are already in it.
    fn side_operand(
        &mut self,
        ty: Type,
        letter: u8,
        bits: u32,
        source: Source,
        earlier: &[Value],
    ) -> Value {
        let constants = earlier.iter().filter_map(|it| match it.kind {
            Kind::Constant(bits) if it.ty.base == Base::Int => Some(bits),
            _ => None,
        });
        let (constant, repeated) = (
            self.any(constants),
            self.any(earlier.iter().filter(|it| it.ty == ty)),
        );
        match (self.below(20), constant, repeated) {
            (0..=3, Some(other), _) if ty.base == Base::Int => self.related_constant(ty, other),
            (0..=8, ..) => self.constant_operand(ty, letter, bits),
            (9..=13, ..) if letter == b'n' => self.constant_operand(ty, letter, bits),
            (9..=11, _, Some(repeated)) => repeated.clone(),
            (12, ..) if source == Source::Divergent => self.operand(ty, Source::Uniform, &[]),
            _ => self.operand(ty, source, earlier),
        }
    }

    /// `length` instructions, each of which is an operand of the next.
    pub(super) fn chain(
        &mut self,
        ty: Type,
        length: usize,
        source: Source,
        earlier: &mut Vec<Value>,
    ) -> Value {
        if length == 0 && ty.base != Base::Bool {
            // NIR knows how large an id can be.
            let value = match ty == Type::UINT && source == Source::Divergent && self.chance(8) {
                true => Value::query(
                    self.one_of(&[Query::LocalId, Query::LocalId, Query::LocalSize]),
                    0,
                ),
                false => self.operand(ty, source, &[]),
            };
            earlier.push(value.clone());
            return value;
        }
        // Most chains keep to integers or to floats.
        let may_cross = ty.base == Base::Bool || self.chance(40);
        let (opcode, types) = self.opcode(ty, |it| match it.operand_base(0) {
            Base::Bool => length > 1 || ty.base != Base::Bool,
            base => base == ty.base || may_cross,
        });
        let link = match opcode.letters() {
            [_, .., b'n'] if self.chance(85) => 0,
            letters => self.below(letters.len()),
        };
        let mut operands = vec![self.chain(types[link], length.saturating_sub(1), source, earlier)];
        for (index, (&own, &letter)) in types.iter().zip(opcode.letters()).enumerate() {
            if index != link {
                let operand = match own.base == Base::Bool || length > 1 && self.chance(20) {
                    true => self.chain(own, 1, source, earlier),
                    false => self.side_operand(own, letter, ty.bits, source, earlier),
                };
                earlier.push(operand.clone());
                operands.insert(index, operand);
            }
        }
        let kind = Kind::Alu(opcode, operands);
        earlier.push(Value { ty, kind });
        earlier[earlier.len() - 1].clone()
    }

    pub(super) fn any_source(&mut self) -> Source {
        self.weighted(&[
            (16, Source::Divergent),
            (2, Source::Uniform),
            (2, Source::Folded),
        ])
    }

    /// Statements that make a value show in the results, without spoiling those of other values.
    fn observe(&mut self, mut value: Value) -> Block {
        let (mut is_partial, mut has_floats) = (false, false);
        value.walk(&mut |it| {
            is_partial |= matches!(it.kind, Kind::Alu(opcode, _) if opcode.is_partial());
            has_floats |= it.ty.base == Base::Float;
        });
        // A float may be a denormal that the device flushes, so a hash gets only a few.
        let may_be_open = !self.declared.target.keeps_denormals(32);
        if has_floats && self.chance(if may_be_open { 50 } else { 12 }) {
            self.scope.hashes[1] = self.new_hash();
        }
        let hash = match is_partial {
            true => self.new_hash(),
            false => self.scope.hashes[usize::from(has_floats)],
        };
        // Some rules apply only to the condition of a branch. A loop keeps this one from being
        // flattened.
        if value.ty == Type::BOOL && !has_floats && self.chance(5) {
            let body = vec![Statement::Emit(hash, Value::uint(1))];
            return vec![Statement::If(value, [self.short_loop(body), Vec::new()])];
        }
        self.emit_to(hash, value)
    }

    /// Observes a chain, and at times a value within it, which then has two uses.
    pub(super) fn observe_chain(&mut self, mut value: Value, may_share: bool) -> Block {
        let mut inner = Vec::new();
        for operand in value.operands() {
            operand
                .walk(&mut |it| inner.extend(matches!(it.kind, Kind::Alu(..)).then(|| it.clone())));
        }
        let mut block = self.observe(value);
        if let Some(shared) = self.any(inner).filter(|_| may_share && self.chance(20)) {
            block.extend(self.observe(shared));
        }
        block
    }

    /// Chains whose results have one base type, or are booleans.
    pub(super) fn chains(&mut self, count: usize, base: Base, widths: &[usize]) -> Block {
        self.choose_wide_range();
        let chain = |this: &mut Self| {
            let base = if this.chance(15) { Base::Bool } else { base };
            let ty = this.scalar_type(base).with_width(this.one_of(widths));
            let (length, source) = (this.one_of(&[2, 2, 3, 3, 4]), this.any_source());
            let value = this.chain(ty, length, source, &mut Vec::new());
            this.observe_chain(value, true)
        };
        self.several(count..count + 1, chain).concat()
    }
}
