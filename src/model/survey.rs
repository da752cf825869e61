//! What a task has, set against what its next launch would be given.

use serde::Serialize;

use super::{Process, Standing, Supply, SupplyKind, Task};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Surveyed {
    #[serde(flatten)]
    pub supply: Supply,
    pub state: SupplyState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SupplyState {
    /// A skill that this task could have asked for.
    Available,
    Unused,
    /// The next launch gets it.
    Configured,
    /// The latest launch got it as it is now.
    Installed,
    /// The latest launch got it, and it has changed or gone since.
    Stale,
    /// A skill that cannot be read.
    Missing,
    Faulty,
    Unsupported,
    /// The agent's own, which we never change.
    External,
}

impl SupplyState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Available => "available",
            Self::Unused => "unused",
            Self::Configured => "configured",
            Self::Installed => "installed",
            Self::Stale => "stale",
            Self::Missing => "missing",
            Self::Faulty => "faulty",
            Self::Unsupported => "unsupported",
            Self::External => "external",
        }
    }
}

impl Surveyed {
    /// By kind. `next` is what a launch would be given now.
    pub fn all(task: Option<&Task>, next: &[Supply]) -> Vec<Self> {
        let given = task.map_or(&[][..], |task| &task.supplies);
        let is_same = |one: &Supply, other: &Supply| {
            (one.kind, &one.name, &one.origin) == (other.kind, &other.name, &other.origin)
        };
        let mut all = Vec::new();
        for supply in next {
            let mut earlier = given.iter().filter(|it| is_same(it, supply));
            all.push(
                match earlier.clone().find(|it| it.digest == supply.digest) {
                    Some(given) => Self::of(given, SupplyState::Installed),
                    None if earlier.any(|it| it.standing == Standing::Active) => {
                        Self::of(supply, SupplyState::Stale)
                    }
                    None => Self::of(supply, SupplyState::Configured),
                },
            );
        }
        if task.is_some_and(|task| task.process != Process::Absent) {
            let gone = given
                .iter()
                .filter(|it| !next.iter().any(|next| is_same(it, next)));
            all.extend(gone.map(|supply| Self::of(supply, SupplyState::Stale)));
        }
        for own in task
            .iter()
            .flat_map(|task| &task.capabilities.subagent_types)
        {
            let is_it =
                |it: &Self| it.supply.kind == SupplyKind::Subagent && it.supply.name == own.name;
            if !all.iter().any(is_it) {
                let supply = Supply::external(SupplyKind::Subagent, &own.name, &own.description);
                all.push(Self::of(&supply, SupplyState::External));
            }
        }
        all.sort_by_key(|it| it.supply.kind);
        all
    }

    fn of(supply: &Supply, if_active: SupplyState) -> Self {
        Self {
            state: match supply.standing {
                Standing::Active => if_active,
                Standing::Unused if supply.kind == SupplyKind::Skill => SupplyState::Available,
                Standing::Unused => SupplyState::Unused,
                Standing::Unsupported => SupplyState::Unsupported,
                Standing::Faulty if supply.kind == SupplyKind::Skill => SupplyState::Missing,
                Standing::Faulty => SupplyState::Faulty,
                Standing::External => SupplyState::External,
            },
            supply: supply.clone(),
        }
    }
}
