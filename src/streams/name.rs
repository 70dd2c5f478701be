//! The name of a stream.

use compact_str::CompactString;
use std::fmt;
use std::str::FromStr;

/// A name that matches `[A-Za-z0-9_][A-Za-z0-9_.:-]{0,127}`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamName(CompactString);

/// Text that is not a [`StreamName`].
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a stream's name has 1 to 128 ASCII letters, digits and `_.:-`, and begins with a letter, a digit or `_`")]
pub struct InvalidName;

impl StreamName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for StreamName {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let may_begin = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let may_follow = |byte: &u8| may_begin(byte) || b".:-".contains(byte);
        match text.as_bytes() {
            [first, rest @ ..] if may_begin(first) && rest.len() < 128 && rest.iter().all(may_follow) => {
                Ok(Self(text.into()))
            }
            _ => Err(InvalidName),
        }
    }
}

impl fmt::Display for StreamName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
