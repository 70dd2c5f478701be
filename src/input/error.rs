//! Why input is refused, and where.

use super::MAX_RECORDS;

/// Why input was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    /// A record cannot be read.
    #[error("line {line}{}: {reason}", field.as_ref().map(|field| format!(", field `{field}`")).unwrap_or_default())]
    Invalid {
        /// Counted from 1.
        line: usize,
        /// The field at fault, if it is one field.
        field: Option<String>,
        /// What is wrong, and how to mend it.
        reason: String,
    },
    /// There are no records.
    #[error(r#"there are no records; send {{"predicate": "loc+", "args": ["Ed"]}}, {{"on": ["touch"]}} or (loc+ Ed)"#)]
    Empty,
    /// There are more than [`MAX_RECORDS`].
    #[error("there are more than {MAX_RECORDS} records; split them over several requests")]
    TooMany,
}

/// What is wrong with a record whose line is not at hand.
#[derive(Debug)]
pub(super) struct Fault {
    field: Option<String>,
    reason: String,
}

impl InputError {
    pub(super) fn at(text: &str, offset: usize, field: Option<&str>, reason: impl Into<String>) -> Self {
        Self::Invalid { line: line_at(text, offset), field: field.map(str::to_owned), reason: reason.into() }
    }

    pub(super) fn on(line: usize, reason: impl ToString) -> Self {
        Fault::of_row(reason).on(line)
    }

    /// The same error in a text that has so many more lines before it.
    pub(super) fn below(mut self, lines: usize) -> Self {
        if let Self::Invalid { line, .. } = &mut self {
            *line += lines;
        }
        self
    }
}

impl Fault {
    pub(super) fn new(field: impl AsRef<str>, reason: impl ToString) -> Self {
        Self { field: Some(brief(field.as_ref())), reason: reason.to_string() }
    }

    pub(super) fn of_row(reason: impl ToString) -> Self {
        Self { field: None, reason: reason.to_string() }
    }

    pub(super) fn on(self, line: usize) -> InputError {
        InputError::Invalid { line, field: self.field, reason: self.reason }
    }
}

impl From<InputError> for Fault {
    fn from(error: InputError) -> Self {
        match error {
            InputError::Invalid { field, reason, .. } => Self { field, reason },
            error => Self::of_row(error),
        }
    }
}

/// Messages quote the input, which may be huge.
pub(super) fn brief(text: &str) -> String {
    text.chars().take(300).collect()
}

pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}
