//! The one table of actions. It feeds key handling, the hints, the help, the palette and the manual.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Send,
    Queue,
    NewLine,
    Earlier,
    Later,
    LeaveComposer,
    OpenRequest,
    Escape,
    Abort,
    PageUp,
    PageDown,
    GoToTask,
    Leader,
    NextTask,
    PreviousTask,
    NextNeedingYou,
    NewTask,
    ResumeByName,
    TaskList,
    Help,
    Quit,
    LeaveRunning,
    StopAll,
    Allow,
    Deny,
    DenyWithReason,
    Up,
    Down,
    Open,
    Filter,
    Stop,
    Back,
    StartAndStay,
    NextMode,
    PasteImage,
    Editor,
    SearchHistory,
    LeaveProgram,
    Complete,
    Palette,
    Browse,
    Find,
    Everywhere,
    Copy,
    CopyCode,
    ReadWhole,
    PreviousPrompt,
    NextPrompt,
    NextMatch,
    PreviousMatch,
    Left,
    Right,
    WordLeft,
    WordRight,
    LineStart,
    LineEnd,
    SelectLeft,
    SelectRight,
    SelectUp,
    SelectDown,
    Backspace,
    CutWordLeft,
    CutToSpace,
    CutWordRight,
    CutToStart,
    CutToEnd,
    PutBack,
    Transpose,
    Undo,
    Redo,
    Suspend,
    Redraw,
    Model,
    Project,
    Subagents,
    QueuePane,
    Rules,
    Theme,
    Zoom,
    AllowForTask,
    AllowAlways,
    Choose,
    Pick,
    Pin,
    Rename,
    Settle,
    Archive,
    Delete,
    Edit,
    MoveUp,
    MoveDown,
    Diff,
    Worktree,
    Runner,
    Profile,
    Resources,
    NextHunk,
    PreviousHunk,
    NextFile,
    PreviousFile,
    HalfPageUp,
    HalfPageDown,
    First,
    Last,
    FileTree,
    SideBySide,
    NextScope,
    PickTurn,
    OpenFile,
    Select,
    MarkSeen,
    Comment,
    SendComments,
    UndoChange,
    TakeBack,
    Land,
    NextWay,
    RewindBoth,
    RewindCode,
    RewindConversation,
    Fork,
    ForkInWorktree,
    Check,
    Race,
    HandOff,
    NextRacer,
    PreviousRacer,
    SendNow,
    Resume,
    Clear,
    Refresh,
    Restart,
}

impl Action {
    /// How far it moves a selection or a view.
    pub fn step(self) -> isize {
        match self {
            Self::Up => -1,
            Self::Down => 1,
            _ => 0,
        }
    }
}

/// A binding as it is before the config has its say. Keys are spelt as they are there.
pub(super) struct Row {
    pub scope: KeyScope,
    pub action: Action,
    pub keys: &'static [&'static str],
    pub help: &'static str,
}

macro_rules! table {
    ($($scope:ident $title:literal $(over $below:ident)? {
        $($action:ident $keys:tt $help:literal,)+
    })+) => {
        /// A place with keys of its own.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum KeyScope {
            $($scope,)+
        }

        impl KeyScope {
            pub const ALL: &[Self] = &[$(Self::$scope,)+];

            pub(super) fn title(self) -> &'static str {
                match self {
                    $(Self::$scope => $title,)+
                }
            }

            /// The scope whose keys also work here.
            pub(super) fn below(self) -> Option<Self> {
                match self {
                    $(Self::$scope => None$(.or(Some(Self::$below)))?,)+
                }
            }
        }

        pub(super) const ROWS: &[Row] = &[$($(Row {
            scope: KeyScope::$scope,
            action: Action::$action,
            keys: &$keys,
            help: $help,
        },)+)+];
    };
}

