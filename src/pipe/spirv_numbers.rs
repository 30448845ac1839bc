//! The numbers from SPIR-V's specification that Trefoil looks for.

#![cfg_attr(not(feature = "mesa"), expect(dead_code, reason = "most are for Mesa's compiler"))]

pub const OP_ENTRY_POINT: u32 = 15;
pub const OP_TYPE_BOOL: u32 = 20;
pub const OP_TYPE_INT: u32 = 21;
pub const OP_TYPE_FLOAT: u32 = 22;
pub const OP_TYPE_POINTER: u32 = 32;
pub const OP_CONSTANT: u32 = 43;
pub const OP_SPEC_CONSTANT_TRUE: u32 = 48;
pub const OP_SPEC_CONSTANT_FALSE: u32 = 49;
pub const OP_SPEC_CONSTANT: u32 = 50;
pub const OP_FUNCTION: u32 = 54;
pub const OP_FUNCTION_PARAMETER: u32 = 55;
pub const OP_FUNCTION_END: u32 = 56;
pub const OP_FUNCTION_CALL: u32 = 57;
pub const OP_VARIABLE: u32 = 59;
pub const OP_STORE: u32 = 62;
pub const OP_DECORATE: u32 = 71;
pub const OP_GROUP_DECORATE: u32 = 74;
pub const OP_S_NEGATE: u32 = 126;
pub const OP_BIT_COUNT: u32 = 205;
pub const OP_RETURN_VALUE: u32 = 254;

pub const DECORATION_SPEC_ID: u32 = 1;
pub const DECORATION_BUILT_IN: u32 = 11;
pub const DECORATION_FUNC_PARAM_ATTR: u32 = 38;
pub const DECORATION_LINKAGE_ATTRIBUTES: u32 = 41;
pub const DECORATION_ALIGNMENT: u32 = 44;

pub const STORAGE_UNIFORM_CONSTANT: u32 = 0;
pub const STORAGE_INPUT: u32 = 1;

pub const ATTRIBUTE_SEXT: u32 = 1;

pub const LINKAGE_EXPORT: u32 = 0;
