//! A type for each kind of id, so that one cannot be passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn random() -> Self {
                Self(Uuid::new_v4().to_string())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

id!(TaskId);
id!(ProjectId);
id!(MessageId);
id!(
    /// Ours, never the agent's: agents number their requests from zero at every launch.
    RequestId
);
id!(
    /// A text or a tool call. The agent chooses it, so it is unique only among open items.
    ItemId
);
id!(SubagentId);
id!(CommentId);
id!(
    /// Git's name for a content, a tree or a commit.
    ObjectId
);
id!(RaceId);
