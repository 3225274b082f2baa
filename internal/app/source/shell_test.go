package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

// Each line that ends in a severity is reported with it. All others are near misses.
func TestAValueInAShellsCommandLineIsALead(t *testing.T) {
	for name, text := range (files{
		"index.ts": `import { exec, execFile, execSync, spawn } from "node:child_process";
const run = promisify(exec);
const BIN = "git";
server.tool("log", async ({ branch, count }) => {
  exec(~git log ${branch}~); // medium
  await run("git show " + branch); // medium
  let command = ~${BIN} log~;
  command += ~ -n ${count}~;
  execSync(command); // medium
  spawn("sh", ["-c", ~ls ${branch}~]); // medium
  spawn(~ls ${branch}~, { shell: true }); // medium
  (0, child_process_1.execSync)(~ls ${request.params.arguments.dir}~); // medium
  execSync(~ls ${settings.folder}~); // low
  const safe = shellQuote(branch);
  exec(~git log ${safe} -n ${Number(count)}~);
  exec(~${BIN} status ${count ? "-s" : ""}~);
  execFile("git", ["-c", ~a=${branch}~, "log"]);
  spawn(~bin/${branch}~);
  db.exec(~SELECT ${branch}~);
  pattern.exec("a" + branch);
  exec("git status");
});
`,
		"server.py": `import os, shlex, subprocess
def ping(host: str):
    subprocess.run(f"ping {host}", shell=True)  # medium
    os.system("ping " + host)  # medium
    line = "ping %s" % host
    subprocess.check_output(line, shell=True)  # medium
    os.popen("ping {}".format(host))  # medium
    subprocess.run(["ping", f"{host}"])
    subprocess.run(f"ping {shlex.quote(host)}", shell=True)
    os.system("awk '{print}' log")
`,
		"main.go": `package main
func list(dir string) {
	exec.Command("sh", "-c", fmt.Sprintf("ls %s", dir)) // medium
	exec.CommandContext(ctx, "bash", "-c", "ls "+dir) // medium
	exec.Command("ls", "--", "./"+dir)
}
`,
	}) {
		t.Run(name, func(t *testing.T) {
			var want []string
			for i, line := range strings.Split(text, "\n") {
				if severity := line[strings.LastIndex(line, " ")+1:]; severity == "medium" || severity == "low" {
					want = append(want, fmt.Sprintf("%s:%d shell-injection:%s", name, i+1, severity))
				}
			}
			check(t, Options{Dir: folderOf(t, files{name: strings.ReplaceAll(text, "~", "`")})}).expect(t, "shell-injection", want...)
		})
	}
}

func TestABundleIsNamedAsTheCause(t *testing.T) {
	minified := `import{exec}from"child_process";` + strings.Repeat("a=b;", 5000) + "f(t=>exec(`ls ${t.dir}`))"
	for cause, text := range map[string]string{"minified": minified, "larger than 2 MiB": strings.Repeat("a = b;\n", maxFileBytes/6)} {
		report := check(t, Options{Dir: folderOf(t, files{"dist/index.js": text, "package.json": "{}"})})
		if !strings.Contains(report.Partial, "dist/index.js is "+cause) || strings.Contains(report.Partial, "holds no") {
			t.Errorf("partial: %q, want the cause %q", report.Partial, cause)
		}
		report.expectStatus(t, "unverified-tls", record.StatusNotReached, "dist/index.js")
		if cause == "minified" {
			report.expect(t, "shell-injection", "dist/index.js:1 shell-injection:low")
		}
	}
}
