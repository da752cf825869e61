//! Services in the side pane, and in one line where there is no room for it.

use agent_tui::model::*;
use agent_tui::tui::Update;

use super::window::Window;
use crate::support::keys::*;

fn serving() -> Window {
    let service = |name: &str, port, condition| Service {
        name: name.to_owned(),
        url: Some(format!("http://localhost:{port}")),
        output: name.into(),
        condition,
        ..Service::default()
    };
    let healthy = Condition {
        health: Health::Healthy,
        ..Condition::of(ServiceStatus::Running)
    };
    let services = vec![
        Service {
            owner: ServiceOwner::Project,
            ..service("api", 41877, Condition::of(ServiceStatus::Starting))
        },
        service(
            "mail",
            38011,
            Condition::failed("failed (exit status: 1)".to_owned()),
        ),
        Service {
            preview: true,
            ..service("web", 40213, healthy)
        },
    ];
    let mut window = Window::working();
    window
        .event(EventKind::Services { services })
        .press(CTRL_X)
        .press("a");
    for (file, text) in [
        ("mail", "Error: no such module\n"),
        (
            "web",
            "\x1b[32mready\x1b[0m in 212 ms\n\n\x1b[2JGET / 200\n",
        ),
    ] {
        window.update(Update::ServiceOutput(file.into(), text.to_owned()));
    }
    window
}

#[test]
fn services_are_rows_with_keys_of_their_own() {
    let mut window = serving();
    window.press("jj").snapshot("services");
    window.press("r");
    let (name, order) = (Some("web".to_owned()), ServiceOrder::Restart);
    assert_eq!(window.sent.last(), Some(&Command::Service { name, order }));
    window
        .press(ESC)
        .shows("✗ mail failed  ● web http://localhost:40213")
        .picture("services_beside");
}
