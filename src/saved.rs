//! The envelope around every saved model: magic bytes, what it holds, a version and a checksum.

use postcard::{de_flavors, ser_flavors};
use serde::{Serialize, de::DeserializeOwned};

use crate::Runner;
use crate::error::{Error, Result, ensure, make_room};

const MAGIC: &[u8] = b"\x89PREQ";
/// The bytes between looks at the runner.
const PIECE: usize = 1 << 20;

/// State that can be stored, and resumes exactly.
pub trait Saved: Serialize + DeserializeOwned {
    /// What the bytes hold, as error messages name it. Never changes.
    const NAME: &'static str;
    /// The layout's version. Raise it, and keep a reader for the old one, when a field changes.
    const VERSION: u32;

    /// Refuses restored state that breaks the type's invariants.
    fn validate(&self) -> Result<()>;

    /// The `body` of an older `version` in today's layout, or `None` if it has no reader.
    #[doc(hidden)]
    fn upgraded(_version: u32, _body: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// The state as bytes.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        self.save(&Runner::default())
    }

    /// Restores what [`Saved::to_bytes`] wrote, or fails with [`Error::Format`].
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::restore(bytes, &Runner::default())
    }

    /// [`Saved::to_bytes`], which `runner` can stop.
    fn save(&self, runner: &Runner) -> Result<Vec<u8>> {
        let (mut bytes, mut failure) = (MAGIC.to_vec(), None);
        let writer = Writer { bytes: &mut bytes, room: 0, runner, failure: &mut failure };
        postcard::serialize_with_flavor(&(Self::NAME, Self::VERSION, self), writer).map_err(
            |error| {
                failure.unwrap_or(Error::Format(format!("cannot save the {}: {error}", Self::NAME)))
            },
        )?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// [`Saved::from_bytes`], which `runner` can stop.
    fn restore(bytes: &[u8], runner: &Runner) -> Result<Self> {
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
        let upgraded = (version < Self::VERSION).then(|| Self::upgraded(version, body)).flatten();
        let (version, body) = upgraded.as_ref().map_or((version, body), |new| (Self::VERSION, new));
        let remedy = match version < Self::VERSION {
            true => "it was only for transport, so make it again",
            false => "upgrade prequential to open it",
        };
        ensure!(
            version == Self::VERSION,
            Format,
            "this {name} has format version {version}; {remedy}"
        );
        let reader = StoppableReader { rest: body, unwatched: 0, runner };
        let state = Self::deserialize(&mut postcard::Deserializer::from_flavor(reader));
        runner.advance(0)?;
        let state = state.map_err(|_| damaged())?;
        state.validate().map_err(|_| damaged())?;
        Ok(state)
    }
}

/// For `#[serde(with)]`: stores a field in its own envelope, so that its version can rise alone.
pub(crate) mod nested {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::Saved;

    pub fn serialize<S: Serializer>(field: &impl Saved, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&field.to_bytes().map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, T: Saved, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
        T::from_bytes(<&[u8]>::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// Whether a stored float is a count, and small enough to go on counting by halves.
pub(crate) fn is_count(value: f64) -> bool {
    (0.0..=(1u64 << 52) as f64).contains(&value) && value.fract() == 0.0
}

/// Grows only as memory allows, and looks at the runner each time that it has filled a piece.
struct Writer<'a, 'w> {
    bytes: &'a mut Vec<u8>,
    room: usize,
    runner: &'a Runner<'w>,
    failure: &'a mut Option<Error>,
}

impl Writer<'_, '_> {
    #[cold]
    fn make_room(&mut self, needed: usize) -> Result<()> {
        self.room = self.bytes.len().min(PIECE) + needed;
        make_room(
            self.bytes,
            self.room + size_of::<u32>(),
            "saving this needs more memory than is available",
        )?;
        self.runner.advance(0)
    }
}

impl ser_flavors::Flavor for Writer<'_, '_> {
    type Output = ();

    #[inline]
    fn try_extend(&mut self, data: &[u8]) -> postcard::Result<()> {
        if self.room < data.len()
            && let Err(failure) = self.make_room(data.len())
        {
            *self.failure = Some(failure);
            return Err(postcard::Error::SerializeBufferFull);
        }
        self.room -= data.len();
        self.bytes.extend_from_slice(data);
        Ok(())
    }

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Ends early when the runner stops.
struct StoppableReader<'a, 'w> {
    rest: &'a [u8],
    unwatched: usize,
    runner: &'a Runner<'w>,
}

impl<'a> de_flavors::Flavor<'a> for StoppableReader<'a, '_> {
    type Remainder = ();
    type Source = ();

    #[inline]
    fn try_take_n(&mut self, len: usize) -> postcard::Result<&'a [u8]> {
        const END: postcard::Error = postcard::Error::DeserializeUnexpectedEnd;
        let taken = self.rest.split_off(..len).ok_or(END)?;
        self.unwatched += len;
        if self.unwatched >= PIECE {
            self.unwatched = 0;
            self.runner.advance(0).or(Err(END))?;
        }
        Ok(taken)
    }

    #[inline]
    fn pop(&mut self) -> postcard::Result<u8> {
        self.try_take_n(1).map(|byte| byte[0])
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Saved for Vec<u32> {
        const NAME: &'static str = "list";
        const VERSION: u32 = 1;

        fn validate(&self) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn pieces_join_up_and_a_runner_stops_both_ways() {
        let list: Vec<u32> = (0..PIECE as u32).collect();
        let bytes = list.to_bytes().unwrap();
        let plain = postcard::to_extend(&("list", 1u32, &list), MAGIC.to_vec()).unwrap();
        assert!(
            bytes[..bytes.len() - 4] == plain && Vec::<u32>::from_bytes(&bytes).unwrap() == list
        );

        let runner = Runner::default().watched(|_, _| false);
        while runner.advance(0).is_ok() {}
        assert!(matches!(list.save(&runner), Err(Error::Interrupted)));
        assert!(matches!(Vec::<u32>::restore(&bytes, &runner), Err(Error::Interrupted)));
    }
}
