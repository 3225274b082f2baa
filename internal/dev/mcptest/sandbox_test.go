package mcptest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestASandboxedServerSeesNoNetworkAndNoneOfTheProject(t *testing.T) {
	const script = `const fs = require("fs");
		fs.writeFileSync(process.argv[1] + "/file", "");
		const outside = Object.values(require("os").networkInterfaces()).flat().filter((address) => !address.internal);
		console.log(outside.length, fs.existsSync(process.env.PROJECT_FILE));`
	cmd := exec.Command(SandboxedNode(t), "-e", script, t.TempDir())
	file, err := filepath.Abs("sandbox.go")
	if err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Environ(), "PROJECT_FILE="+file)
	if output, err := cmd.CombinedOutput(); string(output) != "0 false\n" {
		t.Errorf("%v: %s", err, output)
	}
}
