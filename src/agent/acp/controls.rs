//! Keeps the agent in one of two states, asking or planning, whatever else it or the user tries.

use serde_json::{Value, json};

use crate::agent::json::Lenient;
use crate::model::Mode;

pub(super) const SET_OPTION: &str = "session/set_config_option";
/// A change can cross an update from before it, so one try is not enough.
const TRIES: u8 = 4;

pub(super) struct Controls {
    modes: Option<Modes>,
    wants_plan: bool,
    guarded: Vec<Guarded>,
    is_changing: bool,
    tries: u8,
}

struct Modes {
    /// The config option that sets them, for an agent without `session/set_mode`.
    option: Option<Value>,
    asking: String,
    plan: Option<String>,
    current: String,
}

/// An option that can switch asking off.
struct Guarded {
    id: &'static str,
    safe_value: &'static str,
    is_offered: bool,
    is_safe: bool,
}

/// What the agent did to its mode by itself.
pub(super) enum Drift {
    Into(Mode),
    /// Into one of its own, from which it is brought back.
    Astray,
}

impl Controls {
    pub fn new(mode: Mode, asking_options: &[(&'static str, &'static str)]) -> Self {
        let guard = |&(id, safe_value)| Guarded {
            id,
            safe_value,
            is_offered: false,
            is_safe: true,
        };
        Self {
            modes: None,
            wants_plan: mode == Mode::Plan,
            guarded: asking_options.iter().map(guard).collect(),
            is_changing: false,
            tries: 0,
        }
    }

    pub fn open(&mut self, opened: &Value) {
        self.modes = Modes::offered_by(opened);
        self.read_guarded(opened);
    }

    pub fn can_plan(&self) -> bool {
        self.modes
            .as_ref()
            .is_some_and(|modes| modes.plan.is_some())
    }

    pub fn wants_plan(&self) -> bool {
        self.wants_plan
    }

    pub fn is_changing(&self) -> bool {
        self.is_changing
    }

    pub fn choose(&mut self, mode: Mode) {
        self.wants_plan = mode == Mode::Plan;
        self.tries = 0;
    }

    /// Has the guarded options set again, after something that may have changed them unannounced.
    pub fn distrust(&mut self) {
        for option in &mut self.guarded {
            option.is_safe = !option.is_offered;
        }
    }

    /// The request that comes next, if the agent is not as it should be.
    pub fn next_change(&mut self) -> Result<Option<(&'static str, Value)>, &'static str> {
        if self.wants_plan && !self.can_plan() {
            return Err("It has no plan mode.");
        }
        let wants_plan = self.wants_plan;
        let mode = self
            .modes
            .as_mut()
            .and_then(|modes| modes.enter(wants_plan));
        let change = mode.or_else(|| {
            let option = self.guarded.iter_mut().find(|option| !option.is_safe)?;
            option.is_safe = true;
            Some((SET_OPTION, setting(&option.id.into(), option.safe_value)))
        });
        self.is_changing = change.is_some();
        self.tries = if self.is_changing { self.tries + 1 } else { 0 };
        match self.tries {
            ..=TRIES => Ok(change),
            _ => Err("It keeps changing its mode back."),
        }
    }

    pub fn on_changed(&mut self, result: &Value) {
        self.on_options(result);
        self.is_changing = false;
    }

    pub fn on_options(&mut self, update: &Value) -> Option<Drift> {
        self.read_guarded(update);
        self.on_mode(option(update, "mode")?["currentValue"].some_text()?)
    }

    pub fn on_mode(&mut self, id: &str) -> Option<Drift> {
        let modes = self.modes.as_mut().filter(|modes| modes.current != id)?;
        id.clone_into(&mut modes.current);
        let is_plan = modes.plan.as_deref() == Some(id);
        if self.is_changing {
            None
        } else if !is_plan && id != modes.asking {
            Some(Drift::Astray)
        } else if std::mem::replace(&mut self.wants_plan, is_plan) == is_plan {
            None
        } else {
            Some(Drift::Into(if is_plan { Mode::Plan } else { Mode::Safe }))
        }
    }

    fn read_guarded(&mut self, holder: &Value) {
        for option in holder["configOptions"].list() {
            for guarded in self.guarded.iter_mut().filter(|g| option["id"] == g.id) {
                guarded.is_offered = true;
                guarded.is_safe = option["currentValue"] == guarded.safe_value;
            }
        }
    }
}

impl Modes {
    fn offered_by(opened: &Value) -> Option<Self> {
        let modes = &opened["modes"];
        let (ids, current, option) = match modes["currentModeId"].some_text() {
            Some(current) => {
                let listed = modes["availableModes"].list().iter();
                let ids = listed.map(|mode| mode["id"].text().to_owned()).collect();
                (ids, current, None)
            }
            None => {
                let option = option(opened, "mode")?;
                let current = option["currentValue"].some_text()?;
                (values(option), current, Some(option["id"].clone()))
            }
        };
        // An id can be a URL that ends in the name.
        let named = |name| ids.iter().find(|id| id.rsplit('#').next() == Some(name));
        let plan = named("plan").cloned();
        let usual = named("default").or(named("agent")).map(String::as_str);
        let mut candidates = usual
            .into_iter()
            .chain([current])
            .chain(ids.iter().map(String::as_str));
        let asking = candidates.find(|&id| Some(id) != plan.as_deref())?;
        Some(Self {
            option,
            asking: asking.to_owned(),
            plan,
            current: current.to_owned(),
        })
    }

    fn enter(&mut self, wants_plan: bool) -> Option<(&'static str, Value)> {
        let plan = self.plan.as_ref().filter(|_| wants_plan);
        let wanted = plan.unwrap_or(&self.asking);
        if self.current == *wanted {
            return None;
        }
        wanted.clone_into(&mut self.current);
        Some(match &self.option {
            Some(id) => (SET_OPTION, setting(id, wanted)),
            None => ("session/set_mode", json!({"modeId": wanted})),
        })
    }
}

/// The config option of this category.
pub(super) fn option<'a>(holder: &'a Value, category: &str) -> Option<&'a Value> {
    let mut options = holder["configOptions"].list().iter();
    options.find(|option| option["category"] == category)
}

/// What an option can be set to, out of the groups that they may come in.
pub(super) fn choices(option: &Value) -> Vec<&Value> {
    let entries = option["options"].list().iter();
    entries
        .flat_map(|entry| match entry["options"].as_array() {
            Some(group) => group,
            None => std::slice::from_ref(entry),
        })
        .collect()
}

pub(super) fn values(option: &Value) -> Vec<String> {
    let value = |choice: &Value| choice["value"].some_text().map(str::to_owned);
    choices(option).into_iter().filter_map(value).collect()
}

pub(super) fn setting(option_id: &Value, value: &str) -> Value {
    json!({"configId": option_id, "value": value})
}
