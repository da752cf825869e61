//! The task's rules under random orders of commands, reports and crashes.

use std::collections::{HashMap, VecDeque};

use agent_tui::agent::{Instruction, Receipt, Report};
use agent_tui::model::*;
use agent_tui::session::{Effect, Machine};
use jiff::Timestamp;
use proptest::prelude::*;

use crate::support::{created, seeded};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

#[derive(Clone, Copy, Debug)]
enum Move {
    Submit(Submit),
    Answer,
    DenyWithReason,
    Cancel,
    Close,
    ResumeQueue,
    Unqueue,
    SendLastNow,
    PromoteLast,
    ClearQueue,
    SetStage(Stage),
    StartFresh,
    SetModel,
    ContinueAtReset,
    Overrun,
    AgentRunsOut,
    AgentSpawns,
    Yolo,
    GraceExpires,
    Crash,
    AgentReady,
    AgentReads,
    AgentReturns,
    AgentAsks,
    AgentFinishes,
    AgentFails,
    AgentDies,
    AgentGone,
}

/// The machine, with as much of an agent as it takes to keep that side's promises.
struct World {
    machine: Machine,
    log: Vec<Event>,
    unread: VecDeque<MessageId>,
    read: Vec<MessageId>,
    submitted: Vec<MessageId>,
}

impl World {
    fn new() -> Self {
        let first = created(&"id".into(), "task", "agent", "/project", NOW);
        Self {
            machine: Self::take_over(Task::begun_by(&first).unwrap()),
            log: vec![first],
            unread: VecDeque::new(),
            read: Vec::new(),
            submitted: Vec::new(),
        }
    }

    fn take_over(task: Task) -> Machine {
        Machine::new(task, Some(Protocol::Acp), NOW)
    }

    fn task(&self) -> &Task {
        self.machine.task()
    }

    fn command(&mut self, command: Command) {
        let before = self.task().clone();
        if self.machine.on_command(command).is_err() {
            assert_eq!(*self.task(), before, "a refusal changes nothing");
        }
    }

    fn play(&mut self, moves: &[Move]) -> &mut Self {
        for &step in moves {
            self.make(step);
            let (events, effects) = self.machine.take();
            self.log.extend(events);
            for effect in effects {
                match effect {
                    Effect::Instruct(
                        Instruction::Prompt { message, .. } | Instruction::Steer(message),
                    ) => {
                        self.unread.push_back(message.id);
                    }
                    Effect::Launch => self.unread.clear(),
                    _ => {}
                }
            }
        }
        self
    }

