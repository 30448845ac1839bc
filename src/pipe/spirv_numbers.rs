//! The numbers from SPIR-V's specification that Trefoil looks for.

#![cfg_attr(not(feature = "mesa"), expect(dead_code, reason = "most are for Mesa's compiler"))]

pub const HEADER_WORDS: usize = 5;
/// Which word of the header is above every id.
pub const ID_BOUND: usize = 3;

pub const OP_EXT_INST_IMPORT: u32 = 11;
pub const OP_EXT_INST: u32 = 12;
pub const OP_ENTRY_POINT: u32 = 15;
pub const OP_CAPABILITY: u32 = 17;
pub const OP_TYPE_VOID: u32 = 19;
pub const OP_TYPE_BOOL: u32 = 20;
pub const OP_TYPE_INT: u32 = 21;
pub const OP_TYPE_FLOAT: u32 = 22;
pub const OP_TYPE_VECTOR: u32 = 23;
pub const OP_TYPE_POINTER: u32 = 32;
pub const OP_TYPE_FUNCTION: u32 = 33;
pub const OP_TYPE_PIPE: u32 = 38;
pub const OP_TYPE_FORWARD_POINTER: u32 = 39;
pub const OP_CONSTANT_TRUE: u32 = 41;
pub const OP_CONSTANT_FALSE: u32 = 42;
pub const OP_CONSTANT: u32 = 43;
pub const OP_CONSTANT_COMPOSITE: u32 = 44;
pub const OP_CONSTANT_NULL: u32 = 46;
pub const OP_SPEC_CONSTANT_TRUE: u32 = 48;
pub const OP_SPEC_CONSTANT_FALSE: u32 = 49;
pub const OP_SPEC_CONSTANT: u32 = 50;
pub const OP_FUNCTION: u32 = 54;
pub const OP_FUNCTION_PARAMETER: u32 = 55;
pub const OP_FUNCTION_END: u32 = 56;
pub const OP_FUNCTION_CALL: u32 = 57;
pub const OP_VARIABLE: u32 = 59;
pub const OP_LOAD: u32 = 61;
pub const OP_STORE: u32 = 62;
pub const OP_DECORATE: u32 = 71;
pub const OP_DECORATION_GROUP: u32 = 73;
pub const OP_GROUP_DECORATE: u32 = 74;
pub const OP_COMPOSITE_CONSTRUCT: u32 = 80;
pub const OP_COMPOSITE_EXTRACT: u32 = 81;
pub const OP_COPY_OBJECT: u32 = 83;
pub const OP_F_CONVERT: u32 = 115;
pub const OP_S_NEGATE: u32 = 126;
pub const OP_SELECT: u32 = 169;
pub const OP_F_ORD_GREATER_THAN: u32 = 186;
pub const OP_BIT_COUNT: u32 = 205;
pub const OP_RETURN_VALUE: u32 = 254;
pub const OP_MODULE_PROCESSED: u32 = 330;

pub const DECORATION_SPEC_ID: u32 = 1;
pub const DECORATION_BUILT_IN: u32 = 11;
pub const DECORATION_FUNC_PARAM_ATTR: u32 = 38;
pub const DECORATION_LINKAGE_ATTRIBUTES: u32 = 41;
pub const DECORATION_ALIGNMENT: u32 = 44;

pub const STORAGE_UNIFORM_CONSTANT: u32 = 0;
pub const STORAGE_INPUT: u32 = 1;
pub const STORAGE_FUNCTION: u32 = 7;

pub const ATTRIBUTE_SEXT: u32 = 1;

pub const LINKAGE_EXPORT: u32 = 0;
pub const LINKAGE_IMPORT: u32 = 1;

pub const CAPABILITY_LINKAGE: u32 = 5;
