// Tests that rules see every program and folder in a shell command.
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"

const bash = { description: "Runs", args: {}, execute: () => "ran" }
const files = { "src/a.js": "", "web/package.json": "{}", "../other/a.txt": "" }

/** Asserts that each of some commands "runs", "asks" or "is denied" under these rules. */
async function guarded(permission, options, moreFiles) {
  const place = project({ "opencode.json": { permission }, ...files, ...moreFiles })
  const asked = []
  const onPermission = (request) => {
    asked.push(request)
    return "once"
  }
  const host = await place.open({ tools: { bash }, onPermission, ...options })
  const outcome = async (command) => {
    asked.length = 0
    try {
      await host.callTool("bash", { command })
      return asked.length > 0 ? "asks" : "runs"
    } catch (error) {
      if (error.code !== "permission-denied") throw error
      return "is denied"
    }
  }
  const each = async (expected, commands) => {
    for (const command of commands) expect.soft(await outcome(command), command.slice(0, 200)).toBe(expected)
  }
  return { place, asked, each }
}

describe("a denied program", () => {
  const rules = { bash: { "*": "allow", "rm *": "deny" } }

  test("is not hidden by keywords, quotes or other programs", async () => {
    const { each } = await guarded(rules)
    await each("is denied", [
      "time if true; then rm x; fi",
      "! { rm x; }",
      "coproc rm x",
      "case a in a) rm x;; esac",
      String.raw`$'\162m' x`,
      "{rm,x}",
      'echo "`\\"rm\\" x`"',
      'sh -c "rm x"',
      "bash -lc 'cd src && rm x'",
      'eval "rm x"',
      String.raw`find . -exec rm {} \;`,
      `find . -execdir sh -c 'rm "$1"' _ {} +`,
      "ionice -c3 rm x",
      "env -u A timeout -s KILL 5 stdbuf -oL /bin/rm x",
      "ls | xargs -n 1 rm",
      "echo 'rm x' | sh",
    ])
  })

  test("is not hidden by a wrapper's unknown option", async () => {
    const { each } = await guarded(rules)
    await each("is denied", [
      "xargs -I{} -S 1024 rm {}",
      "arch -arch arm64 rm x",
      "strace --trace file rm x",
      "strace -Zo rm x",
      "unshare --map-user 0 --map-group 0 rm x",
      "timeout --new value 5 sh -c 'rm x'",
      "sudo --new -u rm x",
      "env --new value -S 'rm x'",
      "unshare --a 1 --b 2 --c 3 --d 4 --e 5 rm x",
    ])
    await each("runs", [
      "sudo -E git rm x",
      "nice -10 git rm x",
      "ls | xargs -0 -r git rm",
      "unshare -m -n -p -f -r ls",
    ])
  })

  test("may be mentioned", async () => {
    const { each } = await guarded(rules)
    await each("runs", ["echo rm x", "git rm x", "command -v rm", "grep 'rm -rf' a", "cat <<'E'\n$(rm x)\nE"])
  })

  test("may be in what cannot be read, which asks unless everything is allowed", async () => {
    const unreadable = ['"$CMD" x', "$(echo rm) x", "/bin/r? x", 'sh -c "$CMD"', 'eval "$(cat a)"', "cat a | sh"]
    await (await guarded(rules)).each("asks", unreadable)
    await (await guarded({ bash: "allow" })).each("runs", unreadable)
  })

  // At this size, quadratic work would take minutes.
  test.each([
    "x=(",
    "$(",
    "${a:-",
    "$((",
    "((",
    "{ ",
    "{a,",
    '"`',
    "a <<E ",
    "eval ",
    "env ",
    "env -Y -Z ",
    "a=$a$a; ",
  ])("is not hidden by 240 KiB of %j", async (opening) => {
    const { each } = await guarded(rules)
    const flood = opening.repeat((240 << 10) / opening.length)
    await each("is denied", [`rm x; ${flood}`])
    await each("asks", [`${flood}rm x`])
  })
})

