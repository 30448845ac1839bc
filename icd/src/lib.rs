//! The three symbols that `libRusticlOpenCL.so.1` exports.

trefoil::export_icd!(trefoil::mesa_screens);
