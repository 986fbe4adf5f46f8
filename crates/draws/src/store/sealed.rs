//! Values as bytes that end in their checksum.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Passes bytes on, and keeps their checksum and the first error, which `postcard` would not hand back.
struct Checksummed<W> {
    inner: W,
    hasher: crc32fast::Hasher,
    error: Option<io::Error>,
}

impl<W: Write> Write for Checksummed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        if self.error.is_none() {
            self.error = self.inner.write_all(bytes).err();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn write_with_checksum(inner: impl Write, value: &impl Serialize) -> io::Result<()> {
    let summed = BufWriter::with_capacity(1 << 16, Checksummed { inner, hasher: Default::default(), error: None });
    let summed = postcard::to_io(value, summed).map_err(io::Error::other)?;
    let Checksummed { mut inner, hasher, error } = summed.into_inner().map_err(|error| error.into_error())?;
    error.map_or_else(|| inner.write_all(&hasher.finalize().to_le_bytes()), Err)
}

/// The checksum of a value's stored form.
pub fn checksum(value: &impl Serialize) -> u32 {
    let summed = Checksummed { inner: io::sink(), hasher: Default::default(), error: None };
    let mut summed = BufWriter::new(summed);
    postcard::to_io(value, &mut summed).expect("a sink takes any bytes");
    summed.get_ref().hasher.clone().finalize()
}

/// A value as bytes, with a checksum.
pub fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_with_checksum(&mut bytes, value).expect("a vector takes any bytes");
    bytes
}

/// The value that [`seal`] made these bytes from, if it did.
pub fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (body, checksum) = bytes.split_last_chunk::<4>()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then(|| postcard::from_bytes(body).ok())?
}
