use std::time::{Duration, Instant};

use super::*;

#[test]
fn every_part_of_a_command_must_be_allowed() {
    let scene = Scene::new(
        &[
            "shell(git add *)",
            "shell(make)",
            "shell(sudo apt *)",
            "shell(find *)",
        ],
        &[],
    );
    scene.expect(
        &Allowed,
        &[
            "git add",
            "git add f && git status | head",
            "git add $f 'a b' *.rs",
            "make 2>&1 | tail -5",
            "cd src && timeout 60 make",
            "RUST_LOG=debug make",
            "bash -lc 'make; ls'",
            "sudo apt update",
            "git -C src add .",
            "make; echo \"exit: $?\"",
            "find . -exec git add {} +",
            "make \\\n  >/dev/null",
        ],
    );
    scene.expect(
        &Unmatched,
        &[
            "git add f && git push",
            "git add f; touch x",
            "git add $(touch x)",
            "git add `ls`",
            "git add f > log",
            "git add f & touch x",
            "git add f\ntouch x",
            "git add 'f",
            "git addx",
            "make install",
            "make >/dev/null install",
            "make $x",
            "./make",
            "PATH=. make",
            "PATH=.; make",
            "for PATH in .; do make; done",
            "sudo make",
            "./env make",
            "git -C .. add .",
            "git -c core.fsmonitor=x add .",
            "find . -exec rm {} +",
            "make < ~/notes",
            "git add ${x:=y}",
            "make() { make; }",
            "make\r",
            "",
        ],
    );
}

#[test]
fn a_denied_command_is_found_wherever_it_is() {
    Scene::new(&["shell"], &[PUSH]).expect(
        &Denied(rule(PUSH)),
        &[
            "cd sub && git push",
            "true || (git push)",
            "echo $(git push)",
            "echo \"`git push`\"",
            "cat <(git push)",
            "x=$(git push)",
            "f() { git push; }",
            "if a; then git push; fi",
            "case a in a) git push;; esac",
            "! git push",
            "g'i't \"pu\"sh",
            "\\git pu\\sh",
            "git $'push'",
            "/usr/bin/git push",
            "git -C dir -c a=b push",
            "git >/dev/null push",
            ">log git push",
            "git 2>&1 push origin",
            "git <<EOF push\nEOF",
            "A=1 git push",
            "env -i A=1 git push",
            "sudo -u me nohup time timeout -s KILL 5 command exec git push",
            "xargs -n1 git push",
            "find . -exec git push \\;",
            "bash -euo pipefail -c 'sh -c \"git push\"'",
            "eval git push",
            "trap 'git push' EXIT",
            "cat <<EOF\n$(git push)\nEOF",
            "cat <<EOF | git push\nEOF",
            "export A=$(git push)",
            "[ -n \"$(git push)\" ]",
            "echo $(( $(git push) ))",
        ],
    );
}

#[test]
fn what_could_hide_a_denied_command_is_opaque() {
    let hiding = [
        "$git push",
        "git $verb",
        "git \"$@\"",
        "git {push,origin}",
        "git pu*",
        "git pu\\\nsh",
        "git $'\\x70ush'",
        "eval \"$x\"",
        "echo x | sh",
        "bash <<EOF\nx\nEOF",
        "bash -c \"$x\"",
        "source <(x)",
        "xargs git",
        "xargs -I% sh -c 'a %'",
        "env -S 'git push'",
        "git -c alias.p=push p",
        "alias p='git push'",
        "time { git push; }",
        "coproc git push",
        "echo 'a",
        "ssh host 'git push'",
        "python3 -c 'os.system(\"git push\")'",
        "python3 <<'EOF'\nrun(['git', 'push'])\nEOF",
        "unheard-of -x git push",
        "PAGER='git push' man ls",
        "cat <<EOF\n`git push`\nEOF",
        "echo ${x#$(git push)}",
        "echo `echo \\`git push\\``",
        "echo \\ #; git push",
        "printf -v 'a[$(git push)]' x",
        "git {fd}>x push",
        "git submodule foreach 'git push'",
    ];
    Scene::new(&["shell"], &[PUSH]).expect(&Opaque, &hiding);
    Scene::new(&[], &["fetch"]).expect(&Unmatched, &hiding);
}

