//! The parts of the manual that are made from the code.

mod examples;

use agent_tui::agent;

use crate::support::config;

#[test]
fn the_table_of_agents_is_what_their_drivers_declare() {
    let mut table = "| Agent | Steer | Questions | Plan mode | Auto mode | Images | Subagent transcripts | Stop one | Deny rules see |\n\
                     |---|---|---|---|---|---|---|---|---|\n".to_owned();
    for agent in config("").agents.usable() {
        let can = agent::capabilities(agent);
        let abilities = [
            can.steer,
            can.questions,
            can.plan_mode,
            can.auto_mode,
            can.images,
            can.subagent_transcripts,
            can.stop_subagent,
        ];
        let cells = abilities
            .map(|has| if has { "yes" } else { "no" })
            .join(" | ");
        table += &format!(
            "| {} (`{}`) | {cells} | {} |\n",
            agent.title(),
            agent.name,
            can.oversight.description()
        );
    }
    assert!(
        include_str!("../../docs/agents.md").contains(&table),
        "docs/agents.md must hold:\n{table}"
    );
}