    fn make(&mut self, step: Move) {
        let process = self.task().process;
        let failure = Failure::new(FailureCode::AgentError, "broken");
        let answer = |world: &mut Self, answer| {
            let request = world
                .task()
                .requests
                .first()
                .map_or_else(RequestId::random, |r| r.id.clone());
            world.command(Command::Answer {
                request,
                answer,
                by: Decider::User,
            });
        };
        let last = self.task().queue.last();
        let message = last.map_or_else(MessageId::random, |last| last.id.clone());
        match step {
            Move::Submit(how) => {
                let message = Message::new(format!("message {}", self.submitted.len()), NOW);
                let id = message.id.clone();
                self.submitted.extend(
                    self.machine
                        .on_command(Command::Submit { message, how })
                        .map(|()| id),
                );
            }
            Move::Answer => answer(self, Answer::Allow),
            Move::DenyWithReason => answer(
                self,
                Answer::Deny {
                    reason: Some("no".into()),
                },
            ),
            Move::Cancel => self.command(Command::Cancel),
            Move::Close => self.command(Command::Close),
            Move::ResumeQueue => self.command(Command::ResumeQueue),
            Move::Unqueue => self.command(Command::Unqueue { message }),
            Move::SendLastNow => self.command(Command::SendQueuedNow { message }),
            Move::PromoteLast => self.command(Command::MoveQueued {
                message,
                position: 1,
            }),
            Move::ClearQueue => self.command(Command::ClearQueue),
            Move::SetStage(stage) => self.command(Command::SetStage { stage }),
            Move::StartFresh => self.command(Command::StartFresh),
            Move::SetModel => self.command(Command::SetModel {
                model: Some(self.log.len().to_string()),
                tuning: Tuning::default(),
            }),
            Move::ContinueAtReset => self.command(Command::ContinueAtReset),
            Move::Overrun if self.task().phase() == Some(Phase::Working) => {
                self.machine.fail_turn(failure)
            }
            Move::Yolo => self.command(Command::SetMode { mode: Mode::Yolo }),
            Move::GraceExpires => self.machine.on_grace_expired(),
            Move::Crash => self.machine = Self::take_over(self.task().clone()),
            Move::AgentGone if process == Process::Stopping => self.machine.on_agent_gone(),
            Move::AgentDies if process != Process::Absent => {
                self.machine.on_report(Report::Lost(failure))
            }
            Move::AgentReady if process == Process::Starting => {
                let capabilities = Capabilities {
                    steer: true,
                    ..Capabilities::default()
                };
                self.machine.on_report(Report::Event(
                    None,
                    EventKind::CapabilitiesKnown { capabilities },
                ));
                self.machine.on_report(Report::Ready);
            }
            _ if process != Process::Ready => {}
            Move::AgentReads => {
                if let Some(id) = self.unread.pop_front() {
                    self.read.push(id.clone());
                    self.machine
                        .on_report(Report::Receipt(id, Receipt::Delivered));
                }
            }
            Move::AgentReturns => {
                if let Some(id) = self.unread.pop_front() {
                    self.machine
                        .on_report(Report::Receipt(id, Receipt::Returned));
                }
            }
            Move::AgentAsks => {
                let ask = Ask::Permission {
                    tool: Tool::new("shell", ToolKind::Shell, "make"),
                    note: None,
                };
                self.machine.on_report(Report::Asked {
                    id: RequestId::random(),
                    call: None,
                    subagent: None,
                    ask,
                });
            }
            Move::AgentFinishes => self.machine.on_report(Report::TurnEnded(Outcome::DONE)),
            Move::AgentFails => self.machine.on_report(Report::TurnEnded(failure.into())),
            Move::AgentRunsOut => {
                let windows = vec![QuotaWindow {
                    name: "5h".into(),
                    used_percent: 100,
                    resets_at: Some(NOW),
                }];
                self.machine
                    .on_report(Report::Event(None, EventKind::QuotaKnown { windows }));
                self.machine.on_report(Report::TurnEnded(
                    Failure::new(FailureCode::Quota, "spent").into(),
                ));
            }
            Move::AgentSpawns => {
                let started = EventKind::TextStarted {
                    id: ItemId::random(),
                    voice: Voice::Reply,
                };
                self.machine
                    .on_report(Report::Event(Some(SubagentId::random()), started));
            }
            Move::AgentReady | Move::AgentDies | Move::AgentGone | Move::Overrun => {}
        }
    }

    fn count(&self, is: impl Fn(&EventKind) -> bool) -> usize {
        self.log.iter().filter(|event| is(&event.kind)).count()
    }

    fn queue(&self) -> Vec<&str> {
        self.task()
            .queue
            .iter()
            .map(|message| message.text.as_str())
            .collect()
    }
}

fn any_move() -> impl Strategy<Value = Move> {
    use Move::*;
    let rare = vec![
        Submit(self::Submit::Send),
        Cancel,
        Close,
        Unqueue,
        SendLastNow,
        PromoteLast,
        ClearQueue,
        SetStage(Stage::Settled),
        SetStage(Stage::Active),
        StartFresh,
        SetModel,
        ContinueAtReset,
        Overrun,
        AgentRunsOut,
        AgentSpawns,
        Yolo,
        GraceExpires,
        Crash,
        AgentFails,
        AgentDies,
        DenyWithReason,
    ];
    let common = vec![
        Submit(self::Submit::Steer),
        Submit(self::Submit::Queue),
        Answer,
        ResumeQueue,
        AgentReady,
        AgentReads,
        AgentReturns,
        AgentAsks,
        AgentFinishes,
        AgentGone,
    ];
    prop_oneof![2 => prop::sample::select(rare), 4 => prop::sample::select(common)]
}