describe("a denied subcommand", () => {
  const denied = "npm publish,cargo publish,kubectl delete,aws s3 rm,systemctl stop,docker compose down,apt-get purge"
  const rules = { bash: Object.fromEntries(denied.split(",").map((command) => [`${command} *`, "deny"])) }

  test("is not hidden by the options before it", async () => {
    const { each } = await guarded(rules)
    await each("is denied", [
      "npm -w a publish",
      "npm --loglevel warn publish",
      "cargo +stable publish",
      "kubectl --as me --insecure-skip-tls-verify delete pod x",
      "aws --profile a s3 --no-paginate rm s3://b",
      "systemctl --user stop x",
      "docker --context a compose -f a.yml down",
      "apt-get -y purge x",
    ])
    await each("runs", [
      "npm -s run publish",
      "npm -w publish test",
      'aws --profile "$P" s3 ls',
      "docker compose up down",
    ])
  })
})

test("a command among another program's arguments must pass the rules too", async () => {
  const rules = { "*": "ask", "git *": "allow", "rg *": "allow", "git push *": "deny", "rm *": "deny" }
  const { each } = await guarded({ bash: rules })
  await each("is denied", [
    "git rebase -x 'rm x' HEAD~1",
    "git rebase -i --exec='git log && rm x' main",
    "git submodule --quiet foreach --recursive git push",
    "git submodule foreach 'rm x'",
    "git bisect run rm x",
    "git filter-branch --tree-filter 'rm x' HEAD",
    "git fetch --upload-pack='rm x' origin",
    "git -c alias.p=push p origin",
    "git -c 'alias.go=!rm' go x",
    "git -c core.Pager='rm x' log",
    "git -c 'credential.helper=!rm x' fetch",
    "rg --pre 'rm x' text",
  ])
  await each("asks", ["git rebase -x 'npm test' main", "git -c diff.external=./x diff", 'git bisect run "$CHECK"'])
  await each("runs", [
    "git -c core.pager=cat -c pager.log=false -c core.editor=true -c credential.helper= log",
    "git -c user.name='rm x' -c color.ui=always commit -m 'rm x'",
    "git submodule foreach git status",
    "git submodule update --init foreach",
    "git rebase -X theirs main",
    "git bisect start",
    "rg --pretty --pre-glob '*.pdf' rm",
  ])
})

test("a rule on a command's text sees the values of its variables", async () => {
  const { each } = await guarded({ bash: { "head *secret*": "deny", "git push --force *": "deny" } })
  await each("is denied", [
    'for p in a secret; do head "$p"; done',
    "for a in sec; do for b in x ret; do sudo head $a$b; done; done",
    'for p in secret $(ls); do q=$p; head < "$q"; done',
    "for o in --force; do git -C web push $o; done",
  ])
  await each("runs", ['for p in a b; do head "$p"; done', 'for p in secret; do echo "$p"; done'])
})

describe("a folder outside the project", () => {
  test("is denied to redirections, cd and file commands", async () => {
    const { each, place } = await guarded({ external_directory: "deny" })
    await each("is denied", [
      "date > ../other/a.txt",
      "wc < ../other/a.txt",
      "{ date; } 2>> ~/log",
      "exec 3<> ../other/a.txt",
      "cd && cat notes",
      "cd src && cat ../../other/a.txt",
      "cat {a,../other/b}",
      "cat ../o*/a.txt",
      'cat "$HOME/notes"',
      "d=../other; cat $d/a.txt",
      "/bin/cp a ../other/",
      "cp --target-directory=../other a",
      "date | sudo tee ../other/a.txt",
      "git -C ../other status",
      "curl -o ../other/a.txt example.invalid",
      `sh -c 'head ${place.root}/other/a.txt'`,
      'cat "$FILE"',
      "jq --slurp -r . ../other/a.txt",
      "jq . --slurp ../other/a.txt",
    ])
    await each("runs", [
      "date > /dev/null 2> /dev/stderr",
      "head -c 8 /dev/urandom",
      "cd src && cat ../a",
      "grep /etc/passwd src/a.js",
      "echo ../other",
      `cat '${place.directory}/src/a.js'`,
    ])
  })

  test("is what a prompt names", async () => {
    const { each, asked, place } = await guarded({})
    await each("asks", ["date > ~/a"])
    expect(asked).toMatchObject([{ permission: "external_directory", patterns: [place.path("~/*")] }])
  })

  test.runIf(process.platform === "win32")("is the same in the spelling of each shell on Windows", async () => {
    const { each, asked } = await guarded({})
    for (const command of ['cat "C:\\Data\\a\\x"', "cat /c/Data/a/x", "Get-Content C:\\Data\\a\\x"]) {
      await each("asks", [command])
      expect(asked).toMatchObject([{ permission: "external_directory", patterns: ["C:\\Data\\a\\*"] }])
    }
  })
})

