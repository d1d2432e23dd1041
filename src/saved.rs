//! The envelope around every saved model: magic bytes, what it holds, a version and a checksum.

use serde::{Serialize, de::DeserializeOwned};

use crate::error::{Error, Result, ensure};

const MAGIC: &[u8] = b"\x89PREQ";

/// State that can be stored, and resumes exactly.
pub trait Saved: Serialize + DeserializeOwned {
    /// What the bytes hold, as error messages name it. Never changes.
    const NAME: &'static str;
    /// The layout's version. Raise it, and keep a reader for the old one, when a field changes.
    const VERSION: u32;

    /// Refuses restored state that breaks the type's invariants.
    fn validate(&self) -> Result<()>;

    /// The state as bytes.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = postcard::to_extend(&(Self::NAME, Self::VERSION, self), MAGIC.to_vec())
            .map_err(|error| Error::Format(format!("cannot save the {}: {error}", Self::NAME)))?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Restores what [`Saved::to_bytes`] wrote, or fails with [`Error::Format`].
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let name = Self::NAME;
        let damaged = || Error::Format(format!("the saved {name} is truncated or altered"));
        ensure!(bytes.starts_with(MAGIC), Format, "this is not a {name} saved by prequential");
        let body = match bytes.split_last_chunk() {
            Some((body, sum)) if crc32fast::hash(body).to_le_bytes() == *sum => body,
            _ => return Err(damaged()),
        };
        let body = body.strip_prefix(MAGIC).ok_or_else(damaged)?;
        let ((found, version), body): ((&str, u32), _) =
            postcard::take_from_bytes(body).map_err(|_| damaged())?;
        ensure!(found == name, Format, "this is a saved {found}, not a {name}");
        ensure!(
            version == Self::VERSION,
            Format,
            "this {name} has format version {version}; upgrade prequential to open it"
        );
        let state: Self = postcard::from_bytes(body).map_err(|_| damaged())?;
        state.validate().map_err(|_| damaged())?;
        Ok(state)
    }
}
