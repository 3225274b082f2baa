package process

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPathextPrefersNpxCmdToTheShellScriptBesideIt(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"npx", "npx.cmd", "python3.12.exe"} {
		if err := os.WriteFile(filepath.Join(folder, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	windows := search{path: []string{t.TempDir(), folder}, extensions: []string{".EXE", ".CMD", ""}}
	for name, want := range map[string]string{"npx": "npx.cmd", "npx.cmd": "npx.cmd", "python3.12": "python3.12.exe"} {
		got, err := windows.find(name)
		if err != nil || got != filepath.Join(folder, want) || isBatch(got) != (want == "npx.cmd") {
			t.Errorf("%s is %q, %v; want %s", name, got, err, want)
		}
	}
}

func TestBatchArgumentsStayInOnePiece(t *testing.T) {
	for arg, want := range map[string]string{
		"-y":            `-y`,
		"":              `""`,
		"My Work Files": `"My Work Files"`,
		`C:\My Files\`:  `"C:\My Files\\"`,
		`a&b|c`:         `"a&b|c"`,
		`say "hi"`:      `"say ""hi"""`,
		`%PATH%`:        `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		got, err := batchCommandLine(`C:\Program Files\nodejs\npx.cmd`, []string{arg})
		if want = `cmd.exe /e:on /v:off /d /s /c ""C:\Program Files\nodejs\npx.cmd" ` + want + `"`; err != nil || got != want {
			t.Errorf("%q gave %s, %v; want %s", arg, got, err, want)
		}
	}
	if _, err := batchCommandLine("npx.cmd", []string{"two\nlines"}); err == nil {
		t.Error("a line break, at which cmd.exe would cut the command, was accepted")
	}
}
