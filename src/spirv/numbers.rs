//! The numbers from SPIR-V's specification that Trefoil looks for.

pub const HEADER_WORDS: usize = 5;
/// Which word of the header is above every id.
pub const ID_BOUND: usize = 3;

pub const OP_UNDEF: u32 = 1;
pub const OP_SOURCE: u32 = 3;
pub const OP_SOURCE_EXTENSION: u32 = 4;
pub const OP_NAME: u32 = 5;
pub const OP_EXTENSION: u32 = 10;
pub const OP_EXT_INST_IMPORT: u32 = 11;
pub const OP_EXT_INST: u32 = 12;
pub const OP_ENTRY_POINT: u32 = 15;
pub const OP_EXECUTION_MODE: u32 = 16;
pub const OP_CAPABILITY: u32 = 17;
pub const OP_TYPE_VOID: u32 = 19;
pub const OP_TYPE_BOOL: u32 = 20;
pub const OP_TYPE_INT: u32 = 21;
pub const OP_TYPE_FLOAT: u32 = 22;
pub const OP_TYPE_VECTOR: u32 = 23;
pub const OP_TYPE_ARRAY: u32 = 28;
pub const OP_TYPE_STRUCT: u32 = 30;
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
pub const OP_SPEC_CONSTANT_COMPOSITE: u32 = 51;
pub const OP_SPEC_CONSTANT_OP: u32 = 52;
pub const OP_FUNCTION: u32 = 54;
pub const OP_FUNCTION_PARAMETER: u32 = 55;
pub const OP_FUNCTION_END: u32 = 56;
pub const OP_FUNCTION_CALL: u32 = 57;
pub const OP_VARIABLE: u32 = 59;
pub const OP_LOAD: u32 = 61;
pub const OP_STORE: u32 = 62;
pub const OP_COPY_MEMORY: u32 = 63;
pub const OP_COPY_MEMORY_SIZED: u32 = 64;
pub const OP_ACCESS_CHAIN: u32 = 65;
pub const OP_IN_BOUNDS_ACCESS_CHAIN: u32 = 66;
pub const OP_PTR_ACCESS_CHAIN: u32 = 67;
pub const OP_GENERIC_PTR_MEM_SEMANTICS: u32 = 69;
pub const OP_IN_BOUNDS_PTR_ACCESS_CHAIN: u32 = 70;
pub const OP_DECORATE: u32 = 71;
pub const OP_DECORATION_GROUP: u32 = 73;
pub const OP_GROUP_DECORATE: u32 = 74;
pub const OP_COMPOSITE_CONSTRUCT: u32 = 80;
pub const OP_COMPOSITE_EXTRACT: u32 = 81;
pub const OP_COMPOSITE_INSERT: u32 = 82;
pub const OP_COPY_OBJECT: u32 = 83;
pub const OP_U_CONVERT: u32 = 113;
pub const OP_S_CONVERT: u32 = 114;
pub const OP_F_CONVERT: u32 = 115;
pub const OP_CONVERT_PTR_TO_U: u32 = 117;
pub const OP_CONVERT_U_TO_PTR: u32 = 120;
pub const OP_GENERIC_CAST_TO_PTR_EXPLICIT: u32 = 123;
pub const OP_BITCAST: u32 = 124;
pub const OP_S_NEGATE: u32 = 126;
pub const OP_I_ADD: u32 = 128;
pub const OP_I_SUB: u32 = 130;
pub const OP_I_MUL: u32 = 132;
pub const OP_IS_NAN: u32 = 156;
pub const OP_SELECT: u32 = 169;
pub const OP_I_NOT_EQUAL: u32 = 171;
pub const OP_F_ORD_EQUAL: u32 = 180;
pub const OP_F_ORD_GREATER_THAN: u32 = 186;
pub const OP_BIT_COUNT: u32 = 205;
pub const OP_CONTROL_BARRIER: u32 = 224;
pub const OP_MEMORY_BARRIER: u32 = 225;
pub const OP_ATOMIC_LOAD: u32 = 227;
pub const OP_ATOMIC_STORE: u32 = 228;
pub const OP_ATOMIC_XOR: u32 = 242;
pub const OP_PHI: u32 = 245;
pub const OP_LABEL: u32 = 248;
pub const OP_RETURN_VALUE: u32 = 254;
pub const OP_GROUP_ASYNC_COPY: u32 = 259;
pub const OP_GROUP_ALL: u32 = 261;
pub const OP_GROUP_ANY: u32 = 262;
pub const OP_GROUP_BROADCAST: u32 = 263;
pub const OP_GROUP_I_ADD: u32 = 264;
pub const OP_GROUP_F_ADD: u32 = 265;
pub const OP_GROUP_F_MIN: u32 = 266;
pub const OP_GROUP_U_MIN: u32 = 267;
pub const OP_GROUP_S_MIN: u32 = 268;
pub const OP_GROUP_F_MAX: u32 = 269;
pub const OP_GROUP_U_MAX: u32 = 270;
pub const OP_GROUP_S_MAX: u32 = 271;
pub const OP_ATOMIC_FLAG_TEST_AND_SET: u32 = 318;
pub const OP_ATOMIC_FLAG_CLEAR: u32 = 319;
pub const OP_SIZE_OF: u32 = 321;
pub const OP_MODULE_PROCESSED: u32 = 330;
pub const OP_EXECUTION_MODE_ID: u32 = 331;
pub const OP_PTR_EQUAL: u32 = 401;
pub const OP_PTR_NOT_EQUAL: u32 = 402;
pub const OP_PTR_DIFF: u32 = 403;

pub const DECORATION_SPEC_ID: u32 = 1;
pub const DECORATION_C_PACKED: u32 = 10;
pub const DECORATION_BUILT_IN: u32 = 11;
pub const DECORATION_FUNC_PARAM_ATTR: u32 = 38;
pub const DECORATION_LINKAGE_ATTRIBUTES: u32 = 41;
pub const DECORATION_ALIGNMENT: u32 = 44;

pub const STORAGE_UNIFORM_CONSTANT: u32 = 0;
pub const STORAGE_INPUT: u32 = 1;
pub const STORAGE_WORKGROUP: u32 = 4;
pub const STORAGE_CROSS_WORKGROUP: u32 = 5;
pub const STORAGE_FUNCTION: u32 = 7;

pub const ATTRIBUTE_SEXT: u32 = 1;

pub const LINKAGE_EXPORT: u32 = 0;
pub const LINKAGE_IMPORT: u32 = 1;
pub const LINKAGE_INTERNAL: u32 = 0x7fff_fffe;

pub const CAPABILITY_LINKAGE: u32 = 5;
pub const CAPABILITY_GENERIC_POINTER: u32 = 38;

pub const SCOPE_CROSS_DEVICE: u32 = 0;
pub const SCOPE_DEVICE: u32 = 1;
pub const SCOPE_WORKGROUP: u32 = 2;

pub const BUILT_IN_ENQUEUED_WORKGROUP_SIZE: u32 = 32;
pub const BUILT_IN_SUBGROUP_SIZE: u32 = 36;
pub const BUILT_IN_NUM_ENQUEUED_SUBGROUPS: u32 = 39;

pub const LANGUAGE_OPENCL_C: u32 = 3;

pub const MODE_SUBGROUP_SIZE: u32 = 35;