proptest! {
    #![proptest_config(seeded(500))]
    #[test]
    fn nothing_is_lost_or_done_twice_and_the_log_replays(moves in prop::collection::vec(any_move(), 0..80)) {
        let mut world = World::new();
        world.play(&moves).play(&[Move::Crash]);
        let task = world.task();
        prop_assert!(!task.needs_owner(), "{:#?}", task);

        let mut replayed = Task::begun_by(&world.log[0]).unwrap();
        for (event, seq) in world.log.iter().zip(1..).skip(1) {
            prop_assert_eq!(event.seq, seq);
            replayed.apply(&serde_json::from_str(&serde_json::to_string(event)?)?);
        }
        prop_assert_eq!(&replayed, task);
        prop_assert_eq!(&toml::from_str::<Task>(&toml::to_string(task)?)?, task);

        prop_assert_eq!(task.turns as usize, world.count(|kind| matches!(kind, EventKind::TurnFinished { .. })));
        prop_assert_eq!(
            world.count(|kind| matches!(kind, EventKind::RequestRaised { .. })),
            world.count(|kind| matches!(kind, EventKind::RequestResolved { .. }))
        );
        let mut fates = HashMap::new();
        for event in &world.log {
            if let EventKind::MessageSettled { id, delivery } = &event.kind {
                prop_assert!(fates.insert(id, delivery).is_none(), "settled twice");
            }
        }
        for id in &world.submitted {
            let is_queued = task.queue.iter().any(|message| message.id == *id);
            prop_assert!(is_queued != fates.contains_key(id));
            let reads = world.read.iter().filter(|read| *read == id).count();
            prop_assert_eq!(reads, usize::from(fates.get(id) == Some(&&Delivery::Accepted)));
        }
    }
}

const WORKING: &[Move] = &[
    Move::Submit(Submit::Send),
    Move::AgentReady,
    Move::AgentReads,
];

#[test]
fn a_steer_that_loses_the_race_starts_the_next_turn_ahead_of_the_queue() {
    use Move::{AgentFinishes, AgentReturns};
    for order in [[AgentReturns, AgentFinishes], [AgentFinishes, AgentReturns]] {
        let mut world = World::new();
        world
            .play(WORKING)
            .play(&[Move::Submit(Submit::Queue), Move::Submit(Submit::Steer)])
            .play(&order);
        assert_eq!(world.task().turns, 2);
        assert_eq!(world.unread, [world.submitted[2].clone()]);
        assert_eq!(world.queue(), ["message 1"]);
    }
}

#[test]
fn a_cancel_returns_an_unread_steer_to_the_front_of_a_paused_queue() {
    let mut world = World::new();
    world.play(WORKING).play(&[
        Move::Submit(Submit::Queue),
        Move::Submit(Submit::Steer),
        Move::Cancel,
    ]);
    world.play(&[Move::AgentReturns, Move::AgentFinishes]);
    assert_eq!(world.task().state(), State::Cancelled);
    assert_eq!(world.queue(), ["message 2", "message 1"]);

    world.play(&[
        Move::Submit(Submit::Send),
        Move::AgentReads,
        Move::AgentFinishes,
    ]);
    assert!(
        world.task().queue_paused,
        "a direct prompt leaves the queue paused"
    );
    world.play(&[Move::ResumeQueue]);
    assert_eq!(world.queue(), ["message 1"]);
}

#[test]
fn an_agent_that_ignores_a_cancel_is_stopped_and_the_next_prompt_waits_for_its_end() {
    let mut world = World::new();
    world
        .play(WORKING)
        .play(&[Move::Cancel, Move::GraceExpires]);
    assert_eq!(
        (world.task().state(), world.task().process),
        (State::Cancelled, Process::Stopping)
    );
    world.play(&[Move::Submit(Submit::Send)]);
    assert_eq!(world.count(|kind| *kind == EventKind::AgentStarting), 1);
    world.play(&[Move::AgentGone, Move::AgentReady]);
    assert_eq!(world.unread, [world.submitted[1].clone()]);
}

