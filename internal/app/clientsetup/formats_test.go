package clientsetup

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/internal/base/clientconfig"
)

func TestAFormat1InstallIsUndone(t *testing.T) {
	for name, servers := range map[string]int{"mcp.json": 4, "config.toml": 2} {
		path := filepath.Join(project(t), "format1", name)
		original := read(BackupPath(path))
		if count := uninstall(t, path).Count(); count != servers || read(path) != original {
			t.Errorf("%d servers of %s were restored: %s", count, name, read(path))
		}
		if left, _ := filepath.Glob(path + ".*"); len(left) > 0 {
			t.Errorf("%q stayed", left)
		}
	}
}

func TestRoutesOfAnotherFormatAreRefused(t *testing.T) {
	for routes, want := range map[string]string{`{"routes":[],"mcpvigil_routes":2}`: "newer mcpvigil", `{}`: "lacks mcpvigil_routes"} {
		path := filepath.Join(project(t), "format1", "mcp.json")
		write(t, clientconfig.RoutesPath(path), routes)
		_, installErr := Install(path, Options{Program: program})
		_, uninstallErr := Uninstall(path, nil)
		for _, err := range []error{installErr, uninstallErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gave %v", routes, err)
			}
		}
	}
}
