//! The tokens that the service knows, and what each allows.

use super::secrets::{Reloadable, SecretError, read_text};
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
pub struct Tokens(Reloadable<Vec<Token>>);

struct Token {
    secret: String,
    rights: Rights,
}

impl Tokens {
    /// None if the settings give no token.
    pub fn load(settings: TokenSettings) -> Result<Option<Self>, SecretError> {
        let TokenSettings { token, token_file, read_token, read_token_file } = &settings;
        match (token.is_some() || token_file.is_some(), read_token.is_some() || read_token_file.is_some()) {
            (false, false) => Ok(None),
            (false, true) => Err(SecretError::new("a read-only token alone", "set `token` or `token_file` as well")),
            (true, _) => {
                let files = token_file.iter().chain(read_token_file).cloned().collect();
                Ok(Some(Self(Reloadable::new(files, move || settings.read())?)))
            }
        }
    }

    pub(crate) fn rights(&self, given: &[u8]) -> Option<Rights> {
        let tokens = self.0.current();
        tokens.iter().filter(|token| given.ct_eq(token.secret.as_bytes()).into()).map(|token| token.rights).max()
    }

    pub(super) async fn watch_files(self) {
        self.0.watch_files().await;
    }
}

impl TokenSettings {
    fn read(&self) -> Result<Vec<Token>, SecretError> {
        let full = gather("`token`", self.token.as_ref(), self.token_file.as_deref())?;
        let reading = gather("`read_token`", self.read_token.as_ref(), self.read_token_file.as_deref())?;
        if full.is_empty() {
            return Err(SecretError::new("`token_file`", "it has no token"));
        }
        if reading.iter().any(|token| full.contains(token)) {
            return Err(SecretError::new("a read-only token", "it is also a full token; make them differ"));
        }
        let with = |rights| move |secret| Token { secret, rights };
        Ok(full.into_iter().map(with(Rights::Full)).chain(reading.into_iter().map(with(Rights::ReadOnly))).collect())
    }
}

/// The tokens in a file, one a line.
pub fn tokens_in(file: &Path) -> Result<Vec<String>, SecretError> {
    let text = read_text(file)?;
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    let token = |(line, number): (&str, usize)| checked(line, &format!("line {number} of {}", file.display()));
    lines.map(token).collect()
}

fn gather(setting: &str, token: Option<&String>, file: Option<&Path>) -> Result<Vec<String>, SecretError> {
    let mut tokens = file.map_or(Ok(Vec::new()), tokens_in)?;
    tokens.extend(token.map(|token| checked(token, setting)).transpose()?);
    Ok(tokens)
}

fn checked(token: &str, place: &str) -> Result<String, SecretError> {
    let is_sendable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    if is_sendable { Ok(token.into()) } else { Err(SecretError::new(place, FORM)) }
}
