//! Comparing what has been read with what the model holds.

use std::collections::BTreeMap;

use super::{Error, Result};
use crate::tool::fuzz::stream::commands::Layout;
use crate::tool::fuzz::stream::model::Reading;

/// How many bytes of a wrong result are shown.
const SHOWN: usize = 16;

/// What a read must leave in host memory.
pub enum Expected {
    Bytes {
        /// Names the read, to begin a sentence with.
        what: String,
        bytes: Vec<u8>,
        /// Where the box is in `bytes`.
        layout: Layout,
    },
    Log(BTreeMap<usize, Reading>),
}

impl Expected {
    pub fn compare(&self, actual: &[u8]) -> Result {
        match self {
            Self::Bytes { bytes, .. } if bytes == actual => Ok(()),
            Self::Bytes {
                what,
                bytes,
                layout,
            } => {
                let mut wrong = (0..bytes.len()).filter(|&at| bytes[at] != actual[at]);
                let first = wrong.next().unwrap_or(0);
                let place = match first.checked_sub(layout.offset) {
                    Some(at) if at < layout.strides[0] => format!("byte {at}"),
                    Some(at) => {
                        let [row, layer] = layout.strides;
                        let (x, y, z) = (at % row, at % layer / row, at / layer);
                        format!("byte {x} of row {y} of layer {z}")
                    }
                    None => "before its first byte".into(),
                };
                let shown = first..bytes.len().min(first + SHOWN);
                Err(Error::Wrong {
                    what: format!("{what} has {} wrong bytes, from {place}", wrong.count() + 1),
                    expected: format!("{:02x?}", &bytes[shown.clone()]),
                    actual: format!("{:02x?}", &actual[shown]),
                })
            }
            Self::Log(readings) => readings.iter().try_for_each(|(index, reading)| {
                let bits = bytemuck::pod_read_unaligned(&actual[16 * index..][..16]);
                let Some([actual, expected]) = reading.mismatch(bits) else {
                    return Ok(());
                };
                let Reading { object, at, .. } = reading;
                Err(Error::Wrong {
                    what: format!("a kernel read a wrong colour from image{object} at {at:?}"),
                    expected,
                    actual,
                })
            }),
        }
    }
}
