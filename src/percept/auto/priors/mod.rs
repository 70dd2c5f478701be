//! The weights that a stream starts from. They are fitted on made-up logs, so that they say only what holds of logs in
//! general. After changing the evidence, run `UPDATE_PRIORS=1 cargo test --lib priors`.

#[cfg(test)]
mod fitting;
#[cfg(test)]
mod logs;

/// How many weights each member of a family has: a flag one for each of its cases, and a source four for each level of
/// trust.
pub const WEIGHTS: usize = 32;

/// Every count table starts with these hundredths, at each level of trust. Fitted ones were surer than real logs bear
/// out.
const COUNT_TABLE: [i16; 4] = [30, 10, 10, 0];

/// The weights of each member by its name, in hundredths and without trailing zeros.
pub type Priors = [(&'static str, &'static [i16])];

pub const PREDICATES: &Priors = &include!("predicates.txt");
pub const ARGUMENTS: &Priors = &include!("arguments.txt");

#[derive(Clone, Copy, PartialEq)]
pub enum Prior {
    CountTable,
    Fitted(&'static [i16]),
}

impl Prior {
    /// A member that has not been fitted yet starts from zero.
    pub fn find(priors: &Priors, name: &str) -> Self {
        Self::Fitted(priors.iter().find(|(other, _)| *other == name).map_or(&[], |(_, hundredths)| hundredths))
    }

    pub fn weights(self) -> [f32; WEIGHTS] {
        std::array::from_fn(|at| {
            let hundredths = match self {
                Self::CountTable => COUNT_TABLE[at % COUNT_TABLE.len()],
                Self::Fitted(hundredths) => hundredths.get(at).copied().unwrap_or(0),
            };
            f32::from(hundredths) / 100.0
        })
    }
}
