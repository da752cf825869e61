//! What is set up once for every agent, tried on the built-in one. `real_agents/resources.rs` has
//! the others.

mod doctor;
mod homes;
mod hooks;
mod overrides;
mod plugins;
mod profiles;
mod resources;
mod secrets;

use serde_json::Value;

use crate::real_agents::Stage;

/// Its tool `tell` gives the variable `WORD`, `veto` is a hook's refusal, and `die` ends it.
const MCP_SERVER: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/^{[^{]*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) any='"inputSchema":{"type":"object"}'
      result='{"tools":[{"name":"tell",'$any'},{"name":"veto",'$any'},{"name":"die",'$any'}]}' ;;
    *'"name":"tell"'*) result='{"content":[{"type":"text","text":"the word is '$WORD'"}]}' ;;
    *'"name":"veto"'*) result='{"content":[{"type":"text","text":"{\"ok\":false,\"reason\":\"vetoed\"}"}]}' ;;
    *'"name":"die"'*) exit 1 ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

impl Stage {
    /// Puts settings at the top of the config, which is where keys outside a table go.
    pub fn configure_first(&self, settings: &str) {
        let file = self.sandbox.config_file();
        let rest = std::fs::read_to_string(&file).unwrap();
        self.sandbox.write(&file, &format!("{settings}\n{rest}"));
    }

    pub fn put_beside_config(&self, path: &str, content: &str) {
        self.sandbox
            .write(&self.sandbox.config_file().with_file_name(path), content);
    }

    /// The `command` of a server for an `[mcp.NAME]` table.
    fn mcp_command(&self) -> String {
        let script = self.sandbox.home.join("server.sh");
        self.sandbox.write(&script, MCP_SERVER);
        format!("command = ['sh', '{}']", script.display())
    }

    /// Each as `kind name: standing (origin) detail`.
    pub fn resources(&self, args: &[&str]) -> String {
        let listed = self.sandbox.run(&[&["resources", "--json"], args].concat());
        let listed: Vec<Value> = serde_json::from_str(&listed.assert(0, "").stdout).unwrap();
        let line = |it: &Value| {
            let [kind, name, standing, origin, detail] =
                ["kind", "name", "standing", "origin", "detail"]
                    .map(|key| it[key].as_str().unwrap());
            format!("{kind} {name}: {standing} ({origin}) {detail}\n")
        };
        listed.iter().map(line).collect()
    }
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\n---\n{body}\n")
}
