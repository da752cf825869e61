use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// `command`, nested in up to four others. `@` takes it as it is and `%` quoted.
fn nested(command: impl Strategy<Value = &'static str>) -> impl Strategy<Value = String> {
    let form = select(
        &[
            "ls && @",
            "@\nls",
            "ls | @",
            "@ & ls",
            "( @\n)",
            "{ @\n}",
            "echo \"$( @\n)\"",
            "cat <( @\n)",
            "if true; then @\nfi",
            "for f in a; do @\ndone",
            "f() { @\n}; f",
            "cat <<EOF\n$( @\n)\nEOF",
            "time @",
            "A=1 @",
            "bash -lc %",
            "env A=1 sh -c %",
            "sudo nohup sh -c %",
            "xargs sh -c %",
            "timeout 5 sh -c %",
            "find . -exec sh -c % \\;",
            "eval %",
            "echo % | sh",
            "bash <<< %",
        ][..],
    );
    (command, prop::collection::vec(form, 0..5)).prop_map(|(command, forms)| {
        let nest = |inner: String, form: &&str| match form.contains('@') {
            true => form.replace('@', &inner),
            false => form.replace('%', &shlex::try_quote(&inner).unwrap()),
        };
        forms.iter().fold(command.to_owned(), nest)
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_denied_command_is_never_let_through(command in nested(select(&[
        "git push", "'git' pu\"sh\" -f", "/usr/bin/git -C a push", "command \\git 2>&1 push",
    ][..]))) {
        let finding = Scene::empty(&["shell"], &[PUSH]).judge().judge(&shell(&command));
        prop_assert!(matches!(finding, Denied(_) | Opaque), "{finding:?}");
    }

    #[test]
    fn a_proposal_allows_its_command_and_no_other_removal(command in nested(select(&[
        "rm -rf build", "rm 'a b' \\*", "cargo test a; rm \"it's\"", "cd .. && cat a",
    ][..]))) {
        let scene = Scene::empty(&[], &[]);
        let proposed = scene.judge().propose(&shell(&command));
        let grants: Vec<_> = proposed.iter().map(|proposed| rule(&proposed.to_string())).collect();
        let judge = Judge { grants: &grants, ..scene.judge() };
        prop_assert_eq!(judge.judge(&shell(&command)) == Allowed, !grants.is_empty());
        prop_assert_eq!(judge.judge(&shell("rm -rf src")), Unmatched);
    }

    #[test]
    fn any_file_can_be_allowed(path in "(\\.\\./)?[ -.0-~é]{1,6}[a-z](/[ -.0-~]{1,6})?") {
        let (scene, edit) = (Scene::empty(&[], &[]), tool(ToolKind::Edit, &path));
        let grants = [rule(&scene.proposal(&edit))];
        prop_assert_eq!(Judge { grants: &grants, ..scene.judge() }.judge(&edit), Allowed);
    }

    #[test]
    fn noise_is_judged_without_panic(command in "(ls |git |-|<<|[ -~\n\r\té\u{10ffff}]){0,24}") {
        let scene = Scene::empty(&[], &[PUSH, "read(.env)"]);
        scene.judge().judge(&shell(&command));
        scene.judge().propose(&shell(&command));
    }
}
