package monitor

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/record"
)

// servedConfig differs from the default in every key that is kept.
func servedConfig() configs.Config {
	config := configs.Default()
	config.Recording = configs.Recording{
		Capture: configs.CaptureMetadata, MaxSize: 3<<30 + 1, MaxAge: 90 * 24 * time.Hour, SpoolSize: 5 << 20, FindingsQuiet: 90 * time.Minute,
	}
	config.Rules = configs.Rules{
		Disable: []string{"quality/*"}, Severity: map[string]record.Severity{"leak/secret": record.SeverityCritical},
		Custom: []configs.TextRule{{
			ID: "house/codename", Pattern: `(?i)\bbluebird${2}`, In: []configs.Place{configs.InDefinitions, configs.InResults},
			Severity: record.SeverityLow, Message: "It names a project.", Remediation: "Use the public name.",
		}},
	}
	config.Targets = map[string]configs.Target{"shop.eu": {Drift: configs.Drift{Ignore: []string{"/tools/*/description"}}}}
	config.Fleet.Role = configs.RoleCollector
	return config
}

func TestFormat1AndTodaysSettingsOpenWhole(t *testing.T) {
	today := t.TempDir()
	if err := saveSettings(today, servedConfig()); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"testdata/format1", today} {
		got, err := loadSettings(dir)
		if diff := cmp.Diff(servedConfig(), got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", dir, err, diff)
		}
	}
}

func TestNewerSettingsKeepTheStoreShut(t *testing.T) {
	for _, content := range []string{"mcpvigil_settings: 2\ncaps: {size: 9TiB}", "recording: [9TiB]\nmcpvigil_settings: 2", "recording: {max_size: all}\nmcpvigil_settings: 2"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, settingsFile), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(dir, 0, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "newer mcpvigil") {
			t.Errorf("%q gave %v", content, err)
		}
	}
}