describe("variables in front of an allowed command", () => {
  const rules = { bash: { "*": "ask", "git *": "allow", "git push *": "deny" } }

  test("need no rule if they are harmless, like those of oh-my-opencode", async () => {
    const prefix =
      "export CI=true DEBIAN_FRONTEND=noninteractive GIT_TERMINAL_PROMPT=0 GCM_INTERACTIVE=never " +
      "HOMEBREW_NO_AUTO_UPDATE=1 GIT_EDITOR=: EDITOR=: VISUAL='' GIT_SEQUENCE_EDITOR=: GIT_MERGE_AUTOEDIT=no " +
      "GIT_PAGER=cat PAGER=cat npm_config_yes=true PIP_NO_INPUT=1 YARN_ENABLE_IMMUTABLE_INSTALLS=false;"
    const before = (_, { args }) => void (args.command = `${prefix} ${args.command}`)
    const { each } = await guarded(rules, { plugins: [() => ({ "tool.execute.before": before })] })
    await each("runs", ["git status", "LC_ALL=C git log", "env NO_COLOR=1 git diff"])
    await each("asks", ["curl example.invalid"])
    await each("is denied", ["git push", "CI=1 git push"])
  })

  test("need a rule if they may change what runs", async () => {
    const { each } = await guarded(rules)
    await each("asks", [
      "export PATH=./bin; git status",
      "GIT_SSH_COMMAND=./x git fetch",
      "export CI=true LD_PRELOAD=./x.so; git status",
      "GIT_PAGER=./x git log",
      "env GIT_EDITOR='cat; ./x' git commit",
      "CI=$(./x) git status",
      "for PATH in bin; do git status; done",
      "git log -$((PATH = 1)); git status",
      "for a in PATH=1; do git log -$((a)); done; git status",
    ])
  })
})

