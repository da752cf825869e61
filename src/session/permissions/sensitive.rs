//! Files that only a rule or the user can open up.

use std::path::Path;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

const SECRETS: &str = "
    .env .env.* *.env .envrc .dev.vars *.tfvars *.tfstate *.tfstate.backup
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_rsa* id_dsa* id_ecdsa* id_ed25519*
    .ssh .gnupg .aws .azure .kube .docker/config.json .config/gcloud .config/gh kubeconfig
    .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .vault-token .*_history
    credentials .credentials* credentials.{json,toml,yml,yaml} auth.json service-account*.json
    .secrets secrets.{json,toml,yml,yaml}";

const SAMPLES: &str = ".env.example .env.sample .env.template .env.dist id_*.pub";

/// Whoever writes these decides what git, an agent or we run next.
const CONFIGURATION: &str = "
    .git .gitconfig .config/git .agent-tui.toml .config/agent-tui .local/share/agent-tui
    Library/*/agent-tui .agents .mcp.json AGENTS.md AGENTS.override.md
    .claude .claude.json CLAUDE.md CLAUDE.local.md .codex .gemini GEMINI.md .pi
    .opencode opencode.json opencode.jsonc .config/opencode .cursor .cursorrules
    .codebuddy CODEBUDDY.md .copilot .github/{hooks,agents,copilot,copilot-instructions.md}
    mcp.json AGENTS.local.md .husky .githooks .pre-commit-config.yaml lefthook.yml";

/// Whether a path within the workspace usually holds secrets.
pub(super) fn is_secret(path: &Path) -> bool {
    static SECRET: LazyLock<Names> = LazyLock::new(|| Names::new(SECRETS));
    static SAMPLE: LazyLock<Names> = LazyLock::new(|| Names::new(SAMPLES));
    SECRET.cover(path) && !SAMPLE.cover(path)
}

/// Whether a path within the workspace configures git, an agent or us.
pub(super) fn is_configuration(path: &Path) -> bool {
    static NAMES: LazyLock<Names> = LazyLock::new(|| Names::new(CONFIGURATION));
    NAMES.cover(path)
}

/// Files and directories of these names, at any depth and in any letter case.
struct Names(GlobSet);

impl Names {
    fn new(list: &str) -> Self {
        let globs = list.split_whitespace().flat_map(|name| {
            GlobBuilder::new(&format!("**/{}", name.to_lowercase()))
                .literal_separator(true)
                .build()
        });
        Self(GlobSet::new(globs).unwrap_or_default())
    }

    fn cover(&self, path: &Path) -> bool {
        let path = path.to_string_lossy().to_lowercase();
        let mut ancestors = Path::new(&path).ancestors();
        ancestors.any(|ancestor| self.0.is_match(ancestor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_compiles() {
        for list in [SECRETS, SAMPLES, CONFIGURATION] {
            assert_eq!(Names::new(list).0.len(), list.split_whitespace().count());
        }
    }
}
