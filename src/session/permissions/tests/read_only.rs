use super::*;

#[test]
fn exploring_is_read_only() {
    Scene::new(&[], &[PUSH]).expect(
        &ReadOnly,
        &[
            "ls",
            "ls -la .env src/",
            "pwd && cat README.md | head -20",
            "wc -l src/*.rs",
            "tail -n +5 README.md",
            "nl -ba src/lib.rs | sed -n '1,80p;/^fn [a-z]/,$p'",
            "sed 's/a/b/g' README.md",
            "cat .env.example",
            "rg -n 'fn main$' -g '*.rs' -g '!target' 2>/dev/null",
            "rg --files | sort | uniq -c",
            "rg \"a|b$\" src",
            "grep -rn /api src 2>&1 | cut -d: -f1",
            "grep -rn x --include=*.rs .",
            "fd -e rs . src",
            "tree -L 2",
            "find . -type f \\( -name '*.rs' -o -name '*.md' \\) -not -path './target/*'",
            "cd src && ls",
            "git status -sb; git log --oneline -10; git diff --stat HEAD~1..HEAD -- '*.rs'",
            "git branch -a",
            "git --no-pager show HEAD:src/lib.rs",
            "git -C src blame -L 1,5 lib.rs",
            "git grep -n x",
            "git rev-parse @{u}",
            "git ls-files | wc -l",
            "echo ---; printf '%s\\n' a",
            "[ -f a ] && cat a || true",
            "wc -l < README.md",
            "/bin/ls",
            "bash -lc 'ls src'",
            "command -v cargo",
            "jq -r .name a.json",
            "cat 'résumé 日本.md'",
            "set -euo pipefail; ls # look",
        ],
    );
}

#[test]
fn the_read_only_list_vouches_for_arguments_not_names() {
    Scene::new(&[], &[]).expect(
        &Unmatched,
        &[
            "find . -delete",
            "find . -exec touch x \\;",
            "find . -fprint x",
            "find -L .",
            "cat a > b",
            "ls >& b",
            "ls >&+1",
            "cat a >> b",
            "sort -o a b",
            "sort --out=a b",
            "sort -uo a",
            "uniq a b",
            "uniq src/*",
            "tree -o a",
            "sed -i s/a/b/ a",
            "sed -n 'w a' b",
            "sed -n '1e id' a",
            "sed 's/a/b/w c' a",
            "sed 'w x' -e p",
            "rg --pre=sh x",
            "rg -z x",
            "fd -x rm",
            "cd odd && rg x *",
            "git diff --output=a",
            "git diff --ext-diff",
            "git grep -O x",
            "git branch new",
            "git branch -D main",
            "git tag v1",
            "git stash",
            "git reflog expire",
            "git remote add a b",
            "git -c core.pager=sh log",
            "cd bare && git status",
            "GIT_EXTERNAL_DIFF=x git diff",
            "printf -v PATH .",
            "date 010100002000",
            "set -o keyword",
            "./ls",
            "[ a > b ]",
            "jq -n env",
            "env",
            "cat ../outside/a",
            "cat /etc/passwd",
            "cat ~/notes",
            "cat ~root/a",
            "cat vendor/notes",
            "cat */notes",
            "cat vendor/../a",
            "ls ..",
            "ls .*",
            "cd .. && ls",
            "cd",
            "cd -",
            "cd vendor",
            "git -C .. status",
            "git diff /etc/passwd a",
            "cat < /etc/passwd",
            "cat {..,a}/b",
            "cat $f",
            "echo $TOKEN",
            "cat loop",
            "grep -f /etc/passwd a",
            "grep -e x /etc/passwd",
            "head a -n /etc/passwd",
            "ls | xargs cat",
            "cat .env",
            "cat .ENV",
            "cat .e*",
            "cat settings",
            "cat a/key.pem",
            "git show HEAD:.env",
            "git log -p -- '.e*'",
            "grep -r KEY .",
            "rg --hidden KEY",
            "rg -g .env KEY",
            "cat /proc/self/cwd/a",
        ],
    );
}

#[test]
fn a_search_asks_however_deep_a_secret_lies() {
    let scene = Scene::new(&[], &[]);
    let deep = scene.workspace.join("src/apps/web/config/local");
    fs::create_dir_all(&deep).unwrap();
    fs::write(deep.join(".env"), "").unwrap();
    scene.expect(&Unmatched, &["grep -r KEY src"]);
}

#[test]
fn a_command_is_judged_where_it_runs() {
    let scene = Scene::new(&[], &[]);
    for (dir, finding) in [("src", ReadOnly), ("..", Unmatched), ("vendor", Unmatched)] {
        let dir = Some(dir.into());
        assert_eq!(scene.judge().judge(&Tool { dir, ..shell("ls") }), finding);
    }
}