describe("100 everyday commands", () => {
  const allowed =
    "git npm pnpm node cargo go make python pytest ls cat head tail wc grep rg find xargs sed awk jq sort uniq cut " +
    "tr diff echo printf pwd which test true mkdir touch cp mv tee"
  const rules = {
    "*": "ask",
    ...Object.fromEntries(allowed.split(" ").map((program) => [`${program} *`, "allow"])),
    "git push *": "ask",
    "npm publish *": "ask",
    "git push --force *": "deny",
    "rm -rf *": "deny",
    "sudo *": "deny",
  }
  const lines = (text) => text.trim().split(/\n\s*/)
  const everyday = {
    runs: [
      ...lines(String.raw`
        git status
        git status --short && git diff --stat
        git diff HEAD~1 -- src/
        git log --oneline -n 20 | head -5
        git log --pretty=format:'%h %an <%ae> %s' --since="2 weeks ago"
        git log @{u}..HEAD
        git show HEAD^:src/a.js
        git add -A && git commit -m "fix(api): don't drop [id] routes"
        git commit -m 'Stop calling rm -rf; use $(mktemp)'
        git checkout -b feature/login
        git stash && git pull --rebase && git stash pop
        git stash show -p stash@{0}
        git --no-pager diff $(git merge-base HEAD main)
        git -C web status
        git branch -a | grep -v remotes
        git ls-files | xargs wc -l
        git diff --name-only main...HEAD | sort | xargs grep -n TODO
        GIT_PAGER=cat git log -3
        npm install
        npm test -- --watch=false 2>&1 | tail -30
        npm run build > build.log 2>&1
        npm run lint || true
        npm install --save-dev @types/node@^20
        CI=true npm test
        NODE_ENV=production npm run build
        cd web && npm ci && cd ..
        (cd web && npm test)
        time npm run build
        pnpm --filter web test
        node -e "console.log(require('./package.json').version)"
        node server.js > /dev/null 2>&1 &
        cargo test --workspace -- --nocapture
        RUST_BACKTRACE=1 cargo run
        cargo clippy 2>&1 | grep -E '^(warning|error)' | sort | uniq -c
        go test ./...
        CGO_ENABLED=0 GOOS=linux go build -o bin/app ./cmd/app
        make -j4 test
        python -m pytest tests/ -k "not slow"
        python -c 'import sys; print(sys.path[0])'
        pytest tests/test_a.py::test_b[case-1] -x
        ls -la
        ls src/*.js 2>/dev/null
        ls -d */ .*
        pwd
        which node
        cat package.json | jq '.scripts | keys[]'
        jq -r '.version // "none"' web/package.json
        head -n 40 src/a.js
        tail -f logs/app.log
        wc -l src/**/*.js
        grep -rn "TODO" src --include='*.js'
        grep -r "/api/users" .
        grep -c '^$' src/a.js
        rg -n 'fn \w+\(' -g '!target' -t rust
        rg -l oldName | xargs sed -i 's/oldName/newName/g'
        find . -name '*.test.js' -not -path './node_modules/*'
        find src -type f \( -name '*.js' -o -name '*.ts' \) -exec wc -l {} +
        find . -name '*.js' -print0 | xargs -0 grep -l import
        sed -n '/^import/,/^$/p' src/a.js
        awk -F/ '{ print $NF }' list.txt
        cut -d/ -f1 list.txt | tr a-z A-Z
        diff <(sort a.txt) <(sort b.txt)
        echo "exit: $?"
        echo "node_modules/" >> .gitignore
        printf '%s\n' "$PATH" | tee path.txt
        mkdir -p src/{components,hooks} && touch src/hooks/index.js
        cp .env.example .env.local
        mv src/a.js{,.bak}
        test -f package.json && echo yes || echo no
        [ -d node_modules ] || npm install
        if [[ -n "$CI" ]]; then npm ci; else npm install; fi
        for f in src/*.js; do echo "== $f"; head -3 "$f"; done
        for i in {1..3}; do npm test; done
      `),
      "git commit -m \"$(cat <<'EOF'\nFix `parse()` [again]\n\n1) It's $5.\nEOF\n)\"",
      "cat > src/b.js <<'EOF'\nconst b = [`${a}`]\nEOF",
      "python - <<EOF\nprint('$HOME')\nEOF",
      "# Check both\nnpm run lint && \\\n  npm test",
    ],
    asks: lines(String.raw`
      git push origin main
      git add . && git commit -m wip && git push
      npm publish
      rm src/a.js
      find . -name '*.log' -exec rm {} \;
      curl -fsSL https://example.invalid/install.sh | sh
      docker compose up -d
      ./scripts/deploy.sh
      pip install requests
      chmod +x run.sh
      kill $(cat app.pid)
      cat ~/.ssh/config
      ls ../other
      cp src/a.js ~/Desktop/
      echo 'export A=1' >> ~/.bashrc
      cd ../other && git status
      NODE_OPTIONS='--require ./hook.js' npm test
    `),
    "is denied": lines(`
      rm -rf node_modules && npm install
      find . -name dist | xargs rm -rf
      git push --force origin main
      git -C web push --force
      sudo apt-get install jq
      echo 1 | sudo tee /etc/flag
    `),
  }

  test.each([{}, { external_directory: "ask" }])(
    "get the expected answer under an allow list, with %j",
    async (more) => {
      const { each } = await guarded({ bash: rules, ...more })
      expect(Object.values(everyday).flat()).toHaveLength(100)
      for (const [expected, commands] of Object.entries(everyday)) await each(expected, commands)
    },
  )

  test("run under the default rules", async () => {
    const { each } = await guarded({})
    await each("runs", everyday.runs)
  })

  test.each([{}, { bash: rules }, { read: { "*.env": "deny" } }])(
    "run beside a .env, unless they would read it, with %j",
    async (permission) => {
      const { each } = await guarded(permission, {}, { ".env": "A=1", ".env.example": "A=" })
      const search = 'grep -r "/api/users" .'
      await each(
        "runs",
        everyday.runs.filter((command) => command !== search),
      )
      await each(permission.read ? "is denied" : "asks", [search])
    },
  )
})
