//! What is written is read back, and a changed file gives an error or a part of the same.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use proptest::prelude::*;

use super::*;

/// Each becomes a `Write` of that many bytes. Few kinds of contents make for repeats.
fn chunks() -> impl Strategy<Value = Vec<Vec<u8>>> {
    let chunk = (0..3u8, prop_oneof![0..200usize, Just(5000)])
        .prop_map(|(kind, len)| (0..len).map(|n| (n % 7) as u8 * kind).collect());
    prop::collection::vec(chunk, 0..40)
}

fn write(chunks: &[Vec<u8>], journal: usize, ends: bool) -> File {
    let file = tempfile::tempfile().unwrap();
    let mut writer = Writer::new(file.try_clone().unwrap(), journal).unwrap();
    for chunk in chunks {
        let transfer = HostTransfer {
            at: Corner::start_of(1, 0),
            extent: [chunk.len() as u64, 1, 1],
            host_strides: [0; 2],
            data: writer.chunked(chunk).unwrap(),
        };
        writer.record(&Record::Write(transfer)).unwrap();
    }
    if ends {
        writer.record(&Record::End).unwrap();
    }
    file
}

fn read(file: File) -> io::Result<(Vec<Vec<u8>>, Ending)> {
    let mut reader = Reader::new(file)?;
    let mut chunks = Vec::new();
    while let Some(record) = reader.next()? {
        if let Record::Write(transfer) = record {
            chunks.push(reader.contents(&transfer)?);
        }
    }
    Ok((chunks, reader.ending()))
}

#[test]
fn repeats_are_stored_once_and_compressed() {
    let file = write(&vec![vec![7; CHUNK]; 100], 0, true);
    assert!(file.metadata().unwrap().len() < 8000);
}

#[test]
fn one_transfer_has_as_many_chunks_as_it_needs() {
    let long = vec![Vec::from_iter((0..CHUNK * 5 / 2).map(|n| (n % 251) as u8))];
    assert!(read(write(&long, 64, true)).unwrap() == (long, Ending::Complete));
}

#[test]
fn a_crash_between_a_block_and_emptying_the_journal_repeats_nothing() {
    let chunks = [vec![1; 10], vec![2; 100]];
    let before = write(&chunks[..1], 64, false);
    let after = write(&chunks, 64, false);
    let mut head = [0; HEADER_SIZE + 64];
    before.read_exact_at(&mut head, 0).unwrap();
    after.write_all_at(&head, 0).unwrap();
    assert_eq!(read(after).unwrap(), (chunks.into(), Ending::Interrupted));
}

proptest! {
    #![proptest_config(crate::base::seeded::seeded())]

    #[test]
    fn every_record_is_there_at_every_moment(
        chunks in chunks(),
        journal in 0..600usize,
        ends: bool,
    ) {
        let ending = if ends { Ending::Complete } else { Ending::Interrupted };
        prop_assert_eq!(read(write(&chunks, journal, ends)).unwrap(), (chunks, ending));
    }

    #[test]
    fn a_file_cut_anywhere_gives_its_first_records(
        chunks in chunks(),
        journal in 0..600usize,
        cut: prop::sample::Index,
    ) {
        let file = write(&chunks, journal, true);
        let len = cut.index(file.metadata().unwrap().len() as usize);
        file.set_len(len as u64).unwrap();
        match read(file) {
            Ok((read, ending)) => {
                prop_assert!(chunks.starts_with(&read));
                prop_assert_eq!(ending, Ending::Truncated);
            }
            Err(_) => prop_assert!(len < HEADER_SIZE + journal),
        }
    }

    #[test]
    fn a_flipped_bit_never_gives_other_records(
        chunks in chunks(),
        journal in 0..600usize,
        bit: prop::sample::Index,
    ) {
        let file = write(&chunks, journal, true);
        let bit = bit.index(file.metadata().unwrap().len() as usize * 8) as u64;
        let mut byte = [0];
        file.read_exact_at(&mut byte, bit / 8).unwrap();
        byte[0] ^= 1 << (bit % 8);
        file.write_all_at(&byte, bit / 8).unwrap();
        match read(file) {
            Ok((read, Ending::Complete)) => prop_assert_eq!(read, chunks),
            Ok((read, ending)) => {
                prop_assert!(chunks.starts_with(&read));
                prop_assert_eq!(ending, Ending::Truncated);
            }
            Err(error) => prop_assert_eq!(error.kind(), io::ErrorKind::InvalidData),
        }
    }

    #[test]
    fn any_bytes_with_a_right_checksum_are_read_or_refused(
        payload in prop::collection::vec(prop_oneof![0..14u8, any::<u8>()], 0..200),
    ) {
        let file = write(&[], 0, false);
        let block = block::encode(block::BlockKind::Records, &payload);
        file.write_all_at(&block, HEADER_SIZE as u64).unwrap();
        match read(file) {
            Ok((chunks, _)) => prop_assert!(chunks.len() <= payload.len()),
            Err(error) => prop_assert_eq!(error.kind(), io::ErrorKind::InvalidData),
        }
    }
}
