//! `printf`: kernels leave records in a buffer, and the host makes text of them.

mod buffer;
mod text;

use std::sync::Arc;

pub(super) use buffer::PrintfBuffer;

use crate::pipe::Shader;

/// The text goes out in pieces of about this size, so that all of it is never in memory at once.
const PIECE: usize = 1 << 20;

/// What one launch has printed.
pub(crate) struct Printed {
    shader: Arc<Shader>,
    records: Vec<u8>,
    /// The calls whose records did not fit.
    lost: u32,
}

impl Printed {
    /// Gives the text to `print`, and says on standard error how much of it is missing.
    pub fn write(&self, print: fn(&[u8])) {
        let mut records = &self.records[..];
        let mut piece = Vec::new();
        let mut kept = 0u64;
        while text::expand_record(&mut records, &self.shader.printf_formats, &mut piece).is_some() {
            kept += 1;
            if piece.len() >= PIECE {
                print(&piece);
                piece.clear();
            }
        }
        print(&piece);
        if self.lost != 0 {
            let message = format!(
                "trefoil: the output of {} of the {} printf calls of kernel {} was lost, because \
                 the others filled the buffer's {} KiB\n",
                self.lost,
                kept + u64::from(self.lost),
                self.shader.signature.name,
                self.records.len().div_ceil(1024)
            );
            _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
        }
    }
}