#[test]
fn where_the_grammar_and_the_shell_part_nothing_slips_through() {
    let scene = Scene::new(&["shell"], &[PUSH]);
    for command in [
        "echo a\n\\git push",
        "echo $'\\\\'; git push; echo '\\'",
        "echo a\\\n#; git push",
        "echo a\r#; git push",
        "echo `a` `git push`",
        "git 0</dev/null push",
        "git $\"push\"",
        "cat <<E'O'F\nEOF\ngit push\nE'O'F",
        "cat <<EOF\nEO\\\nF\ngit push\nEOF",
        "echo $\ngit push",
        "cat <<EOF\n  $(git push)\nEOF",
        "cat <<EOF\n EOF\necho '\nEOF\ngit push\n'",
        "[ a\ngit push ]",
        "cat <<EOF;git push\nEOF;git",
        "echo \"${x:-'$(git push)'}\"",
        "a | git >x push",
        "ls == ;git push",
        "echo \"$\\\n(git push)\"",
        "cat <<-EOF\n\t$(git push)\n\tEOF",
        "time (git push)",
        "! ! git push",
        "echo ]\ngit push",
        "echo {\n} ; git push",
        "A=\ngit push",
        "export\ngit push",
        "A=1 >x git push",
    ] {
        let finding = scene.judge().judge(&shell(command));
        assert!(
            matches!(finding, Denied(_) | Opaque),
            "{command:?}: {finding:?}"
        );
    }
}

#[test]
fn everyday_commands_are_not_opaque() {
    Scene::new(&[], &[PUSH, "shell(curl *)"]).expect(
        &Unmatched,
        &[
            "cargo test 2>&1 | tail",
            "for f in *.rs; do wc -l $f; done",
            "git stash push",
            "git commit -m \"$(cat <<'EOF'\nDon't `git push` $(yet)\n\nIt's “early”.\nEOF\n)\"",
            "git commit -m 'git push'",
            "git -C \"$d\" status",
            "cat > a.txt <<EOF\nHi $USER\n  there\nEOF",
            "cat <<'EOF' > a.sh\ngit push\nEOF\nchmod +x a.sh",
            "source .venv/bin/activate && pytest",
            "python3 - <<'EOF'\nprint(1)\nEOF",
            "find . -name '*.o' -exec rm {} \\;",
            "ls | xargs wc -l",
            "while read -r x; do echo \"${x%.rs}\"; done < README.md",
            "i=$((i + 1))",
            "bash build.sh",
            "if [ -f \"$x\" ] && [[ $y == a* ]]; then make; fi",
            "export PATH=\"$HOME/bin:$PATH\"",
            "mkdir -p a/{b,c} # both",
            "apt install curl",
            "uv run pytest -k 'a and b'",
            "a=(1 2); b=",
            "make &&\n  make install",
            "echo \"two\nlines $x\"",
            "git -c user.name=a commit",
        ],
    );
}

#[test]
fn a_restricting_rule_finds_its_options_anywhere() {
    for (text, found, other) in [
        ("shell(rm -rf *)", "rm a -f -vr", "rm -r a"),
        (
            "shell(git push --force *)",
            "git push origin --forc",
            "git push --force-with-lease",
        ),
        ("shell(git push)", "git -C a push", "git push origin"),
        ("shell(rm -r build)", "rm -r ./build/", "rm -r build/a"),
        (
            "shell(cargo publish *)",
            "cargo +nightly --color never publish",
            "cargo test publish",
        ),
    ] {
        let scene = Scene::new(&[], &[text]);
        scene.expect(&Denied(rule(text)), &[found]);
        scene.expect(&Unmatched, &[other]);
    }
}

#[test]
fn deny_comes_before_ask_and_ask_before_allow() {
    let mut scene = Scene::new(&["shell(git *)"], &[PUSH]);
    scene.rules.ask = vec![rule("shell(git *)")];
    scene.expect(&Denied(rule(PUSH)), &["git status; git push"]);
    scene.expect(&MustAsk(rule("shell(git *)")), &["git status"]);
    assert_eq!(scene.proposal(&shell("git gc; make")), "");
}

#[test]
fn huge_commands_are_given_up_on() {
    let scene = Scene::new(&[], &[PUSH, "read(.env)"]);
    for command in [
        "a".repeat(1 << 20),
        format!("{}a{}", "( ".repeat(10_000), " )".repeat(10_000)),
        "(".repeat(10_000),
        "$(".repeat(10_000),
        "env ".repeat(10_000),
        "eval ".repeat(1_000),
        "a && ".repeat(10_000) + "a",
        "a <<b ".repeat(10_000),
        format!("cat {}", "*/../".repeat(500)),
    ] {
        let start = Instant::now();
        assert_eq!(
            scene.judge().judge(&shell(&command)),
            Opaque,
            "{command:.20}"
        );
        assert!(start.elapsed() < Duration::from_secs(5), "{command:.20}");
    }
}
