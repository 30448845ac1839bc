//! The classes of opcodes in SPIR-V's specification that the `spirv` crate has no test for.

use super::Op;

/// The parts of a module's logical layout, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    /// Capabilities, extensions, the memory model, entry points and their modes.
    ModeSetting,
    /// Sources and names.
    Debug,
    /// Decorations, and before them `OpModuleProcessed`, which no name may follow.
    Annotations,
    /// Types, constants and the module's variables.
    Declarations,
    Functions,
}

/// The section that an instruction shows to have begun. None if no section can begin with it.
pub(crate) fn section(op: Op) -> Option<Section> {
    match op {
        Op::Capability
        | Op::Extension
        | Op::ExtInstImport
        | Op::MemoryModel
        | Op::EntryPoint
        | Op::ExecutionMode
        | Op::ExecutionModeId => Some(Section::ModeSetting),
        Op::Line | Op::NoLine => None,
        Op::ModuleProcessed => Some(Section::Annotations),
        Op::Function => Some(Section::Functions),
        _ if op.is_debug() => Some(Section::Debug),
        _ if op.is_annotation() => Some(Section::Annotations),
        _ if op.is_type() => Some(Section::Declarations),
        _ => None,
    }
}

/// Whether the first operand is the id of a new type.
pub(crate) fn defines_type(op: Op) -> bool {
    op.is_type() && !matches!(op, Op::TypeForwardPointer | Op::TypeStructContinuedINTEL)
}

/// The operands after the result are a pointer and its indices.
pub(crate) fn is_access_chain(op: Op) -> bool {
    matches!(
        op,
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain
    )
}

/// Conversions that can give a pointer.
pub(crate) fn is_pointer_cast(op: Op) -> bool {
    matches!(
        op,
        Op::ConvertUToPtr
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::GenericCastToPtrExplicit
            | Op::Bitcast
    )
}

/// Every operand is an id, but for the storage class of `OpGenericCastToPtrExplicit`.
pub(crate) fn is_conversion(op: Op) -> bool {
    matches!(
        op,
        Op::ConvertFToU
            | Op::ConvertFToS
            | Op::ConvertSToF
            | Op::ConvertUToF
            | Op::UConvert
            | Op::SConvert
            | Op::FConvert
            | Op::QuantizeToF16
            | Op::ConvertPtrToU
            | Op::SatConvertSToU
            | Op::SatConvertUToS
    ) || is_pointer_cast(op)
}

/// Every operand is an id.
pub(crate) fn is_atomic(op: Op) -> bool {
    matches!(
        op,
        Op::AtomicLoad
            | Op::AtomicStore
            | Op::AtomicExchange
            | Op::AtomicCompareExchange
            | Op::AtomicCompareExchangeWeak
            | Op::AtomicIIncrement
            | Op::AtomicIDecrement
            | Op::AtomicIAdd
            | Op::AtomicISub
            | Op::AtomicSMin
            | Op::AtomicUMin
            | Op::AtomicSMax
            | Op::AtomicUMax
            | Op::AtomicAnd
            | Op::AtomicOr
            | Op::AtomicXor
            | Op::AtomicFlagTestAndSet
            | Op::AtomicFlagClear
            | Op::AtomicFMinEXT
            | Op::AtomicFMaxEXT
            | Op::AtomicFAddEXT
    )
}

/// The operands after the result start with a scope.
pub(crate) fn is_group_collective(op: Op) -> bool {
    matches!(
        op,
        Op::GroupAll
            | Op::GroupAny
            | Op::GroupBroadcast
            | Op::GroupIAdd
            | Op::GroupFAdd
            | Op::GroupFMin
            | Op::GroupUMin
            | Op::GroupSMin
            | Op::GroupFMax
            | Op::GroupUMax
            | Op::GroupSMax
    )
}

/// The instructions that compute a value from values. Every operand is an id.
pub(crate) fn is_alu(op: Op) -> bool {
    is_arithmetic(op) || is_relational_or_logical(op) || is_bitwise(op)
}

fn is_arithmetic(op: Op) -> bool {
    matches!(
        op,
        Op::SNegate
            | Op::FNegate
            | Op::IAdd
            | Op::FAdd
            | Op::ISub
            | Op::FSub
            | Op::IMul
            | Op::FMul
            | Op::UDiv
            | Op::SDiv
            | Op::FDiv
            | Op::UMod
            | Op::SRem
            | Op::SMod
            | Op::FRem
            | Op::FMod
            | Op::VectorTimesScalar
            | Op::MatrixTimesScalar
            | Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix
            | Op::OuterProduct
            | Op::Dot
            | Op::IAddCarry
            | Op::ISubBorrow
            | Op::UMulExtended
            | Op::SMulExtended
    )
}

fn is_relational_or_logical(op: Op) -> bool {
    matches!(
        op,
        Op::Any
            | Op::All
            | Op::IsNan
            | Op::IsInf
            | Op::IsFinite
            | Op::IsNormal
            | Op::SignBitSet
            | Op::LessOrGreater
            | Op::Ordered
            | Op::Unordered
            | Op::LogicalEqual
            | Op::LogicalNotEqual
            | Op::LogicalOr
            | Op::LogicalAnd
            | Op::LogicalNot
            | Op::Select
            | Op::IEqual
            | Op::INotEqual
            | Op::UGreaterThan
            | Op::SGreaterThan
            | Op::UGreaterThanEqual
            | Op::SGreaterThanEqual
            | Op::ULessThan
            | Op::SLessThan
            | Op::ULessThanEqual
            | Op::SLessThanEqual
            | Op::FOrdEqual
            | Op::FUnordEqual
            | Op::FOrdNotEqual
            | Op::FUnordNotEqual
            | Op::FOrdLessThan
            | Op::FUnordLessThan
            | Op::FOrdGreaterThan
            | Op::FUnordGreaterThan
            | Op::FOrdLessThanEqual
            | Op::FUnordLessThanEqual
            | Op::FOrdGreaterThanEqual
            | Op::FUnordGreaterThanEqual
    )
}

fn is_bitwise(op: Op) -> bool {
    matches!(
        op,
        Op::ShiftRightLogical
            | Op::ShiftRightArithmetic
            | Op::ShiftLeftLogical
            | Op::BitwiseOr
            | Op::BitwiseXor
            | Op::BitwiseAnd
            | Op::Not
            | Op::BitFieldInsert
            | Op::BitFieldSExtract
            | Op::BitFieldUExtract
            | Op::BitReverse
            | Op::BitCount
    )
}