table! {
    Composer "Composer" over Editing {
        Send ["enter"] "Send; while a turn runs, steer it",
        Queue ["tab"] "Queue for later; in a new task, next agent",
        NewLine ["ctrl+j", "shift+enter", "alt+enter"] "New line",
        Earlier ["up"] "Take back the last queued message, else history",
        Later ["down"] "Forward in history",
        LeaveComposer ["left"] "On an empty draft, go to the task list",
        NextMode ["shift+tab"] "Next mode: safe, edits, auto, plan",
        PasteImage ["ctrl+v"] "Attach the clipboard's image",
        Editor ["ctrl+g"] "Edit the draft in $VISUAL or $EDITOR",
        SearchHistory ["ctrl+r"] "Search history",
        LeaveProgram ["ctrl+d"] "On an empty draft, quit",
        StartAndStay ["ctrl+s"] "Start a new task and stay for the next",
    }
    Anywhere "Anywhere" {
        OpenRequest ["ctrl+o"] "Open the next request, else unfold output",
        Escape ["esc"] "Twice: stop the turn, else rewind",
        Abort ["ctrl+c"] "Clear the draft, else stop the turn; twice: quit",
        PageUp ["pgup"] "Scroll up",
        PageDown ["pgdn"] "Scroll down",
        GoToTask ["alt+1", "alt+2", "alt+3", "alt+4", "alt+5", "alt+6", "alt+7", "alt+8", "alt+9"] "Go to a task",
        Palette ["ctrl+p"] "Every action and task",
        Suspend ["ctrl+z"] "Suspend, until the shell's fg",
        Redraw ["ctrl+l"] "Draw the screen afresh",
        Leader ["ctrl+x"] "More keys",
    }
    Leader "After the leader" {
        NewTask ["n"] "New task",
        ResumeByName ["r"] "Resume by name",
        TaskList ["l"] "Task list",
        GoToTask ["1", "2", "3", "4", "5", "6", "7", "8", "9"] "Go to a task",
        NextTask ["j"] "Next task",
        PreviousTask ["k"] "Previous task",
        NextNeedingYou ["tab"] "Next that needs you",
        Diff ["d"] "Review the changes",
        Browse ["t"] "Browse messages",
        Find ["f"] "Find in all tasks",
        Copy ["y"] "Copy the last reply",
        ReadWhole ["o"] "Read the last output",
        Subagents ["a"] "Subagents, services and plan",
        Zoom ["z"] "Zoom the pane",
        QueuePane ["u"] "Queue",
        Model ["m"] "Model and effort",
        Project ["p"] "Choose a project",
        Worktree ["w"] "Worktree on or off",
        Runner ["b"] "Where a new task runs",
        Profile ["P"] "Profile of a new task",
        Resources ["i"] "Skills, MCP and hooks",
        Check ["c"] "Check, or send its failure",
        Race ["R"] "Race agents, or compare them",
        HandOff ["h"] "Hand to another agent",
        Rules ["g"] "Rules and grants",
        Theme ["T"] "Choose a theme",
        Help ["?"] "Help",
        Quit ["q"] "Quit",
    }
    Quitting "Quitting with work running" over Anywhere {
        LeaveRunning ["l", "enter"] "Leave it running, with no window",
        StopAll ["s"] "Stop all",
    }
    Request "Request" over Anywhere {
        Allow ["y"] "Allow once",
        AllowForTask ["a"] "Twice: allow for this task",
        AllowAlways ["A"] "Twice: allow always",
        Deny ["n"] "Deny",
        DenyWithReason ["r"] "Deny and say why; type an answer",
        Up ["up"] "Scroll up",
        Down ["down"] "Scroll down",
        Back ["esc"] "Leave it for later",
    }
    Question "Question" over Request {
        Choose ["1", "2", "3", "4", "5", "6", "7", "8", "9"] "Choose",
        Pick ["space"] "Choose the one that up and down have marked",
    }
    List "Lists" over Anywhere {
        Down ["j", "down", "ctrl+n"] "Down",
        Up ["k", "up"] "Up",
        Open ["enter", "right"] "Open",
        Filter ["/"] "Filter",
        Stop ["x"] "Stop, or remove",
        Back ["esc", "q"] "Back",
    }
    Tasks "Task list" over List {
        Pin ["p"] "Pin or unpin",
        Rename ["r"] "Rename",
        Settle ["s"] "Settle or reopen",
        Archive ["a"] "Archive",
        Delete ["d"] "Delete",
    }
    Queue "Queue" over List {
        Edit ["e"] "Edit",
        SendNow ["s"] "Send now",
        MoveDown ["J"] "Move down",
        MoveUp ["K"] "Move up",
        Resume ["r"] "Resume a paused queue",
        Clear ["X"] "Remove all",
    }
    Browse "Browsing and reading" over List {
        PreviousPrompt ["["] "Your previous message",
        NextPrompt ["]"] "Your next message",
        First ["g", "home"] "To the start",
        Last ["G", "end"] "To the end",
        Open ["space"] "Unfold or fold it",
        ReadWhole ["o"] "Read all of it",
        Copy ["y"] "Copy it; of a call, the output",
        CopyCode ["c"] "Copy its code; of a call, the command",
        Edit ["e"] "Put it in the draft",
        NextMatch ["n"] "Next match",
        PreviousMatch ["N"] "Previous match",
    }
    Find "Finding" over List {
        Everywhere ["tab"] "In this task, or in all",
    }
    Sheet "Any diff" over List {
        NextHunk ["]"] "Next hunk",
        PreviousHunk ["["] "Previous hunk",
        NextFile ["n"] "Next file, or next hit of a search",
        PreviousFile ["p", "N"] "Previous file, or previous hit",
        HalfPageDown ["ctrl+d"] "Half a page down",
        HalfPageUp ["ctrl+u"] "Half a page up",
        First ["g", "home"] "To the start",
        Last ["G", "end"] "To the end",
        FileTree ["tab", "left"] "To the tree of files and back",
        SideBySide ["v"] "Unified or side by side",
        Help ["?"] "Help",
    }
    Diff "Changes" over Sheet {
        NextScope ["s"] "Scope: task, turn, unseen, workspace, branch",
        PickTurn ["t"] "Show an earlier turn",
        MarkSeen ["space"] "Mark the file as seen, or not",
        Select ["V"] "Select lines",
        Comment ["c"] "Comment on the line or selection",
        SendComments ["C"] "Send all comments as one message",
        UndoChange ["u"] "Undo the hunk, or on its name the file",
        TakeBack ["U"] "Take back the last undo or rewind",
        Edit ["e"] "Open the editor at this line",
        OpenFile ["o"] "Read any file",
        Land ["L"] "Land",
    }
    Rewind "Rewind" over Sheet {
        RewindBoth ["y"] "Rewind the code and the conversation",
        RewindCode ["c"] "Rewind only the code",
        RewindConversation ["m"] "Rewind only the conversation",
        Fork ["f"] "Fork from here instead",
        ForkInWorktree ["w"] "Fork from here into a worktree",
    }
    Landing "Landing" over Sheet {
        Land ["y"] "Land",
        Edit ["e"] "Edit the commit message",
        NextWay ["w"] "Squash, merge, rebase or pull request",
    }
    Racers "Choosing racers" over List {
        Pick ["space"] "Tick or untick",
    }
    Race "Race" over List {
        NextRacer ["tab", "right", "l"] "Next racer",
        PreviousRacer ["shift+tab", "left", "h"] "Previous racer",
        Land ["L"] "Land this one, and archive the others",
    }
    Services "Services" over List {
        Restart ["r"] "Start it, or start it again",
        Copy ["y"] "Copy its URL",
    }
    Models "Models" over List {
        Refresh ["ctrl+r"] "Ask the agent again",
    }
    Completion "Completing" {
        Complete ["tab"] "Accept",
        Send ["enter"] "Accept, and run a command",
        Up ["up", "ctrl+p"] "Up",
        Down ["down", "ctrl+n"] "Down",
        Back ["esc"] "Close the list",
    }
    Editing "Editing" over Anywhere {
        Left ["ctrl+b", "left"] "Left",
        Right ["ctrl+f", "right"] "Right",
        Up ["up"] "Up",
        Down ["ctrl+n", "down"] "Down",
        WordLeft ["alt+b", "ctrl+left", "alt+left"] "A word left",
        WordRight ["alt+f", "ctrl+right", "alt+right"] "A word right",
        LineStart ["ctrl+a", "home"] "To the start of the line",
        LineEnd ["ctrl+e", "end"] "To the end of the line",
        SelectLeft ["shift+left"] "Select left",
        SelectRight ["shift+right"] "Select right",
        SelectUp ["shift+up"] "Select up",
        SelectDown ["shift+down"] "Select down",
        Backspace ["backspace", "ctrl+h", "shift+backspace"] "Delete left",
        Delete ["ctrl+d", "delete"] "Delete right",
        CutToSpace ["ctrl+w"] "Cut back to a space",
        CutWordLeft ["alt+backspace", "ctrl+backspace"] "Cut a word left",
        CutWordRight ["alt+d", "ctrl+delete"] "Cut a word right",
        CutToStart ["ctrl+u"] "Cut to the start of the line",
        CutToEnd ["ctrl+k"] "Cut to the end of the line",
        PutBack ["ctrl+y"] "Put back what was cut",
        Transpose ["ctrl+t"] "Swap two characters",
        Undo ["ctrl+_"] "Undo",
        Redo ["alt+_"] "Redo",
    }
}
