//! The atomic functions that generated kernels call.

pub struct Atomic {
    /// What follows `atomic_`.
    pub name: &'static str,
    /// How many values it takes after the pointer.
    pub operands: usize,
    /// The opcode that combines the old value with the operand, or with 1 if there is none. The
    /// order of such updates does not matter. Without one, the last operand replaces the old value.
    pub opcode: Option<&'static str>,
}

impl PartialEq for Atomic {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

const fn row(name: &'static str, operands: usize, opcode: Option<&'static str>) -> Atomic {
    Atomic {
        name,
        operands,
        opcode,
    }
}

pub static ATOMICS: [Atomic; 13] = [
    row("add", 1, Some("iadd")),
    row("sub", 1, Some("isub")),
    row("inc", 0, Some("iadd")),
    row("dec", 0, Some("isub")),
    row("and", 1, Some("iand")),
    row("or", 1, Some("ior")),
    row("xor", 1, Some("ixor")),
    row("min", 1, Some("imin")),
    row("min", 1, Some("umin")),
    row("max", 1, Some("imax")),
    row("max", 1, Some("umax")),
    row("xchg", 1, None),
    row("cmpxchg", 2, None),
];

impl Atomic {
    pub fn is_signed(&self) -> bool {
        matches!(self.opcode, Some("imin" | "imax"))
    }
}
