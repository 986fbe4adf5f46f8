use std::fs;

use super::*;

const WIDTH: usize = 5;

fn value(row: usize, column: usize) -> f64 {
    row as f64 * 1.25 - column as f64 / 7.0
}

fn push(log: &mut ChainLog, rows: std::ops::Range<usize>) {
    log.begin(b"a,b,c,\"d[1,1]\",e\n");
    for row in rows {
        log.push(&(0..WIDTH).map(|column| value(row, column)).collect::<Vec<_>>()).unwrap();
        log.push_trail([row as f64].into_iter()).unwrap();
    }
}

fn stored(rows: usize) -> (tempfile::TempDir, Folder) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(scratch.path(), false).unwrap();
    let mut log = ChainLog::in_folder(&folder, 1, WIDTH, 10);
    push(&mut log, 0..rows);
    log.checkpoint(Some(&folder), vec![7], false).unwrap();
    // More than a batch, so that some reach the file.
    push(&mut log, rows..rows + 2000);
    (scratch, folder)
}

#[test]
fn a_log_goes_on_from_its_checkpoint() {
    let (_scratch, folder) = stored(30);
    let mut log = ChainLog::open(&folder, 1, WIDTH).unwrap();
    assert_eq!((log.count(), log.state()), (30, Some(&[7][..])));
    log.rewind().unwrap();
    push(&mut log, 30..50);
    log.checkpoint(Some(&folder), vec![8], true).unwrap();

    let mut whole = ChainLog::in_memory(1, WIDTH);
    push(&mut whole, 0..50);
    let log = ChainLog::open(&folder, 1, WIDTH).unwrap();
    assert_eq!(log.rows().unwrap(), whole.rows().unwrap());
    let mut trail = [0.0; 50];
    log.trail().unwrap().read(&mut trail).unwrap();
    assert_eq!(trail, std::array::from_fn(|row| row as f64));
}

#[test]
fn columns_are_read_in_passes_from_every_third_row() {
    let (_scratch, folder) = stored(3000);
    let log = ChainLog::open(&folder, 1, WIDTH).unwrap();
    for passes in [&[&[0, 2][..], &[3], &[4]][..], &[&[1, 4]]] {
        let (mut reader, mut seen) = (ColumnReader::new(&log, 1000, 3), 0);
        for columns in passes {
            let check = |row, position: usize, x| {
                assert_eq!(x, value(3 * row, columns[position]));
                seen += 1;
            };
            reader.read(columns, check).unwrap();
        }
        assert_eq!(seen, 1000 * passes.concat().len());
    }
}

#[test]
fn a_changed_byte_in_any_file_is_found() {
    for name in ["chain-1.csv", "chain-1.bin", "chain-1.state"] {
        let (scratch, folder) = stored(30);
        let mut bytes = fs::read(scratch.path().join(name)).unwrap();
        bytes[9] ^= 1;
        fs::write(scratch.path().join(name), bytes).unwrap();
        let error = ChainLog::open(&folder, 1, WIDTH).unwrap_err().to_string();
        assert!(error.contains(&format!("{name} is damaged")), "{error}");
    }
}

#[test]
fn replacing_a_run_needs_its_lock_and_spares_other_files() {
    let (scratch, folder) = stored(3);
    let path = scratch.path();
    fs::write(path.join("chain-notes.csv"), "mine").unwrap();
    assert!(matches!(Folder::create(path, true), Err(StoreError::Locked(_))));
    drop(folder);
    assert!(matches!(Folder::create(path, false), Err(StoreError::Occupied(_))));
    Folder::create(path, true).unwrap();
    assert!(path.join("chain-notes.csv").exists() && !path.join("chain-1.csv").exists());
}

#[test]
fn checksums_tell_values_apart() {
    assert_ne!(checksum(&[1.0, 2.0]), checksum(&[2.0, 1.0]));
}