#[test]
fn after_a_crash_only_a_message_that_was_written_is_uncertain() {
    let is_uncertain = |kind: &EventKind| {
        matches!(
            kind,
            EventKind::MessageSettled {
                delivery: Delivery::Uncertain,
                ..
            }
        )
    };
    let mut world = World::new();
    world.play(&[Move::Submit(Submit::Send), Move::Crash]);
    assert_eq!(
        (world.count(is_uncertain), world.queue()),
        (0, vec!["message 0"])
    );
    world.play(&[Move::ResumeQueue, Move::AgentReady, Move::Crash]);
    assert_eq!(
        (world.count(is_uncertain), world.task().state()),
        (1, State::Interrupted)
    );
}

#[test]
fn changing_to_yolo_allows_what_is_pending() {
    let mut world = World::new();
    world
        .play(WORKING)
        .play(&[Move::AgentAsks, Move::AgentAsks]);
    assert_eq!(world.task().state(), State::AwaitingPermission);
    world.play(&[Move::Yolo]);
    let by_mode = Resolution::Approved { by: Decider::Mode };
    assert_eq!(world.count(|kind| matches!(kind, EventKind::RequestResolved { resolution, .. } if *resolution == by_mode)), 2);
}

#[test]
fn an_answer_that_comes_second_is_told_the_result() {
    let mut world = World::new();
    let request = world.play(WORKING).play(&[Move::AgentAsks]).task().requests[0]
        .id
        .clone();
    let late = Command::Answer {
        request,
        answer: Answer::Deny { reason: None },
        by: Decider::User,
    };
    assert!(
        world
            .play(&[Move::Answer])
            .machine
            .on_command(late)
            .unwrap_err()
            .message
            .contains("Approved")
    );
}

#[test]
fn an_effort_survives_a_change_of_model_only_where_the_model_has_it() {
    let model = |id: &str, efforts: &[&str]| ModelInfo {
        id: id.into(),
        name: id.into(),
        efforts: efforts.iter().map(|&effort| effort.into()).collect(),
        takes_images: true,
        fast_mode: None,
    };
    let mut world = World::new();
    world.machine.surround(|known| {
        known.models = vec![
            model("big", &["high"]),
            model("twin", &["high"]),
            model("small", &[]),
        ]
    });
    let changes = [
        ("big", Some("high")),
        ("twin", None),
        ("small", Some("high")),
        ("small", None),
    ];
    let results = changes.map(|(model, effort)| {
        world.command(Command::SetModel {
            model: Some(model.into()),
            tuning: Tuning {
                effort: effort.map(Into::into),
                ..Tuning::default()
            },
        });
        let Settings { model, effort, .. } = world.task().settings.clone();
        format!("{} {}", model.unwrap(), effort.unwrap_or_default())
    });
    assert_eq!(results, ["big high", "twin high", "twin high", "small "]);

    world.command(Command::SetModel {
        model: None,
        tuning: Tuning::default(),
    });
    world.machine.on_report(Report::Event(
        None,
        EventKind::ModelUsed {
            model: "small".into(),
        },
    ));
    let unoffered = Command::SetModel {
        model: None,
        tuning: Tuning {
            effort: Some("high".into()),
            ..Tuning::default()
        },
    };
    assert_eq!(
        world.machine.on_command(unoffered).unwrap_err().code,
        RefusalCode::Unsupported
    );
}

#[test]
fn auto_mode_gives_way_to_deny_rules_that_it_would_get_past() {
    let mut world = World::new();
    let capabilities = Capabilities {
        auto_mode: true,
        oversight: Oversight::CommandsAndEdits,
        ..Capabilities::default()
    };
    world.machine.on_report(Report::Event(
        None,
        EventKind::CapabilitiesKnown { capabilities },
    ));
    let auto = Command::SetMode { mode: Mode::Auto };
    world.machine.on_command(auto.clone()).unwrap();
    world
        .machine
        .surround(|known| known.rules.deny = vec!["shell(git push *)".parse().unwrap()]);
    assert_eq!(world.task().settings.mode, Mode::Safe);
    assert_eq!(
        world.machine.on_command(auto).unwrap_err().code,
        RefusalCode::Unsupported
    );
}
