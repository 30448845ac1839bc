//! Program binaries: SPIR-V in a checked envelope, so that they outlive any one build of Trefoil or
//! Mesa. `docs/reference/file-formats.md` gives the format.

use crate::base::{bail, ensure, Result};
use crate::pipe::Spirv;

const MAGIC: &[u8; 8] = b"TREFOIL\0";
const VERSION: u32 = 1;
const HEADER_SIZE: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryKind {
    Object = 1,
    Library = 2,
    Executable = 4,
}

#[derive(Clone)]
pub(crate) struct Binary {
    pub kind: BinaryKind,
    pub spirv: Spirv,
}

impl Binary {
    pub fn encode(&self, address_bits: u32) -> Vec<u8> {
        let words = self.spirv.words();
        let header = [VERSION, self.kind as u32, address_bits, words.len() as u32];
        let mut bytes = MAGIC.to_vec();
        bytes.extend(
            header
                .iter()
                .chain(words)
                .flat_map(|word| word.to_le_bytes()),
        );
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8], device_address_bits: u32) -> Result<Self> {
        let word = |at: usize| u32::from_le_bytes(bytemuck::pod_read_unaligned(&bytes[at..at + 4]));
        ensure!(
            bytes.starts_with(MAGIC) && bytes.len() >= HEADER_SIZE,
            InvalidBinary,
            "this is not a Trefoil binary"
        );
        let [version, kind, address_bits, words] = [8, 12, 16, 20].map(word);
        ensure!(
            version == VERSION,
            InvalidBinary,
            "the binary has format version {version}, and this release reads {VERSION}"
        );
        let size = bytes.len();
        let expected = HEADER_SIZE as u64 + u64::from(words) * 4 + 4;
        ensure!(
            size as u64 == expected,
            InvalidBinary,
            "the binary has {size} bytes of {expected}"
        );
        ensure!(
            crc32fast::hash(&bytes[..size - 4]) == word(size - 4),
            InvalidBinary,
            "the binary's checksum is wrong"
        );

        ensure!(
            address_bits == device_address_bits,
            InvalidBinary,
            "the binary has {address_bits}-bit addresses, and the device has {device_address_bits}"
        );
        let kinds = [
            BinaryKind::Object,
            BinaryKind::Library,
            BinaryKind::Executable,
        ];
        let Some(kind) = kinds.into_iter().find(|&known| known as u32 == kind) else {
            bail!(InvalidBinary, "the binary is of unknown type {kind}");
        };
        match Spirv::from_bytes(&bytes[HEADER_SIZE..size - 4]) {
            Ok(spirv) => Ok(Self { kind, spirv }),
            Err(reason) => bail!(InvalidBinary, "{reason}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::base::ErrorKind;

    fn binaries() -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(any::<u32>(), 4..20).prop_map(|words| {
            Binary {
                kind: BinaryKind::Library,
                spirv: Spirv::new(&[&[0x0723_0203], &words[..]].concat()),
            }
            .encode(64)
        })
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn any_change_is_refused(mut bytes in binaries(), at: Index, by in 1..=255u8) {
            prop_assert_eq!(&Binary::decode(&bytes, 64).unwrap().encode(64), &bytes);
            let at = at.index(bytes.len());
            prop_assert!(Binary::decode(&bytes[..at], 64).is_err());
            bytes[at] ^= by;
            let error = Binary::decode(&bytes, 64).err().map(|error| error.kind());
            prop_assert_eq!(error, Some(ErrorKind::InvalidBinary));
        }

        #[test]
        fn with_a_right_checksum_a_change_is_refused_or_read_exactly(
            mut bytes in binaries(),
            at: Index,
            by: u8,
        ) {
            let end = bytes.len() - 4;
            bytes[at.index(end)] ^= by;
            let checksum = crc32fast::hash(&bytes[..end]);
            bytes[end..].copy_from_slice(&checksum.to_le_bytes());
            if let Ok(binary) = Binary::decode(&bytes, 64) {
                prop_assert_eq!(binary.encode(64), bytes);
            }
        }
    }
}
