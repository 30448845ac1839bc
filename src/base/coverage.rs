//! Keeping the counts of a build with `-Db_coverage=true`, in processes that do not end by `exit`.

pub(crate) const IS_ON: bool = cfg!(mesa_coverage);

/// Writes this process's counts, and returns only once they are whole. Later counts are lost.
pub(crate) fn write_counts() {
    #[cfg(mesa_coverage)]
    {
        extern "C" {
            fn __gcov_dump();
        }
        static WRITTEN: std::sync::Once = std::sync::Once::new();
        // SAFETY: it has no preconditions, and both GCC's and clang's runtimes have it.
        WRITTEN.call_once(|| unsafe { __gcov_dump() });
    }
}
