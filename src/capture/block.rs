//! Blocks: a checked header, and a payload that is compressed if that makes it smaller.

pub(super) const HEADER_SIZE: usize = 20;
/// The most bytes that a block unpacks to.
pub(super) const MAX_SIZE: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockKind {
    Records = 1,
    Data = 2,
}

pub(super) fn encode(kind: BlockKind, bytes: &[u8]) -> Vec<u8> {
    let compressed = lz4_flex::block::compress(bytes);
    let payload = if compressed.len() < bytes.len() {
        &compressed
    } else {
        bytes
    };
    let fields = [
        kind as u32,
        payload.len() as u32,
        bytes.len() as u32,
        crc32fast::hash(payload),
    ];
    let mut block: Vec<u8> = fields.into_iter().flat_map(u32::to_le_bytes).collect();
    block.extend(crc32fast::hash(&block).to_le_bytes());
    block.extend_from_slice(payload);
    block
}

#[cfg(feature = "tool")]
pub(super) struct Header {
    pub kind: BlockKind,
    pub stored_size: usize,
    size: usize,
    checksum: u32,
}

#[cfg(feature = "tool")]
impl Header {
    pub fn decode(bytes: &[u8; HEADER_SIZE]) -> Result<Self, &'static str> {
        const WRONG: &str = "a block's header is wrong";
        let [kind, stored_size, size, checksum, header_checksum] =
            bytemuck::cast::<_, [u32; 5]>(*bytes).map(u32::from_le);
        let kind = [BlockKind::Records, BlockKind::Data]
            .into_iter()
            .find(|&known| known as u32 == kind)
            .ok_or(WRONG)?;
        let is_valid = header_checksum == crc32fast::hash(&bytes[..16])
            && stored_size <= size
            && size as usize <= MAX_SIZE;
        if !is_valid {
            return Err(WRONG);
        }
        Ok(Self {
            kind,
            stored_size: stored_size as usize,
            size: size as usize,
            checksum,
        })
    }

    pub fn verify(&self, payload: &[u8]) -> Result<(), &'static str> {
        (crc32fast::hash(payload) == self.checksum)
            .then_some(())
            .ok_or("a block's checksum is wrong")
    }

    pub fn unpack(&self, payload: Vec<u8>) -> Result<Vec<u8>, &'static str> {
        self.verify(&payload)?;
        if self.stored_size == self.size {
            return Ok(payload);
        }
        let bytes = lz4_flex::block::decompress(&payload, self.size)
            .ok()
            .filter(|bytes| bytes.len() == self.size);
        bytes.ok_or("a block does not decompress")
    }
}
