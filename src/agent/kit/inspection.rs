//! An outfit summed up by kind of resource.

use serde::Serialize;

use super::Outfit;
use crate::model::{Standing, Supply, SupplyKind};

#[derive(Debug, Serialize)]
pub struct Inspection {
    pub kind: SupplyKind,
    /// `full`, `partial` or `none`: how much of what is declared the agent can take.
    pub support: &'static str,
    /// By which means those in use reach it.
    pub delivery: Vec<String>,
    pub managed: Vec<String>,
    /// The agent's own.
    pub external: Vec<String>,
    /// Changes when any that is in use does.
    pub fingerprint: String,
    /// What this agent cannot take.
    pub warnings: Vec<String>,
    /// What no agent could.
    pub errors: Vec<String>,
}

impl Outfit {
    /// Only the kinds of which there are any.
    pub fn inspect(&self) -> Vec<Inspection> {
        let supplies = self.supplies_and_its_own();
        let kinds = supplies.chunk_by(|one, next| one.kind == next.kind);
        kinds.map(Inspection::of).collect()
    }
}

impl Inspection {
    fn of(supplies: &[Supply]) -> Self {
        let with = |standing| supplies.iter().filter(move |it| it.standing == standing);
        let names = |standing| with(standing).map(|it| it.name.clone()).collect::<Vec<_>>();
        let complaints = |standing| {
            with(standing)
                .filter_map(Supply::complaint)
                .collect::<Vec<_>>()
        };
        let mut delivery: Vec<_> = with(Standing::Active).map(|it| it.detail.clone()).collect();
        delivery.sort();
        delivery.dedup();
        let (managed, warnings) = (names(Standing::Active), complaints(Standing::Unsupported));
        let digests = with(Standing::Active).map(|it| (&it.name, &it.digest));
        Self {
            kind: supplies[0].kind,
            support: match (warnings.is_empty(), managed.is_empty()) {
                (true, _) => "full",
                (false, false) => "partial",
                (false, true) => "none",
            },
            delivery,
            managed,
            external: names(Standing::External),
            fingerprint: super::outfit::digest(&digests.collect::<Vec<_>>()),
            warnings,
            errors: complaints(Standing::Faulty),
        }
    }
}
