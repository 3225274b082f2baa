package daemon

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/app/monitor"
)

// Reload reads the config again and puts it in force, without cutting a
// stream. After an error the old config runs on, whole.
func (d *Daemon) Reload(actor string) error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	err := d.reload()
	d.monitor.NoteReload(actor, err)
	return err
}

func (d *Daemon) reload() error {
	if d.stopping.Load() {
		return errors.New("the daemon is shutting down")
	}
	config, err := d.options.Load()
	if err != nil {
		return err
	}
	if fixed := fixedChanges(d.options.Config, config); len(fixed) > 0 {
		return fmt.Errorf("%s can only be changed by a restart", strings.Join(fixed, ", "))
	}
	if err := errors.Join(checkLoops(config), monitor.CheckCanaries(config)); err != nil {
		return err
	}
	certificate, err := adminCertificate(config, d.options.Logger)
	if err != nil {
		return err
	}
	apply, err := d.monitor.PrepareReload(config)
	if err != nil {
		return err
	}
	before := d.targetURLs()
	release := d.holdChanged(config)
	if err := d.proxy.Reload(config); err != nil {
		release()
		return err
	}
	apply()
	release()
	d.monitor.Adopt(config)
	d.certificate.Store(certificate)
	d.logMoves(before)
	if err := d.announce(); err != nil {
		d.options.Logger.Warn("cannot tell the command line of the new config", "error", err)
	}
	return nil
}

// targetURLs says where each target is relayed. A collector relays none.
func (d *Daemon) targetURLs() map[string]string {
	urls := map[string]string{}
	if config := d.monitor.Config(); config.Fleet.Role != configs.RoleCollector {
		for name := range config.Targets {
			urls[name] = d.TargetURL(name)
		}
	}
	return urls
}

// logMoves tells of changed addresses: a second target takes /mcp from the first.
func (d *Daemon) logMoves(before map[string]string) {
	after := d.targetURLs()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		switch old, known := before[name]; {
		case !known:
			d.options.Logger.Info("relaying", "target", name, "url", after[name])
		case old != after[name] && len(after) > 1:
			d.options.Logger.Warn("a target's address has changed; point its agents at the new one", "target", name, "url", after[name], "was", old)
		}
	}
}

// rekey rebuilds what hashes with the data folder's key.
func (d *Daemon) rekey() {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	config := d.monitor.Config()
	apply, err := d.monitor.PrepareReload(config)
	if err != nil {
		d.options.Logger.Error("the fleet's key applies from the next start", "error", err)
		return
	}
	apply()
	d.monitor.Adopt(config)
}

// fixedChanges names the changed settings that a running daemon cannot follow.
func fixedChanges(running, wanted configs.Config) []string {
	kept := func(r configs.Recording) configs.Recording {
		r.Capture, r.SpoolSize = "", 0
		return r
	}
	changed := map[string]bool{
		"data_dir":      running.DataDir != wanted.DataDir,
		"fleet":         !reflect.DeepEqual(running.Fleet, wanted.Fleet),
		"limits.queue":  running.Limits.Queue != wanted.Limits.Queue,
		"limits.memory": running.Limits.Memory != wanted.Limits.Memory,
		"otlp":          !reflect.DeepEqual(running.OTLP, wanted.OTLP),
		"tls":           (running.TLS.CertFile == "") != (wanted.TLS.CertFile == ""),
		"admin_tls":     (running.AdminTLS.CertFile == "") != (wanted.AdminTLS.CertFile == ""),
		"recording's max_size, max_age and findings_quiet": kept(running.Recording) != kept(wanted.Recording),
	}
	before, after := addresses(running), addresses(wanted)
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
		changed[key] = before[key] != after[key]
	}
	maps.DeleteFunc(changed, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(changed))
}
