//! The tokens that the service knows, and what each allows.

use super::secrets::{Renewed, Unusable, read_text};
use std::path::{Path, PathBuf};
use subtle::ConstantTimeEq;

const FORM: &str = "a token must be printable ASCII with no spaces, and not empty";

/// What a caller may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rights {
    ReadOnly,
    Full,
}

/// The settings that give tokens. All that they give are valid at once.
#[derive(Default)]
pub struct TokenSettings {
    /// A token that allows everything.
    pub token: Option<String>,
    /// A file of such tokens, one a line.
    pub token_file: Option<PathBuf>,
    /// A token that allows only what changes nothing.
    pub read_token: Option<String>,
    /// A file of such tokens, one a line.
    pub read_token_file: Option<PathBuf>,
}

/// The tokens in force.
#[derive(Clone, Debug)]
pub struct Tokens(Renewed<Vec<(String, Rights)>>);

impl Tokens {
    /// None if the settings give no token.
    pub fn load(settings: TokenSettings) -> Result<Option<Self>, Unusable> {
        let TokenSettings { token, token_file, read_token, read_token_file } = &settings;
        match (token.is_some() || token_file.is_some(), read_token.is_some() || read_token_file.is_some()) {
            (false, false) => Ok(None),
            (false, true) => Err(Unusable::new("a read-only token alone", "set `token` or `token_file` as well")),
            (true, _) => {
                let files = token_file.iter().chain(read_token_file).cloned().collect();
                Ok(Some(Self(Renewed::new(files, move || settings.read())?)))
            }
        }
    }

    pub(crate) fn rights(&self, given: &[u8]) -> Option<Rights> {
        let tokens = self.0.current();
        tokens.iter().filter(|(token, _)| given.ct_eq(token.as_bytes()).into()).map(|(_, rights)| *rights).max()
    }

    pub(super) async fn follow(self) {
        self.0.follow().await;
    }
}

impl TokenSettings {
    fn read(&self) -> Result<Vec<(String, Rights)>, Unusable> {
        let full = gather("`token`", self.token.as_ref(), self.token_file.as_deref())?;
        let reading = gather("`read_token`", self.read_token.as_ref(), self.read_token_file.as_deref())?;
        if full.is_empty() {
            return Err(Unusable::new("`token_file`", "it has no token"));
        }
        if reading.iter().any(|token| full.contains(token)) {
            return Err(Unusable::new("a read-only token", "it is also a full token; make them differ"));
        }
        let with = |rights| move |token| (token, rights);
        Ok(full.into_iter().map(with(Rights::Full)).chain(reading.into_iter().map(with(Rights::ReadOnly))).collect())
    }
}

/// The tokens in a file, one a line.
pub fn tokens_in(file: &Path) -> Result<Vec<String>, Unusable> {
    let text = read_text(file)?;
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    let token = |(line, number): (&str, usize)| checked(line, &format!("line {number} of {}", file.display()));
    lines.map(token).collect()
}

fn gather(setting: &str, token: Option<&String>, file: Option<&Path>) -> Result<Vec<String>, Unusable> {
    let mut tokens = file.map_or(Ok(Vec::new()), tokens_in)?;
    tokens.extend(token.map(|token| checked(token, setting)).transpose()?);
    Ok(tokens)
}

fn checked(token: &str, place: &str) -> Result<String, Unusable> {
    let is_sendable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    if is_sendable { Ok(token.into()) } else { Err(Unusable::new(place, FORM)) }
}
